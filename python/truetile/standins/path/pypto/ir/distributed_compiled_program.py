"""Programs for several ranks."""

from types import SimpleNamespace

from truetile.frontends.pl.distributed import DistributedCompiledProgram


class DistributedConfig(SimpleNamespace):
    """There is one rank for each device id. The other settings change no value."""

    device_ids: tuple[int, ...] = (0,)
