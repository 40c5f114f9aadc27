"""Random kernels must compute what Python computes from the same text."""

import numpy as np
import pytest
from pl_programs import DATA_ROWS, PLAIN_PL, SLOTS, WIDTH, Generator
from pl_source import define

import truetile

SEEDS = range(50)
INPUTS_PER_KERNEL = 6


def python_result(source, knobs, data):
    """None where Python meets an unbound name."""
    out = np.zeros(SLOTS, np.int64)
    try:
        define(source, pl=PLAIN_PL)(knobs, data, out)
    except UnboundLocalError:
        return None
    return out


pytestmark = pytest.mark.filterwarnings("ignore::truetile.KernelWarning")


def count_agreements(source, seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(0, 50, (DATA_ROWS, WIDTH))
    inputs = rng.integers(0, 4, (INPUTS_PER_KERNEL, WIDTH))
    program = truetile.lower(define(source), inputs[0], data, np.zeros(SLOTS, np.int64))
    count = 0
    for knobs in inputs:
        expected = python_result(source, knobs, data)
        if expected is not None:
            out = np.zeros(SLOTS, np.int64)
            findings = truetile.run(program, knobs, data, out, threads=1).findings
            # A random kernel does update tiles that it never reads.
            assert {finding.code for finding in findings} <= {"lost-update"}, source
            assert out.tolist() == expected.tolist(), f"knobs = {knobs}\n{source}"
            count += 1
    return count


@pytest.mark.parametrize(
    "features",
    [
        {"is_core": False},
        {"is_core": True, "aliases_tiles": True},
        {"is_core": True, "writes_tiles": True},
    ],
    ids=["views", "aliased tiles", "written tiles"],
)
def test_every_kernel_agrees(features):
    count = sum(count_agreements(Generator(seed, **features).source(), seed) for seed in SEEDS)
    assert count > len(SEEDS) * INPUTS_PER_KERNEL / 3


def test_a_written_tile_with_two_names_agrees_or_is_refused():
    count = 0
    for seed in SEEDS:
        source = Generator(seed, is_core=True, aliases_tiles=True, writes_tiles=True).source()
        try:
            count += count_agreements(source, seed)
        except truetile.KernelError as error:
            assert "a tile that was updated in place" in str(error), source
    assert count > len(SEEDS) * INPUTS_PER_KERNEL / 10
