"""Derives each element's bounds from legal variations of a run."""

from collections.abc import Mapping

import ml_dtypes
import numpy as np

from truetile import _core, dtypes
from truetile.arrays import Array
from truetile.errors import InputError, KernelError
from truetile.findings import Finding, Location
from truetile.judging.bounds import Bounds, Derivation, Store
from truetile.profiles import load_profile
from truetile.program import Options, Program, core_argument, dense
from truetile.signature import Parameter, check_argument

_TIE, _FREE = 1, 2
_NO_LINES = ("", 1, b"", b"", b"", b"", b"", b"")


def derive(
    program: Program,
    inputs: Mapping[str, Array],
    profile: str = "ieee",
    options: Options = Options(),
    dumps: Mapping[str, Array] = {},
) -> Derivation:
    """Bounds each output and each dumped tensor, and changes no input.

    `dumps` has a device's final contents of scratch tensors and outputs. Each takes the place of
    the kernel's own after the last store to it, so that every task works on the device's inputs.
    """
    arrays = _arguments(program, inputs)
    dumped = _checked_dumps(program, arrays, dumps, options)
    parameters = {p.name: p for p in program.parameters}
    errors, found, stores = program.call_core(
        _core.derive,
        arrays,
        options,
        load_profile(profile),
        tuple((name, core_argument(array, dtype)) for name, (array, dtype) in dumped.items()),
    )
    if errors:
        raise KernelError([program.restate(Finding.from_core(error)) for error in errors])
    kept = {lines[0]: lines for lines in found}
    initial = {name: arrays[name] for name in program.output_names}
    initial |= {name: np.zeros_like(dumped[name][0]) for name in dumped if name not in parameters}
    return Derivation(
        {name: _bounds(array, kept.get(name)) for name, array in initial.items()},
        [
            Store(task, _number(block), _number(rank), Location.from_chain(chain), shape)
            for task, block, rank, chain, shape in stores
        ],
    )


def scratch_tensors(
    program: Program, inputs: Mapping[str, Array], options: Options = Options()
) -> dict[str, Parameter]:
    """Those that a dump can name: each is the only tensor of its name that the run makes."""
    arrays = _arguments(program, inputs)
    arrays |= {name: arrays[name].copy() for name in program.output_names}
    return {
        name: Parameter(name, False, dtype, shape)
        for name, (_, dtype, shape) in program.call_core(_core.scratch_tensors, arrays, options)
    }


def _arguments(program: Program, inputs: Mapping[str, Array]) -> dict[str, Array]:
    return {name: dense(array) for name, array in program.check(inputs).items()}


def _checked_dumps(
    program: Program, arrays: Mapping[str, Array], dumps: Mapping[str, Array], options: Options
) -> dict[str, tuple[Array, str]]:
    known = {
        p.name: Parameter(p.name, False, p.dtype, arrays[p.name].shape)
        for p in program.parameters
        if p.name in program.output_names
    }
    if dumps.keys() - known.keys():
        known |= scratch_tensors(program, arrays, options)
    checked = {}
    for name, dump in dumps.items():
        if name not in known:
            raise InputError(
                f"{name} is not an output, nor a tensor that {program.name} makes once"
            )
        try:
            checked[name] = dense(check_argument(known[name], dump, {})), known[name].dtype or ""
        except InputError as error:
            raise InputError(f"the dump of {name}: {error}") from None
    return checked


def _number(number: int) -> int | None:
    return None if number < 0 else number


def _bounds(initial: Array, kept: "_core.Lines | None") -> Bounds:
    """Lays the lines that some run writes over the tensor's contents on entry."""
    _, length, numbers, exact, low, high, kinds, writers = kept or _NO_LINES
    lines = np.frombuffer(numbers, np.int64)
    is_whole = np.array_equal(lines, np.arange(initial.size // length))

    def over(rest: "Array | int", values: Array) -> Array:
        if is_whole:
            return values.reshape(initial.shape)
        whole = np.full(initial.shape, rest, values.dtype)
        whole.reshape(-1, length)[lines] = values.reshape(-1, length)
        return whole

    values = np.frombuffer(exact, initial.dtype)
    real = np.float32 if len(low) == 4 * len(values) else np.float64
    return Bounds(
        exact=over(initial, values),
        low=over(initial, _narrowed(np.frombuffer(low, real), values)),
        high=over(initial, _narrowed(np.frombuffer(high, real), values)),
        is_tie=over(False, np.frombuffer(kinds, np.uint8) == _TIE),
        is_free=over(False, np.frombuffer(kinds, np.uint8) == _FREE),
        writer=over(-1, np.frombuffer(writers, np.int32)),
    )


def _narrowed(limits: Array, exact: Array) -> Array:
    """The nearest values of the tensor's dtype."""
    dtype = dtypes.FROM_NUMPY[exact.dtype]
    with np.errstate(all="ignore"):
        if dtype in dtypes.FLOATS:
            if dtypes.BITS[dtype] > 8:
                return limits.astype(exact.dtype, copy=False)
            # Most of these lack infinities, and would overflow to NaN.
            finite = ml_dtypes.finfo(exact.dtype)  # type: ignore[no-untyped-call]
            clipped = np.clip(limits, float(finite.min), float(finite.max))
            return np.where(np.isinf(limits), limits, clipped).astype(exact.dtype)
        if dtype == "bool":
            return limits > 0.5
        whole = ml_dtypes.iinfo(exact.dtype)  # type: ignore[no-untyped-call]
        top = np.nextafter(float(whole.max + 1), 0)  # truncates to the largest
        nearest = np.clip(np.rint(limits.astype(np.float64)), float(whole.min), top).astype(
            exact.dtype
        )
        # A double cannot hold every 64-bit integer.
        return np.where(limits == exact.astype(np.float64), exact, nearest)
