"""Lowering and running from Python."""

from dataclasses import replace
from typing import Any

from truetile.errors import InputError
from truetile.kernel import Kernel
from truetile.program import Program, Run
from truetile.session import current_session
from truetile.signature import name_arguments


def lower(kernel: Kernel | Program, /, *args: Any, **named: Any) -> Program:
    """The kernel's IR, for the types of whichever arguments are given."""
    return current_session().lower(kernel, _by_name(kernel, args, named))


def run(
    kernel: Kernel | Program,
    /,
    *args: Any,
    threads: int | None = None,
    simd: str | None = None,
    **named: Any,
) -> Run:
    """Runs a kernel in place on NumPy or torch tensors. An Out that is left out starts as zeros.

    Raises KernelError if there is an error finding.
    """
    session = current_session()
    options = session.options
    session = replace(
        session,
        options=replace(options, threads=threads or options.threads, simd=simd or options.simd),
    )
    given = _by_name(kernel, args, named)
    program = session.lower(kernel, given)
    return session.run(program, session.complete(program, given))


def _by_name(kernel: object, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(kernel, Kernel | Program):
        raise InputError(f"a kernel is needed, not {type(kernel).__name__}")
    with current_session().reporting():
        return name_arguments(kernel.name, kernel.parameters, args, named)
