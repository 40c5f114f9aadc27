"""Custom reductions, scans and region ops, against folds in plain Python."""

from functools import reduce
from itertools import accumulate, product

import numpy as np
import pytest
from intent_source import check, f32, kernel_of, whole_numbers

import truetile

HELPERS = """
def plus(a, b):
    return b + a
def shifted(a, b, offset):
    return a + b - offset
def branching(a, b, offset):
    if a == offset:
        return b
    return a + b - offset
def lopsided(a, b):
    return a * 2 + b
def lopsided_by_lines(a, b):
    for _ in range(1):
        a = a * 2
    return a + b
def compose(f, g):
    return I.record(scale=f.scale * g.scale, shift=f.shift * g.scale + g.shift)
def bounds(a, b):
    return I.minimum(a[0], b[0]), I.maximum_num(a[1], b[1])
def crossed(a, b):
    return a[0] + b[1], a[1] + b[0]
def matrix_product(a, b):
    return I.matmul(a, b, acc_dtype=I.f32)
def looked_up(a, b, table):
    return table[a, b]
def larger(a, b):
    return I.select(a[0] >= b[0], a[0], b[0]), I.select(a[0] >= b[0], a[1], b[1])

def weighted(values, at, base):
    return I.reduce.sum(values * I.cast(at + base, I.f32), axis=1), I.reduce.max(at, axis=(0, 1))
def merge_weighted(a, b):
    return a[0] + b[0], I.maximum(a[1], b[1])
def column_sums(piece):
    return I.reduce.sum(piece, axis=0)
def advance(sums, state):
    return I.record(total=state.total + sums)
def both_ways(piece, state):
    totals = I.cumsum(piece, axis=0) + state.total
    return totals, I.record(turned=I.transpose(totals))
"""
# The arguments, the identity, and an op that only this way of lowering them gives.
PATHS = {
    "recognised": ("0.0, plus, ()", 0, None),
    "slices": ("I.full({slice}, k, I.f32), shifted, (k,)", 3, " fold"),
    "lane-wise": ("k, shifted, (k,)", 3, " fold"),
    "per line": ("k, branching, (k,)", 3, " for "),
}
SHAPES = [((2, 3, 4), 1), ((5,), 0), ((2, 0), 1), ((0, 3), -1), ((2, 3, 4), 0)]


def _arguments(path, rank, axes):
    kept = [axis for axis in range(rank) if axis not in np.mod(axes, rank).ravel()]
    return PATHS[path][0].format(slice=f"({''.join(f'x.shape[{axis}], ' for axis in kept)})")


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("shape", "axis"), [*SHAPES, ((2, 3, 4), (2, 0)), ((3, 4), (0, 1))])
def test_reduce(path, shape, axis):
    x, k = whole_numbers(*shape), np.float32(PATHS[path][1])
    source = f"I.reduce(x, {axis}, {_arguments(path, x.ndim, axis)})"
    check(source, (x - k).sum(axis) + k, HELPERS, check_laws=True, x=x, k=k)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("shape", "axis"), SHAPES)
@pytest.mark.parametrize(("inclusive", "reverse"), [(True, False), (False, True)])
def test_scan(path, shape, axis, inclusive, reverse):
    x, k = whole_numbers(*shape), np.float32(PATHS[path][1])
    flip = (lambda y: np.flip(y, axis)) if reverse else np.asarray
    expected = flip(flip(x - k).cumsum(axis)) + k - (0 if inclusive else x - k)
    source = f"I.scan(x, {axis}, {_arguments(path, x.ndim, axis)}, {inclusive}, {reverse})"
    check(source, expected, HELPERS, check_laws=True, x=x, k=k)


@pytest.mark.parametrize("path", PATHS)
def test_each_way_of_lowering_is_reached(path):
    arguments = {"x": whole_numbers(3, 4), "k": np.float32(3), "out": whole_numbers(3)}
    body = f"out[:] = I.reduce(x, 1, {_arguments(path, 2, 1)})"
    text = str(truetile.lower(kernel_of(body, arguments, HELPERS)))
    marker = PATHS[path][2]
    assert (" fold" in text, " for " in text) == (marker is not None, marker == " for ")


