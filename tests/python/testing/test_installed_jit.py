"""The real package's @pl.jit functions, with the stand-ins off."""

import sys

import numpy as np
import pytest
import torch

import truetile

X = np.arange(16, dtype=np.float32).reshape(2, 8)

CALLEES = """
ROWS = pl.dynamic("ROWS")

@pl.jit.incore
def shift(x: pl.Tensor, y: pl.Out[pl.Tensor]):
    y[:, :] = pl.add(x[:, :], 1.0)
    return y

@pl.jit.inline
def scaled(x, factor):
    return pl.mul(x, factor)

@pl.jit
def kernel(
    x: pl.Tensor[[ROWS, 8], pl.FP32],
    factor: pl.Scalar[pl.FP32],
    total: pl.InOut[pl.Tensor[[ROWS * 2, 8], pl.FP32]],
    y: pl.Out[pl.Tensor[[ROWS, 8], pl.FP32]],
):
    scratch = shift(x, pl.create_tensor([2, 8], dtype=pl.FP32))
    for row in pl.spmd(pl.tensor.dim(x, 0)):
        y[row : row + 1, :] = scaled(scratch[row : row + 1, :], factor)
        total[row : row + 1, :] = total[row : row + 1, :] + x[row : row + 1, :]
    return y
"""


def with_body(real_module, setup, expression):
    return real_module(f"""
{setup}
@pl.jit
def kernel(x: pl.Tensor[[2, 8], pl.FP32], y: pl.Out[pl.Tensor[[2, 8], pl.FP32]]):
    with pl.at(level=pl.Level.CORE_GROUP):
        y[:, :] = {expression}
""")["kernel"]


@pytest.mark.parametrize("header", ["", "from __future__ import annotations\n"])
def test_callees_directions_and_dynamic_extents(real_module, header):
    kernel = real_module(CALLEES, header)["kernel"]
    total = np.ones((4, 8), np.float32)
    run = truetile.run(kernel, X, 3.0, total)
    assert [p.direction for p in run.program.parameters] == ["in", "in", "inout", "out"]
    np.testing.assert_array_equal(run.outputs["y"], (X + 1) * 3)
    np.testing.assert_array_equal(total, np.vstack([X + 1, np.ones((2, 8))]))


def test_lower_and_golden_take_them_too(real_module, tmp_path):
    kernel = with_body(real_module, "", "pl.sub(x[:, :], 2.0)")
    assert [p.describe() for p in truetile.lower(kernel).parameters] == ["f32[2, 8]"] * 2
    truetile.golden(kernel, tmp_path / "golden", {"x": X}, format="npy")
    np.testing.assert_array_equal(truetile.read_golden(tmp_path / "golden").outputs["y"], X - 2)


def test_the_package_is_left_as_it_was(real_module):
    names = real_module(CALLEES)
    kernel = names["kernel"]

    def state():
        modules = {n: m for n, m in sys.modules.items() if n.partition(".")[0] == "pypto"}
        return (
            modules,
            [dict(vars(module)) for module in modules.values()],
            dict(names),
            {**vars(kernel), "_cache": dict(kernel._cache)},
            {name: (a, dict(vars(a))) for name, a in kernel._func.__annotations__.items()},
            list(sys.path),
            torch.get_rng_state().tolist(),
        )

    before = state()
    values = {"x": torch.tensor(X), "factor": 2.0, "total": torch.zeros(4, 8)}
    values["y"] = torch.zeros(2, 8)
    truetile.golden_fn(kernel)(values)
    assert values["y"].tolist() == ((X + 1) * 2).tolist()
    assert state() == before


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("KIND = pl.FP16", "KIND == pl.FP16"),
        ("KIND = pl.DataType('fp16')", "KIND == pl.FP16"),
        ("KINDS = {pl.FP16, pl.INT32}", "pl.FP16 in KINDS"),
        ("SIZES = {pl.FP16: 2}", "SIZES.get(pl.FP16, 0) == 2"),
        ("class Config:\n    kinds = [(pl.FP16,)]", "Config.kinds[0][0] == pl.FP16"),
        ("class Config:\n    kind = pl.FP16", "getattr(Config, 'kind') == pl.FP16"),
        ("def kind():\n    return pl.FP16", "kind() == pl.FP16"),
        (
            "import collections\nC = collections.namedtuple('C', 'kind')(pl.FP16)",
            "pl.FP16 in C and C.kind == pl.FP16",
        ),
        ("WHERE = pl.Level.HOST", "WHERE == pl.Level.HOST"),
        ("import pypto", "pypto.language.FP16 == pl.FP16"),
    ],
)
def test_a_real_constant_equals_itself_however_it_is_reached(real_module, setup, condition):
    kernel = with_body(real_module, setup, f"pl.mul(x[:, :], 2.0 if {condition} else 5.0)")
    np.testing.assert_array_equal(truetile.run(kernel, X).outputs["y"], X * 2)


def test_an_op_under_another_name(real_module):
    kernel = with_body(real_module, "from pypto.language import sub as add", "add(x[:, :], 1.0)")
    np.testing.assert_array_equal(truetile.run(kernel, X).outputs["y"], X - 1)


@pytest.mark.parametrize(
    ("setup", "expression", "message"),
    [
        ("", "pl.levitate(x)", "pl.levitate is not an op"),
        ("from pypto.pypto_core import Span\nS = Span()", "S", "a pypto.pypto_core.Span of"),
        ("import pypto.language.op as inner", "inner.x", "the module pypto.language.op of"),
        ("FAR = pl.Level.GALAXY", "FAR", "pl.Level.GALAXY is not implemented"),
        (
            "def scale(kind):\n    return 2.0 if kind == pl.FP16 else 5.0",
            "pl.mul(x[:, :], scale(pl.FP16))",
            "cannot pass its objects to plain Python",
        ),
        (
            "import collections\nD = collections.OrderedDict({pl.FP16: 2.0})",
            "pl.mul(x[:, :], D.get(pl.FP16, 5.0))",
            "objects in a OrderedDict",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_at_its_line(real_module, setup, expression, message):
    with pytest.raises(truetile.KernelError, match=message) as refusal:
        truetile.run(with_body(real_module, setup, expression), X)
    assert f"y[:, :] = {expression}" in str(refusal.value)


def test_a_release_that_keeps_its_function_elsewhere_is_refused(real_module):
    kernel = with_body(real_module, "", "x[:, :]")
    del kernel._func
    with pytest.raises(truetile.InputError, match="function kernel of this release of pypto"):
        truetile.golden_fn(kernel)


@pytest.mark.parametrize(
    ("module", "kind"), [("pypto.ir", "CompiledProgram"), ("intent.api", "KernelDefinition")]
)
def test_other_real_objects_are_refused_by_name(module, kind):
    package = module.partition(".")[0]
    with pytest.raises(truetile.InputError, match=f"the installed {package}'s {kind}"):
        truetile.lower(type(kind, (), {"__module__": module})())
