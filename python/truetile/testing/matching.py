"""Asserts that a device's outputs are what the kernel means."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from truetile.arrays import Array, as_array, element_bytes, is_tensor, memory_of
from truetile.errors import InputError, KernelWarning, naming
from truetile.goldens.reading import Golden
from truetile.installed.kernels import as_kernel, on_ranks
from truetile.kernel import Kernel
from truetile.program import Program
from truetile.session import current_session
from truetile.testing.calls import KernelCall, by_name, prepare_call


def assert_matches(
    kernel: object,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    *,
    rtol: float | None = None,
    atol: float | None = None,
    exact: bool = False,
    profile: str = "ieee",
    dumps: Mapping[str, Any] = {},
    ranks: int | None = None,
) -> None:
    """Raises AssertionError, with a report, unless `outputs` is a correct result for `inputs`.

    `inputs` has the values from before the device ran. Nothing is changed. With no tolerance
    given, one is derived for each element.
    """
    __tracebackhide__ = True
    assert_matches_by(
        lambda call: call.golden(current_session()),
        kernel,
        inputs,
        outputs,
        rtol=rtol,
        atol=atol,
        exact=exact,
        profile=profile,
        dumps=dumps,
        ranks=ranks,
    )


def assert_matches_by(
    golden_of: Callable[[KernelCall], Golden],
    kernel: object,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    *,
    ranks: int | None = None,
    **rule: Any,
) -> None:
    from truetile.judging.verdict import judge  # slow to import, and few callers need it

    __tracebackhide__ = True
    ours = on_ranks(as_kernel(kernel), ranks)
    inputs, outputs = by_name(ours, inputs, "inputs"), by_name(ours, outputs, "outputs")
    outs = {p.name for p in ours.parameters if p.direction == "out"}
    samples = {name: value for name, value in outputs.items() if name in outs}
    call = prepare_call(ours, _on_entry(inputs, outputs, outs), samples)
    verdict = judge(golden_of(call), outputs, options=current_session().options, **rule)
    _warn_of_unchanged(ours, call, outputs)
    if not verdict.passed:
        raise AssertionError(str(verdict))


def _on_entry(
    inputs: Mapping[str, Any], outputs: Mapping[str, Any], outs: set[str]
) -> dict[str, Any]:
    """The inputs without each Out that the device has since filled."""
    kept = dict(inputs)
    results = _memories(outputs, "output")
    tensors = {name: value for name, value in inputs.items() if is_tensor(value)}
    for name, memory in _memories(tensors, "input").items():
        for other, result in results.items():
            if not np.shares_memory(memory, result):
                continue
            if name not in outs:
                raise InputError(
                    f"the input {name} shares memory with the output {other}, so its value from "
                    "before the run is lost; give a copy that was made before the run"
                )
            kept.pop(name, None)
    return kept


def _memories(tensors: Mapping[str, Any], role: str) -> dict[str, Array]:
    memories = {}
    for name, tensor in tensors.items():
        with naming(f"the {role} {name}"):
            memories[name] = memory_of(tensor)
    return memories


def _warn_of_unchanged(
    kernel: Kernel | Program, call: KernelCall, outputs: Mapping[str, Any]
) -> None:
    """A copy that was made too late would vouch for whatever the device did to the tensor."""
    for parameter in kernel.parameters:
        name = parameter.name
        if parameter.direction == "out" or name not in outputs:
            continue
        if element_bytes(call.inputs[name]) == element_bytes(as_array(outputs[name])):
            warnings.warn(
                f"{name} has the same bits in inputs and in outputs: either the device left it "
                "alone, or the input was copied after the run and cannot test it",
                KernelWarning,
                stacklevel=4,
            )