@pytest.mark.parametrize("combine", ["lopsided", "lopsided_by_lines"])
@pytest.mark.parametrize(("inclusive", "reverse"), list(product([True, False], repeat=2)))
def test_a_fold_goes_from_the_identity_with_the_result_so_far_on_the_left(
    combine, inclusive, reverse
):
    x, step = whole_numbers(4, 2), -1 if reverse else 1
    prefixes = list(accumulate(x[::step], lambda a, b: a * 2 + b, initial=f32(1, 1)))
    expected = np.array(prefixes[1:] if inclusive else prefixes[:-1])[::step]
    check(f"I.scan(x, 0, 1.0, {combine}, (), {inclusive}, {reverse})", expected, HELPERS, x=x)
    if not reverse:
        check(f"I.reduce(x, 0, 1.0, {combine})", prefixes[-1], HELPERS, x=x)


def test_only_the_usual_identity_makes_a_sum_exact():
    x = f32(2**24, 1, 1)
    check("I.reduce(x, 0, 0.0, plus)", np.float32(2**24 + 2), HELPERS, x=x)
    check("I.reduce(x, 0, k, plus)", np.float32(2**24), HELPERS, x=x, k=np.float32(0))
    check("I.reduce(x[:0], 0, -0.0, plus)", np.float32(-0.0), HELPERS, x=x)


def test_products_as_sources():
    x, y = whole_numbers(3, 4), whole_numbers(3, 4, seed=1)
    states = accumulate(range(4), lambda h, t: h * x[:, t] + y[:, t], initial=0)
    source = (
        "I.scan(I.record(scale=x, shift=y), 1, I.record(scale=1, shift=0), compose, inclusive=True)"
    )
    check(f"{source}.shift", np.array(list(states)[1:]).T, HELPERS, check_laws=True, x=x, y=y)
    y[0, 1] = y[1] = np.nan
    source = "low, high = I.reduce((x, y), 1, (I.inf, -I.inf), bounds)\nI.join(low, high)"
    expected = np.stack([x.min(1), np.fmax.reduce(y, 1, initial=-np.inf)], axis=1)
    check(source, expected, HELPERS, x=x, y=y)


def test_components_that_cross_are_not_taken_for_sums():
    x, y = f32(1, 2), f32(10, 20)
    check("I.reduce((x, y), 0, (0.0, 0.0), crossed)[0]", np.float32(30), HELPERS, x=x, y=y)


def test_components_of_different_dtypes():
    x, y = f32([1, 7, 3], [9, 2, 4]), np.uint8([[1, 2, 3], [4, 5, 6]])
    check("I.reduce((x, y), 1, (-I.inf, 0), larger)[1]", np.uint8([2, 4]), HELPERS, x=x, y=y)


def test_a_combine_of_whole_slices():
    x, unit = whole_numbers(4, 2, 2), np.eye(2, dtype=np.float32)
    source = "I.scan(x, 0, unit, matrix_product, inclusive=True)"
    check(source, list(accumulate(x, np.matmul)), HELPERS, check_laws=True, x=x, unit=unit)


def test_a_combine_that_reads_a_captured_table():
    table, x = np.int32(np.add.outer(range(10), range(10)) % 10), whole_numbers(3, 4, dtype="i4")
    expected = reduce(lambda a, b: table[a, b], x)
    check("I.reduce(x, 0, 0, looked_up, (table[:, :],))", expected, HELPERS, x=x, table=table)


@pytest.mark.parametrize("length", [0, 1, 7])
def test_region_fold(length):
    x = whole_numbers(3, length)
    source = """
        at = I.indices(I.domain(0, x.shape[1]))[None, :]
        nothing = I.zeros(x.shape[0], I.f32), -(2**63)
        sums, last = I.region_fold((x, at), -1, weighted, merge_weighted, nothing, (2,))
        sums + I.cast(I.maximum(last, 0), I.f32)"""
    expected = np.float32(x @ (np.arange(length) + 2) + max(length - 1, 0))
    check(source, expected, HELPERS, check_laws=True, x=x)


@pytest.mark.parametrize("length", [0, 1, 7])
def test_region_scan(length):
    x, start = whole_numbers(length, 3), f32(10, 20, 30)
    summary = "column_sums, I.add, I.zeros(x.shape[1], I.f32)"
    call = f"I.region_scan(x, 0, {summary}, I.record(total=start), advance, both_ways)"
    totals = x.cumsum(0) + start
    for part, expected in (
        ("[0][0]", totals),
        ("[0][1].turned", totals.T),
        ("[1].total", x.sum(0) + start),
    ):
        check(call + part, expected, HELPERS, check_laws=True, x=x, start=start)
