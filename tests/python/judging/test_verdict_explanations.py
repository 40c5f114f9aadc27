"""What a report says."""

import re

import ml_dtypes
import numpy as np
import pytest
import torch
from compare_cases import bounds_of, holding, judge_within

from truetile.arrays import to_torch
from truetile.findings import Location
from truetile.judging.bounds import Store
from truetile.judging.patterns import describe_pattern
from truetile.judging.verdict import judge

AT = np.s_


@pytest.mark.parametrize(
    "where, tile, pattern",
    [
        (AT[3, 4], (), "one element"),
        (AT[:], (), "everywhere"),
        (AT[::2], (), "every other row, [0:49, 0:64]"),
        (AT[:, 3::8], (), "one column in every 8, [0:50, 3:60]"),
        (AT[7], (), "one row, [7:8, 0:64]"),
        (AT[:, 63], (), "one column, [0:50, 63:64]"),
        (AT[7, 8:16], (), "part of one row, [7:8, 8:16]"),
        (AT[[1, 2, 30]], (), "3 separate rows, [1:31, 0:64]"),
        (AT[16:32, 32:], (), "one tile, [16:32, 32:64]"),
        (AT[16:48], (16, 64), "one box, [16:48, 0:64]"),
        (AT[48:], (), "a ragged tail: the last 2 rows, [48:50, 0:64]"),
        (AT[49], (16, 64), "a ragged tail: the last row, [49:50, 0:64]"),
        (AT[48:], (10, 64), "one box, [48:50, 0:64]"),
        (AT[:, 32:], (), "one box, [0:50, 32:64]"),
        (AT[[1, 9, 20], [5, 2, 40]], (), "scattered within [1:21, 2:41]"),
    ],
)
def test_patterns(where, tile, pattern):
    is_wrong = np.zeros((50, 64), bool)
    is_wrong[where] = True
    assert describe_pattern(is_wrong, tile) == pattern


def test_a_whole_report():
    exact = np.ones((4, 2), np.float32)
    bounds = bounds_of(exact, exact - 2**-20, exact + 2**-20, writer=[[0], [0], [1], [1]])
    stores = [Store("rows", block, None, Location("k.py", 7, 5), (2, 2)) for block in (0, 1)]
    actual = [[1, 1], [1, 1], [1.5, 2], [np.nan, 1]]
    # 2^23 steps lie between 1 and 2, and 2^-20 is just under 1e-6.
    assert str(judge_within(bounds, actual, stores)).splitlines()[:10] == [
        "FAIL: k, against bounds derived for the ieee profile",
        "",
        "y f32[4, 2]: 3 of 8 elements wrong (37.5%)",
        "  pattern: one tile, [2:4, 0:2]",
        '  written by: task "rows", block 1, at k.py:7:5 (3 wrong)',
        "  to paste: rtol=0, atol=1e-06",
        "  worst   actual  exact  ULP        allowed",
        "  [3, 0]  nan     1      inf        0.999999046 to 1.00000095",
        "  [2, 1]  2       1      8,388,608  0.999999046 to 1.00000095",
        "  [2, 0]  1.5     1      4,194,304  0.999999046 to 1.00000095",
    ]


def test_the_worst_elements_are_found_all_through_a_large_tensor():
    exact = np.zeros(300_000, np.int32)
    actual = exact + 1
    actual[[299_999, 5, 70_000, 140_000, 200_000]] = 9, 8, 7, 6, 5
    rows = judge(holding(exact), {"y": actual}, exact=True).explanations[0].worst[1:]
    assert [row[0] for row in rows] == ["[299999]", "[5]", "[70000]", "[140000]", "[200000]"]


def test_only_derived_bounds_are_called_statistical():
    exact = np.ones(2, np.float32)
    assert "statistical" in str(judge_within(bounds_of(exact), exact))
    assert "statistical" not in str(judge(holding(exact), {"y": exact}, rtol=0.1))


def advice(bounds):
    return dict(judge_within(bounds, bounds.exact).explanations[0].facts)["to paste"]


def test_the_pair_to_paste_follows_the_bounds_shape():
    exact = np.geomspace(1e-3, 1e3, 99)
    assert advice(bounds_of(exact)) == "rtol=0, atol=0"
    assert advice(bounds_of(exact, high=exact * 1.00015)) == "rtol=0.0002, atol=0"
    assert advice(bounds_of(exact, low=exact - 4e-5)) == "rtol=0, atol=5e-05"
    assert advice(bounds_of(np.array([np.nan]))) == "rtol=0, atol=0, equal_nan=True"


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("seed", range(5))
def test_torch_accepts_both_ends_with_the_pair_to_paste(dtype, seed):
    rng = np.random.default_rng(seed)
    exact = (rng.normal(size=5000) * 10.0 ** rng.integers(-3, 3)).astype(dtype)
    values = exact.astype(np.float64)
    reach = abs(values) * 10 ** rng.uniform(-4, -2) + values.std() * 10 ** rng.uniform(-5, -2)
    bounds = bounds_of(exact, values - reach, values + reach)
    rtol, atol = map(float, re.fullmatch("rtol=(.*), atol=(.*)", advice(bounds)).groups())
    for end in bounds.low, bounds.high:
        assert torch.allclose(to_torch(end), to_torch(exact), rtol, atol)


@pytest.mark.parametrize(
    "bounds, reason",
    [
        (bounds_of(np.array([3]), high=[4], is_tie=True), "cannot express a tie"),
        (bounds_of(np.array([3.0]), high=[np.inf]), "reaches infinity"),
        (bounds_of(np.array([1e-9]), [-1], [1]), "as large as the values"),
    ],
)
def test_no_pair_is_offered_where_none_is_useful(bounds, reason):
    assert re.match(f"no rtol and atol are useful.*{reason}", advice(bounds))
