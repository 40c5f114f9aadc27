"""The host API, and the command line."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from cli.cli_process import truetile_command
from intent_source import assert_same, check, define, f32, whole_numbers
from pl.pl_source import compute

import intent
import intent.language as I
import truetile
from truetile.program import Options
from truetile.session import Session, use_session

EXAMPLES = Path(__file__).parents[3] / "examples" / "intent"
NAMES = "dropout flash_attention grouped_gemm linear_attention moe_routing sparse_gemm welford"


@pytest.mark.filterwarnings("error::truetile.KernelWarning")
@pytest.mark.parametrize("check_laws", [False, True])
@pytest.mark.parametrize("name", NAMES.split())
def test_example(name, check_laws, capsys):
    with use_session(Session(Options(check_laws=check_laws))):
        module = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out == f"{name} matches NumPy\n"
    assert isinstance(module[name], truetile.Kernel)


def test_softmax_has_the_same_bits_in_pl_and_in_intent():
    x = np.random.default_rng(0).standard_normal((16, 64), np.float32)
    body = """
        weights = pl.exp(pl.row_expand_sub(x, pl.row_max(x)))
        out[:, :] = pl.row_expand_div(weights, pl.row_sum(weights))"""
    source = """
        weights = I.exp(x - I.reduce.max(x, axis=1)[:, None])
        weights / I.reduce.sum(weights, axis=1)[:, None]"""
    check(source, compute(body, x, x=x), x=x)


class Mode(I.Enum):
    ADD = 0
    SUBTRACT = 1


@intent.kernel
def axpy(
    x: I.In[I.f32, ("N",)],
    z: I.Out[I.f32, ("N",)],
    y: I.In[I.f32, ("N",)],
    a: I.f32,
    MODE: I.Constexpr[Mode] = Mode.ADD,
):
    if Mode.ADD == MODE:
        z[:] = a * x + y
    else:
        z[:] = a * x - y


@intent.kernel()
def split(
    x: I.In[I.f32, ("M", "N"), I.constraints(strides=(None, 1))],
    head: I.Out[I.f32, ("M", "WIDTH")],
    last: I.Out[I.f32, ("M",), I.constraints(noalias=True)],
    WIDTH: I.Constexpr[int],
):
    head[:, :] = x[:, :WIDTH]
    last[:] = x[:, -1]


@intent.kernel
def shift(x: I.In[I.f32, ("N",)], y: I.InOut[I.f32, ("N",)]):
    for i in range(1, x.shape[0]):
        y[i] = x[i - 1] + 1


X, Y = f32(1, 2, 3), f32(10, 20, 30)


@pytest.mark.parametrize("make", [intent.compile, intent.jit])
@pytest.mark.parametrize("tensor", [np.array, torch.tensor])
def test_the_ways_to_call(make, tensor):
    artifact = make(axpy, target=intent.TritonTarget(device=0), options=intent.CompileOptions())
    x, y, z = tensor(X), tensor(Y), tensor(X)
    assert artifact(x, z, y, 2.0) is None
    assert z.tolist() == [12, 24, 36]
    made = artifact.run(x[:2], y[:2], a=3)
    assert (type(made), made.tolist()) == (type(x), [13, 26])
    call = artifact.prepare(x, y, 1.0, outputs=(z,))
    x[0] = 5
    call.launch()
    assert call.result() is z and z.tolist() == [15, 22, 33]
    assert make(shift).run(x, y) is None


def test_constexprs():
    assert_same(intent.compile(axpy, constexprs={"MODE": Mode.SUBTRACT}).run(X, Y, 1), X - Y)
    x = whole_numbers(6, 4)[::-2]
    head, last = intent.compile(split, constexprs={"WIDTH": 2}).run(x)
    assert_same(head, x[:, :2])
    assert_same(last, x[:, 3])


def test_one_tensor_may_be_several_views():
    x = X.copy()
    intent.jit(axpy)(x, x, x, 2.0)
    assert_same(x, X * 3)
    intent.jit(shift)(x, x)
    assert_same(x, f32(3, 4, 5))


def _split(*arguments):
    return intent.jit(split, constexprs={"WIDTH": 2})(*arguments)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda m: intent.jit(axpy).run(X, Y[:2], 1), "N"),
        (lambda m: intent.jit(axpy).run(X, Y.astype("f8"), 1), "f64"),
        (lambda m: intent.jit(axpy).run(X, Y), "no argument is given for a"),
        (lambda m: intent.jit(shift)(m[0, :3], m[0, 1:]), "share memory"),
        (lambda m: _split(m.T, m[:, :2].copy(), m[0].copy()), "strides"),
        (lambda m: _split(m, m[:, :2].copy(), m[0]), "noalias"),
        (lambda m: intent.jit(split), "needs a value"),
        (lambda m: intent.jit(split, constexprs={"WIDTH": True}), "no int"),
        (lambda m: intent.jit(axpy, constexprs={"MODE": 1}), "no Mode"),
        (lambda m: intent.jit(axpy, constexprs={"a": 1}), "no constexpr a"),
    ],
)
def test_bad_arguments(call, reason):
    with pytest.raises(intent.FrontendError) as raised:
        call(whole_numbers(4, 4))
    (error,) = raised.value.findings
    assert (error.code, error.location.file) == ("bad-argument", __file__)
    assert reason in error.message


def _compiled(parameters, body="pass"):
    return intent.compile(
        define(f"@intent.kernel\ndef kernel({parameters}):\n    {body}", Mode=Mode)
    )


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: axpy(X, X, Y, 1), "intent.compile"),
        (lambda: intent.compile(len), "@intent.kernel is needed"),
        (lambda: intent.compile(axpy, constexprs=[1]), "constexprs"),
        (lambda: intent.jit(axpy).prepare(X, Y, 1, outputs=()), "1 outputs"),
        (lambda: intent.jit(axpy).prepare(X[:1], Y[:1], 1, outputs=X[:1]), "tuple"),
        (lambda: intent.jit(axpy).source, "source"),
        (lambda: intent.generate, "generate"),
        (lambda: intent.kernel(axpy), "must be a function"),
        (lambda: intent.kernel(num_warps=4), "no options"),
        (lambda: I.exp(1.0), "only inside a kernel"),
        (lambda: I.dtype("i4"), "no dtype"),
        (lambda: I.In[I.f32, "N"], "a shape"),
        (lambda: I.In[I.f32, (-1,)], "an extent"),
        (lambda: I.constraints(strides=1), "strides"),
        (lambda: I.constraints(strides=(1.5,)), "strides"),
        (lambda: I.constraints(alias="a", noalias=True), "both"),
        (lambda: _compiled("x"), "must be declared"),
        (lambda: _compiled("x: 'Missing'"), "Missing"),
        (lambda: _compiled("*x: I.f32"), "any number"),
        (lambda: _compiled("x: I.f32 = 1.0"), "only a constexpr"),
        (
            lambda: _compiled("x: I.In[I.f32, ('M',)], y: I.Out[I.f32, ('N',)]", "y[:] = x"),
            "do not match",
        ),
        (lambda: _compiled("x: I.f32", "r = x + Mode.ADD"), "Mode.ADD"),
    ],
)
def test_misuse(call, reason):
    with pytest.raises(intent.IntentError, match=reason):
        call()


def test_symbols_do_not_match_by_having_one_size():
    parameters = "x: I.In[I.f32, ('M',)], y: I.InOut[I.f32, ('N',)]"
    artifact = intent.jit(define(f"@intent.kernel\ndef kernel({parameters}):\n    y[:] = x"))
    with pytest.raises(intent.FrontendError, match=r"\[M\] and \[N\] do not match"):
        artifact(X, Y.copy())


SCRIPT = """
import intent, intent.language as I, numpy as np

@intent.kernel
def biased(x: I.In[I.f32, ("M", "N")], y: I.Out[I.f32, ("M",)]):
    y[:] = I.reduce(I.floor(x * 8), 1, 1.0, I.add)

if __name__ == "__main__":
    print(intent.compile(biased).run(np.ones((1, 2), np.float32)))
"""


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.py").write_text(SCRIPT)
    printed = truetile_command("ir k.py:biased")
    assert truetile.Program.parse(printed.out).name == "biased"
    assert truetile_command("golden k.py:biased --out g --format npy --dim M=3 --dim N=5").code == 0
    assert_same(np.load("g/out/y.npy"), np.floor(np.load("g/in/x.npy") * 8).sum(1) + 1)
    plain, checked = truetile_command("run k.py"), truetile_command("run --check-laws k.py")
    assert (plain.code, plain.out, checked.code) == (0, "[17.]\n", 1)
    assert "error[broken-law]" in checked.err and "k.py:6" in checked.err
    assert "Traceback" not in checked.err
