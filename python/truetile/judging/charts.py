"""A judged tensor's errors, pooled for a heat map and a histogram."""

import math
from dataclasses import dataclass

import numpy as np

from truetile.arrays import Array
from truetile.judging.comparison import Comparison
from truetile.judging.elements import pick

_MOST_ROWS, _MOST_COLUMNS = 64, 128
# The least error of each bin, in ULP.
_EDGES = np.array([0, 1, 2, 4, 8, 16, 64, 256, 2**12, 2**16, 2**20, np.inf])
BINS = ("0", "1", "2+", "4+", "8+", "16+", "64+", "256+", "4Ki+", "64Ki+", "1Mi+", "NaN")


@dataclass(frozen=True)
class Cell:
    """A box of the heat map, in elements. It shows its worst element."""

    top: int
    left: int
    height: int
    width: int
    state: str  # "right", "wrong" or "skipped"
    bin: int


@dataclass(frozen=True)
class HeatMap:
    rows: int  # all axes but the last, in row-major order
    columns: int
    cell_shape: tuple[int, int]
    cells: list[Cell]  # without those that are exact throughout


def heat_map(tensor: Comparison) -> HeatMap:
    shape = tensor.exact.shape or (1,)
    rows, columns = math.prod(shape[:-1]), shape[-1]
    if not tensor.exact.size:
        return HeatMap(rows, columns, (1, 1), [])
    height, width = _cell_extent(rows, _MOST_ROWS), _cell_extent(columns, _MOST_COLUMNS)
    is_judged = tensor.is_judged.reshape(rows, columns)
    bands = np.stack([is_judged[top : top + height].any(0) for top in range(0, rows, height)])
    has_judged = np.logical_or.reduceat(bands, np.arange(0, columns, width), axis=1)
    # Every wrong element outranks every right one, so pooling cannot hide it.
    ranks: Array = np.zeros(has_judged.shape, np.int64)
    for at, errors in tensor.errors(tensor.is_different):
        cell = at // columns // height * ranks.shape[1] + at % columns // width
        np.maximum.at(ranks.reshape(-1), cell, _ranks(tensor, at, errors))
    cells = []
    for row, column in np.argwhere((ranks > 0) | ~has_judged).tolist():
        is_wrong, level = divmod(int(ranks[row, column]), len(BINS))
        state = "wrong" if is_wrong else "right" if has_judged[row, column] else "skipped"
        top, left = row * height, column * width
        cells.append(
            Cell(top, left, min(height, rows - top), min(width, columns - left), state, level)
        )
    return HeatMap(rows, columns, (height, width), cells)


def histogram(tensor: Comparison) -> list[tuple[str, int, int]]:
    """Each bin's label, and how many right and how many wrong elements it has."""
    counts = np.zeros(2 * len(BINS), np.int64)
    for at, errors in tensor.errors(tensor.is_different):
        counts += np.bincount(_ranks(tensor, at, errors), minlength=counts.size)
    counts[0] += tensor.judged - counts.sum()
    right, wrong = counts.reshape(2, -1).tolist()
    return list(zip(BINS, right, wrong, strict=True))


def _ranks(tensor: Comparison, at: Array, errors: Array) -> Array:
    levels = np.searchsorted(_EDGES, errors, side="right") - 1
    ranks: Array = levels + len(BINS) * pick(tensor.is_wrong, at)
    return ranks


def _cell_extent(extent: int, most_cells: int) -> int:
    """A power of two, so that cells line up with tiles."""
    return 1 << ((extent - 1) // most_cells).bit_length()
