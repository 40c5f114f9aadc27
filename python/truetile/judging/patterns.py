"""Names the shape that a tensor's wrong elements form."""

from collections.abc import Sequence

import numpy as np

from truetile.arrays import Array

_DENSE = 0.5  # a fault leaves some elements right by chance
_SMALLEST_TILE = 8


def describe_pattern(is_wrong: Array, tile: Sequence[int] = (), is_one_store: bool = False) -> str:
    """`tile` is the shape that the kernel stores at a time, if that is known."""
    shape, count = is_wrong.shape, np.count_nonzero(is_wrong)
    if count == 1:
        return "one element"
    axes = range(is_wrong.ndim)
    hits = [np.flatnonzero(is_wrong.any(tuple(b for b in axes if b != a))) for a in axes]
    narrow = [axis for axis in axes if hits[axis].size < shape[axis]]
    is_dense = count >= _DENSE * np.prod([hit.size for hit in hits])
    if not narrow:
        return "everywhere" if is_dense else "scattered over the whole tensor"
    box = f"[{', '.join(f'{hit[0]}:{hit[-1] + 1}' for hit in hits)}]"
    if not is_dense:
        return f"scattered within {'one tile, ' if is_one_store else ''}{box}"
    steps = dict(zip(reversed(axes), reversed(tile), strict=False))
    if len(narrow) == 1:
        (axis,) = narrow
        unit = _unit(axis, is_wrong.ndim)
        if along := _along(hits[axis], shape[axis], steps.get(axis), unit):
            return f"{along}, {box}"
    if any(hit[-1] + 1 - hit[0] > hit.size for hit in hits):
        return f"scattered within {box}"
    lines = [axis for axis in axes[-2:] if axis in narrow and hits[axis].size == 1]
    if lines:
        return f"part of one {_unit(lines[0], is_wrong.ndim)}, {box}"
    is_tile = is_one_store or (not tile and len(narrow) > 1)
    return f"one {'tile' if is_tile else 'box'}, {box}"


def _unit(axis: int, rank: int) -> str:
    if rank == 1:
        return "element"
    return {rank - 1: "column", rank - 2: "row"}.get(axis, f"axis-{axis} slice")


def _along(hit: Array, extent: int, step: int | None, unit: str) -> str | None:
    """The pattern of whole rows, or the like, if they have more to them than being one range."""
    first, gaps = int(hit[0]), np.unique(np.diff(hit))
    if first + hit.size == extent:
        # Without the kernel's tile, a tail shows by starting at a multiple of a power of two.
        step = step or (first & -first if first % _SMALLEST_TILE == 0 else 1)
        if step < extent and hit.size <= extent % step:
            return f"a ragged tail: the last {unit if hit.size == 1 else f'{hit.size} {unit}s'}"
    if hit.size == 1:
        return f"one {unit}"
    if gaps[-1] == 1:
        return None
    if gaps.size == 1 and (hit.size > 2 or extent == 2 * gaps[0]):
        return f"every other {unit}" if gaps[0] == 2 else f"one {unit} in every {gaps[0]}"
    return f"{hit.size:,} separate {unit}s"
