"""assert_matches, with torch in the device's place."""

import pytest
import testing_kernels as kernels
import torch

import truetile

X = torch.arange(16.0).reshape(2, 8)


def test_one_wrong_bit_fails_with_a_report():
    y = X * 2
    truetile.assert_matches(kernels.scale, {"x": X}, {"y": y}, exact=True)
    y.view(torch.int32)[1, 3] += 1
    with pytest.raises(AssertionError, match=r"(?s)FAIL: scale.*\[1, 3\]"):
        truetile.assert_matches(kernels.scale, {"x": X}, {"y": y}, exact=True)
    truetile.assert_matches(kernels.scale, {"x": X}, {"y": y}, rtol=1e-6, atol=0)


def test_the_derived_tolerance_takes_a_rounded_sum_and_no_dropped_term():
    x = torch.randn(8, 256, generator=torch.Generator().manual_seed(0))
    truetile.assert_matches(kernels.row_sums, {"x": x}, {"y": x.sum(1, keepdim=True)})
    with pytest.raises(AssertionError, match="FAIL"):
        truetile.assert_matches(kernels.row_sums, {"x": x}, {"y": x[:, 1:].sum(1, keepdim=True)})


def test_an_untyped_out_takes_the_outputs_type():
    with pytest.raises(AssertionError, match="FAIL"):
        truetile.assert_matches(kernels.untyped, {"x": X}, {"y": X + 2}, exact=True)
    truetile.assert_matches(kernels.untyped, {"x": X}, {"y": X + 1}, exact=True)


def test_no_tensor_is_changed():
    before, after = torch.ones(2, 8), X + 1
    inputs = {"x": X, "total": before}
    truetile.assert_matches(kernels.accumulate, inputs, {"total": after}, exact=True)
    assert torch.equal(before, torch.ones(2, 8))
    assert torch.equal(after, X + 1)


def test_an_out_among_the_inputs_is_not_overwritten_by_the_golden():
    y = X * 3
    with pytest.raises(AssertionError, match="FAIL"):
        truetile.assert_matches(kernels.scale, {"x": X, "y": y}, {"y": y}, exact=True)
    assert torch.equal(y, X * 3)


def test_an_inout_that_the_device_changed_in_place_is_refused():
    total = X + 1
    with pytest.raises(truetile.InputError, match="input total shares memory with the output"):
        truetile.assert_matches(kernels.accumulate, {"x": X, "total": total}, {"total": total[:]})


def test_a_copy_that_was_made_too_late_is_pointed_out():
    inputs, outputs = {"x": X, "total": X + 1}, {"total": X + 1}
    with (
        pytest.warns(truetile.KernelWarning, match="copied after the run"),
        pytest.raises(AssertionError),
    ):
        truetile.assert_matches(kernels.accumulate, inputs, outputs, exact=True)


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ({}, {"total": X + 1}, "no argument is given for x"),
        ({"x": X}, {"total": X + 1}, "no argument is given for total"),
        ({"x": X, "total": X}, {}, "no tensor is given for the output total"),
        ({"x": X, "total": X}, {"sum": X + 1}, "sum is not one of its parameters"),
        ({"x": X, "total": X}, {"total": X[:1] + 1}, r"it is f32\[1, 8\], not f32\[2, 8\]"),
        ({"x": X, "total": X}, {"total": None}, "output total: .* not NoneType"),
        ([X, X], {"total": X + 1}, "inputs must be a dict"),
    ],
)
def test_a_misuse_is_no_verdict(inputs, outputs, message):
    with pytest.raises(truetile.TruetileError, match=message):
        truetile.assert_matches(kernels.accumulate, inputs, outputs, exact=True)
