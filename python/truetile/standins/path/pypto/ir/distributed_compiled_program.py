"""Names that scripts import even when they run on one card."""

from types import SimpleNamespace


class DistributedConfig(SimpleNamespace):
    """Holds whatever it is given."""


class DistributedCompiledProgram:
    """Nothing compiles to one: multi-rank programs are refused when they are lowered."""
