"""Turns whatever a caller gives as a kernel into one of truetile's."""

from truetile.errors import InputError
from truetile.kernel import Kernel
from truetile.program import Program


def as_kernel(value: object) -> Kernel | Program:
    if isinstance(value, Kernel | Program):
        return value
    package, kind = type(value).__module__.partition(".")[0], type(value).__name__
    # The front end is slow to import, and Kernel IR needs none of it.
    if package == "pypto" and kind == "JITFunction":
        from truetile.installed.jit import RealFunction

        return RealFunction(value)
    if package == "pypto" and kind in ("Program", "Function"):
        from truetile.installed.printed import read_printed

        return read_printed(value)
    if package == "pypto":
        raise InputError(
            f"truetile cannot read the installed pypto's {kind}; give the @pl.jit function or the "
            "@pl.program itself"
        )
    if package == "intent":
        raise InputError(
            f"truetile cannot read the installed intent's {kind}; make its golden in another "
            "process, with `truetile golden`, and give this one read_golden(FOLDER).program"
        )
    raise InputError(f"a kernel is needed, not {kind}")


def on_ranks(kernel: Kernel | Program, ranks: int | None) -> Kernel | Program:
    """Host code is told how many ranks it has only when it is compiled."""
    if ranks is None:
        return kernel
    from truetile.frontends.pl.distributed import OnRanks
    from truetile.frontends.pl.function import Function, Kind
    from truetile.frontends.pl.host import ProgramKernel

    if type(ranks) is not int or ranks < 1:
        raise InputError(f"ranks must be a whole number from 1, not {ranks!r}")
    entry = kernel.entry() if isinstance(kernel, ProgramKernel) else kernel
    if not isinstance(entry, Function) or entry.kind is not Kind.HOST:
        raise InputError(f"ranks is only for host code, which {kernel.name} is not")
    return OnRanks(entry, ranks)
