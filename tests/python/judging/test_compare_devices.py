"""Derived bounds, end to end. NumPy plays the device: it rounds its sums as it goes."""

import ml_dtypes
import numpy as np
import pytest
from compare_cases import DOUBLE, X, command, doubled, golden_of, save
from variation_cases import row_sum

import pypto.language as pl
from truetile import InputError
from truetile.judging.verdict import judge

CORE = pl.Level.CORE_GROUP


@pl.jit
def best(x: pl.Tensor, w: pl.Tensor, index: pl.Out[pl.Tensor[[16, 1], pl.INT32]]):
    with pl.at(level=CORE):
        index[:, :] = pl.row_argmax(pl.matmul(x[:, :], w[:, :]))


TOP_FOUR = """kir 1
kernel @top(%x: in f32[16, 32, 64], %index: out i32[16, 4], %ids: in i32[16, 32]) {
  %terms = load %x, [0, 0, 0], [16, 32, 64] shape=[16, 32, 64]
  %sums: f32[16, 32, 1] = reduce %terms, 64 by=sum axis=2
  %scores = reshape %sums shape=[16, 32]
  %numbers = load %ids, [0, 0], [16, 32] shape=[16, 32]
  %keys, %order = sort %scores, %numbers
  store %index, %order, [0, 0], [16, 4]
}
"""


@pl.jit
def quantise(x: pl.Tensor, q: pl.Out[pl.Tensor[[64, 1], pl.INT32]]):
    with pl.at(level=CORE):
        q[:, :] = pl.cast(pl.row_sum(x[:, :]), pl.INT32, mode="rint")


@pl.jit
def chain(
    x: pl.Tensor[[32, 64], pl.FP32],
    w: pl.Tensor[[64, 64], pl.FP32],
    y: pl.Out[pl.Tensor[[32, 64], pl.FP32]],
):
    hidden = pl.create_tensor([32, 64], dtype=pl.FP32)
    weights = pl.create_tensor([32, 64], dtype=pl.FP32)
    shares = pl.create_tensor([32, 64], dtype=pl.FP32)
    for a in pl.spmd(2, name_hint="project"):
        hidden[16 * a : 16 * a + 16, :] = pl.matmul(x[16 * a : 16 * a + 16, :], w[:, :])
    for b in pl.spmd(2, name_hint="exp"):
        weights[16 * b : 16 * b + 16, :] = pl.exp(hidden[16 * b : 16 * b + 16, :])
    for c in pl.spmd(2, name_hint="normalise"):
        tile = weights[16 * c : 16 * c + 16, :]
        shares[16 * c : 16 * c + 16, :] = pl.row_expand_div(tile, pl.row_sum(tile))
    for d in pl.spmd(2, name_hint="mix"):
        y[16 * d : 16 * d + 16, :] = pl.matmul(shares[16 * d : 16 * d + 16, :], w[:, :])


TASKS = {"project": "hidden", "exp": "weights", "normalise": "shares", "mix": "y"}


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def in_order(terms):
    return np.cumsum(terms, axis=-1, dtype=np.float32)[..., -1]


def product(x, w):
    return in_order(x[:, None, :] * w.T)


def wrong_places(verdict):
    return np.argwhere(verdict.outputs[0].is_wrong).tolist()


def test_either_side_of_a_near_tie_in_arg_max_passes(tmp_path):
    x, w = np.ones((16, 64), np.float32), normal(0, 64, 16)
    x[8:] = normal(1, 8, 64)
    # For a row of ones, columns 3 and 9 add the same terms in opposite orders.
    w[:, 3] += 2
    w[:, 9] = w[::-1, 3]
    golden = golden_of(best, tmp_path / "golden", x=x, w=w)
    index = product(x, w).argmax(1).astype(np.int32)[:, None]
    index[:8, 0] = [3, 9] * 4
    verdict = judge(golden, {"index": index})
    assert verdict.passed
    assert verdict.outputs[0].ties == 8
    index[0], index[12] = 5, (index[12] + 1) % 16
    assert wrong_places(judge(golden, {"index": index})) == [[0, 0], [12, 0]]


def test_either_order_of_a_near_tie_in_top_k_passes(tmp_path):
    x = normal(2, 16, 32, 64)
    x[:, 4] += 2
    x[:, 20] = x[:, 4, ::-1]
    ids = np.tile(np.arange(32, dtype=np.int32), (16, 1))
    golden = golden_of(TOP_FOUR, tmp_path / "golden", x=x, ids=ids)
    index = np.argsort(-in_order(x), kind="stable")[:, :4].astype(np.int32)
    assert set(index[:, 0]) == {4, 20}
    assert judge(golden, {"index": index}).passed
    index[5, 2:] = index[5, [3, 2]]
    index[6, 0] = 12
    assert wrong_places(judge(golden, {"index": index})) == [[5, 2], [5, 3], [6, 0]]


