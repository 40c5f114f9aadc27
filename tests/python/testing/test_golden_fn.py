"""golden_fn, called as pypto-lib's harness calls it: with one dict, to be filled in place."""

import pytest
import testing_kernels as kernels
import torch

import truetile

X = torch.arange(16.0).reshape(2, 8)


@pytest.mark.parametrize("names", [("x", "y"), ("a", "b"), ("x", "out")])
def test_values_go_by_name_or_else_by_position(names):
    y = torch.zeros(2, 8)
    truetile.golden_fn(kernels.scale)(dict(zip(names, (X, y), strict=True)))
    assert torch.equal(y, X * 2)


def test_the_kernels_own_names_may_come_in_any_order():
    y = torch.zeros(2, 8)
    truetile.golden_fn(kernels.scale)({"y": y, "x": X})
    assert torch.equal(y, X * 2)


@pytest.mark.parametrize("names", [("x",), ("out", "x"), ("x", "y", "z")])
def test_values_that_fit_neither_way_are_refused(names):
    with pytest.raises(truetile.InputError, match="neither by name nor by position"):
        truetile.golden_fn(kernels.scale)({name: X.clone() for name in names})


def test_a_race_gives_no_golden():
    with pytest.raises(truetile.KernelError, match="race"):
        truetile.golden_fn(kernels.racy)({"x": X, "y": torch.zeros(2, 8)})


def test_host_code_needs_its_ranks():
    values = {"x": torch.stack([X, -X]), "y": torch.zeros(2, 2, 8)}
    with pytest.raises(truetile.KernelError, match="how many ranks"):
        truetile.golden_fn(kernels.on_two_ranks)(values)
    truetile.golden_fn(kernels.on_two_ranks, ranks=2)(values)
    assert torch.equal(values["y"], values["x"] * 2)
    with pytest.raises(truetile.InputError, match="only for host code"):
        truetile.golden_fn(kernels.scale, ranks=2)
