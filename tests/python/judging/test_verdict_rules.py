"""Which elements each rule lets pass."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from compare_cases import bounds_of, holding, judge_within

from truetile import InputError, dtypes
from truetile.judging import derivation
from truetile.judging.bounds import Derivation
from truetile.judging.elements import ulps
from truetile.judging.verdict import judge

NAN, INF = np.nan, np.inf


def f32(*values):
    return np.array(values, np.float32)


def wrong_places(verdict):
    assert verdict.passed == bool(verdict) == (not verdict.outputs[0].is_wrong.any())
    return np.flatnonzero(verdict.outputs[0].is_wrong).tolist()


@pytest.mark.parametrize("dtype", [name for name, bits in dtypes.BITS.items() if 4 <= bits <= 16])
def test_ulps_count_the_values_in_between(dtype):
    kind = dtypes.NUMPY[dtype]
    every = np.arange(2 ** dtypes.BITS[dtype]).astype(f"u{kind.itemsize}").view(kind)
    if dtype == "bool":
        every = np.array([False, True])
    with np.errstate(invalid="ignore"):
        values = every.astype(np.float64)
    every, values = every[~np.isnan(values)], values[~np.isnan(values)]
    ranks = np.searchsorted(np.unique(values), values)
    other = np.random.default_rng(0).permutation(every.size)
    assert np.array_equal(ulps(every, every[other]), abs(ranks - ranks[other]))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_the_largest_integers_are_told_apart(dtype):
    top, bottom = np.iinfo(dtype).max, np.iinfo(dtype).min
    exact, actual = np.array([top, top, top], dtype), np.array([top - 1, top - 2, bottom], dtype)
    assert wrong_places(judge(holding(exact), {"y": actual}, atol=1)) == [1, 2]
    assert wrong_places(judge_within(bounds_of(exact, low=[top - 1] * 3), actual)) == [1, 2]


def test_an_interval_holds_its_ends_and_nothing_beyond():
    bounds = bounds_of(np.zeros(7, np.float32), [-1] * 7, [2] * 7)
    actual = [-1, 2, 0.5, -1 - 2**-23, 2 + 2**-22, NAN, INF]
    assert wrong_places(judge_within(bounds, actual)) == [3, 4, 5, 6]


def test_only_nan_matches_nan():
    bounds = bounds_of(f32(NAN, NAN, 1, 0), [NAN, NAN, -INF, 0], [NAN, NAN, INF, 0])
    assert wrong_places(judge_within(bounds, [-NAN, INF, NAN, -0.0])) == [1, 2]


def test_a_tie_admits_nothing_between_its_two_values():
    bounds = bounds_of(np.full(3, 2, np.int32), high=[9] * 3, is_tie=True)
    verdict = judge_within(bounds, [2, 9, 5])
    assert wrong_places(verdict) == [2]
    assert "ties: 3 elements may take either of two values" in str(verdict)
    assert "2 or 9" in str(verdict)


def test_free_elements_pass_and_are_counted():
    verdict = judge_within(bounds_of(f32(1, 2, 3), is_free=[True, True, False]), [NAN, 7, 3])
    assert verdict.passed
    assert str(verdict).splitlines()[0].endswith("; 2 elements not judged")


def test_a_verdict_on_no_element_is_refused():
    with pytest.raises(InputError, match="no element can be judged"):
        judge_within(bounds_of(f32(1, 2), is_free=True), [1, 2])


def test_exact_tells_the_zeros_apart_but_not_the_nans():
    actual = np.array([0x80000000, 0xFF800001, 0x3F800001, 0x3F800000], np.uint32).view(np.float32)
    assert wrong_places(judge(holding(f32(0, NAN, 1, 1)), {"y": actual}, exact=True)) == [0, 2]


@pytest.mark.parametrize("rtol, atol", [(0.1, None), (None, 0.1), (0.05, 0.05), (0, 0)])
def test_a_tolerance_agrees_with_torch(rtol, atol):
    rng = np.random.default_rng(1)
    special = np.array([0.0, -0.0, 1, INF, -INF, NAN])
    exact = np.append(rng.normal(size=100_000), special.repeat(6))
    actual = np.append(exact[:-36] + rng.normal(size=100_000) / 10, np.tile(special, 6))
    close = torch.isclose(torch.tensor(actual), torch.tensor(exact), rtol or 0, atol or 0, True)
    verdict = judge(holding(exact), {"y": actual}, rtol=rtol, atol=atol)
    assert wrong_places(verdict) == np.flatnonzero(~close.numpy()).tolist()


@pytest.mark.parametrize(
    "actual, settings, message",
    [
        ({}, {}, "no tensor is given for the output y"),
        ({"y": f32(1), "w": f32(1)}, {}, "w is not an output"),
        ({"y": f32(1, 1)}, {}, r"for y: it is f32\[2\], not f32\[1\]"),
        ({"y": np.ones(1)}, {}, r"for y: it is f64\[1\], not f32\[1\]"),
        ({"y": f32(1)}, {"rtol": NAN}, "rtol is nan"),
        ({"y": f32(1)}, {"atol": -1}, "atol is -1"),
        ({"y": f32(1)}, {"atol": 0, "exact": True}, "takes no rtol or atol"),
    ],
)
def test_refusals(actual, settings, message):
    with pytest.raises(InputError, match=message):
        judge(holding(f32(1)), actual, **settings)


def test_a_golden_that_its_kernel_no_longer_gives_is_refused():
    drifted = Derivation({"y": replace(bounds_of(f32(1)), exact=f32(2))}, [])
    with (
        patch.object(derivation, "derive", return_value=drifted),
        pytest.raises(InputError, match="no longer give its y"),
    ):
        judge(holding(f32(1)), {"y": f32(1)})