def test_only_a_sum_on_a_quantisation_boundary_may_round_either_way(tmp_path):
    x = normal(3, 64, 64)
    targets = np.arange(64) + np.where(np.arange(64) < 32, 0.5, 0.25)
    x[:, -1] = targets - x[:, :-1].sum(1, dtype=np.float64)
    golden = golden_of(quantise, tmp_path / "golden", x=x)
    down = np.arange(64, dtype=np.int32)[:, None]
    assert judge(golden, {"q": np.rint(in_order(x)).astype(np.int32)[:, None]}).passed
    assert judge(golden, {"q": down}).passed
    assert wrong_places(judge(golden, {"q": down + 1})) == [[row, 0] for row in range(32, 64)]
    assert judge(golden, {"q": down + 2}).outputs[0].wrong == 64


def test_unwritten_elements_may_hold_anything_and_are_counted(tmp_path):
    golden, actual = golden_of(DOUBLE, tmp_path / "golden", x=X), doubled()
    verdict = judge(golden, actual)
    assert verdict.passed
    assert "not judged: 16 elements that the kernel does not write" in str(verdict)
    actual["z"][0, 15] = np.nan
    assert not judge(golden, actual).passed


def test_a_fault_in_the_tail_is_traced_to_its_block(tmp_path):
    actual = doubled()
    actual["y"][19] = 0
    report = str(judge(golden_of(DOUBLE, tmp_path / "golden", x=X), actual))
    assert "pattern: a ragged tail: the last row, [19:20, 0:16]" in report
    assert 'written by: task "rows", block 2, at ' in report


def run_chain(inputs, faulty_task=None, fault=None):
    """The outputs and the dumps. Later tasks work correctly on what the faulty one gave."""
    steps = (
        lambda x: product(x, inputs["w"]),
        lambda hidden: np.exp(hidden.astype(np.float64)).astype(np.float32),
        lambda weights: weights / in_order(weights)[:, None],
        lambda shares: product(shares, inputs["w"]),
    )
    tensors, value = {}, inputs["x"]
    for (task, name), step in zip(TASKS.items(), steps, strict=True):
        value = tensors[name] = step(value)
        if task == faulty_task:
            fault(value)
    return {"y": tensors.pop("y")}, tensors


def stale_tile(value):
    value[16:] = value[:16]


def short_tail(value):
    value[31] = value[30]


def bf16_result(value):
    value[16:].view(np.uint32)[...] &= 0xFFFF0000


def flipped_bit(value):
    value.view(np.uint32)[20, abs(value[20]).argmax()] ^= 1 << 14


def swapped_columns(value):
    value[16:, :2] = value[16:, [1, 0]]


def chain_inputs(seed):
    return {"x": normal(seed, 32, 64), "w": normal(seed + 1000, 64, 64) / 8}


@pytest.mark.parametrize(
    "fault", [stale_tile, short_tail, bf16_result, flipped_bit, swapped_columns]
)
@pytest.mark.parametrize("task", TASKS)
def test_dumps_name_the_faulty_task(task, fault, tmp_path):
    inputs = chain_inputs(sum(f"{task}{fault.__name__}".encode()))
    actual, dumps = run_chain(inputs, task, fault)
    verdict = judge(golden_of(chain, tmp_path / "golden", **inputs), actual, dumps=dumps)
    assert not verdict.passed
    assert (verdict.first_wrong.task, verdict.first_wrong.block) == (task, 1)
    assert [tensor.name for tensor in verdict.reruns if tensor.wrong] == [TASKS[task]]
    assert f"{TASKS[task]}[16 * " in str(verdict.first_wrong)  # the store's source line


def test_the_first_of_two_faulty_tasks_is_named(tmp_path):
    inputs = chain_inputs(0)
    actual, dumps = run_chain(inputs, "exp", stale_tile)
    actual["y"][0] = 0
    golden = golden_of(chain, tmp_path / "golden", **inputs)
    assert judge(golden, actual, dumps=dict(reversed(dumps.items()))).first_wrong.task == "exp"
    with pytest.raises(InputError, match="not of one run"):
        judge(golden, actual, dumps={"y": -actual["y"]})


def test_the_command_with_dumps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = chain_inputs(0)
    golden_of(chain, "golden", **inputs)

    def compare(actual, dumps):
        save("actual", actual)
        save("dumps", dumps)
        return command("compare", "golden", "actual", "--dumps", "dumps", "--profile", "a2a3")

    result = compare(run_chain(inputs)[0], {})
    assert result.returncode == 2
    assert "it holds no dump; these can be dumped: hidden f32[32, 64], shares" in result.stderr
    result = compare(*run_chain(inputs))
    assert result.returncode == 0
    assert result.stdout.startswith("PASS: chain, against bounds derived for the a2a3 profile")
    result = compare(*run_chain(inputs, "exp", stale_tile))
    assert result.returncode == 1
    assert 'error[wrong-result]: task "exp" is the first that is wrong' in result.stdout


def test_bounds_as_wide_as_the_values_are_called_loose(tmp_path):
    terms = np.abs(normal(0, 8, 2048)).astype(ml_dtypes.bfloat16)
    golden = golden_of(row_sum(terms).program, tmp_path / "golden", x_in=terms)
    assert "loose: 8 elements may be off by more" in str(judge(golden, golden.outputs))
