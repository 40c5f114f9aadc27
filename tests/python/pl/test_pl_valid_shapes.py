"""Only the valid box of a tile is computed and stored, and the rest of it is undefined."""

import numpy as np
import pytest
from pl_source import compute, core_kernel, define, error_of

import truetile

X = -np.arange(1, 33, dtype=np.float32).reshape(4, 8)
BOX = np.int64([3, 5])
UNTOUCHED = 99

# The same box, known at compile time and only at run time.
both_ways = pytest.mark.parametrize("box", ["3, 5", "box[0], box[1]"])


def stored(box, expression):
    """The elements that a store of the expression writes."""
    kernel = define(f"""
        @pl.jit
        def kernel(x: pl.Tensor, box: pl.Tensor, out: pl.InOut[pl.Tensor]):
            with pl.at(CORE):
                part = pl.slice(x, [4, 8], [0, 0], valid_shape=[{box}])
                pl.assemble(out, {expression}, [0, 0])  # truetile: ignore[padding-wins]
        """)
    out = np.full((10, 10), UNTOUCHED, np.float32)
    assert truetile.run(kernel, X, BOX, out).findings == []
    written = out != UNTOUCHED
    return out[: written.any(axis=1).sum(), : written.any(axis=0).sum()].tolist()


@both_ways
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("part", X[:3, :5]),
        ("pl.add(part, x)", 2 * X[:3, :5]),
        ("pl.row_sum(part)", X[:3, :5].sum(axis=1, keepdims=True)),
        ("pl.col_min(part)", X[2:3, :5]),
        ("pl.transpose(part, 0, 1)", X[:3, :5].T),
        ("part[1:4, 2:8]", X[1:3, 2:5]),
        ("part[3:4, :]", np.zeros((0, 0))),
        ("pl.matmul(part, x, b_trans=True)", X[:3, :5] @ X[:, :5].T),
        ("pl.matmul(part, part, a_trans=True)", X[:3, :5].T @ X[:3, :5]),
        ("pl.row_expand_mul(part, x[:, :1])", X[:3, :5] * X[:3, :1]),
        ("pl.set_validshape(part, 2, 2)", X[:2, :2]),
        ("pl.row_max(pl.fillpad(part))", np.zeros((4, 1))),
        ("pl.row_max(pl.fillpad(part, pl.PadValue.min))[:3]", X[:3, :1]),
        ("pl.reshape(pl.row_max(part), [1, 4])", X[:3, :1].T),
    ],
)
def test_the_valid_box_is_carried(box, expression, expected):
    assert stored(box, expression) == expected.tolist()


@both_ways
@pytest.mark.parametrize(
    "expression",
    [
        "pl.add(x, part)",
        "pl.mul(pl.set_validshape(part, 4, 8), 0.0)",
        "pl.set_validshape(pl.neg(pl.set_validshape(x, 3, 5)), 4, 8)",
    ],
)
def test_the_tail_is_undefined(box, expression):
    body = f"part = pl.slice(x, [4, 8], [0, 0], valid_shape=[{box}])\nout[:, :] = {expression}"
    error = error_of(core_kernel(body, "x", "box"), X, BOX, np.zeros_like(X))
    assert error.code == "undefined-value"


def test_narrowing_moves_no_data():
    body = "out[:, :] = pl.set_validshape(pl.set_validshape(x, 1, 1), 4, 8)"
    assert compute(body, X, x=X).tolist() == X.tolist()


@pytest.mark.parametrize("option", ["valid_shape=[2, 8]", "clamp=True"])
def test_a_window_may_overhang(option):
    body = f"out[:, :] = pl.slice(x, [16, 8], [2, 0], {option})"
    assert compute(body, X[2:], x=X).tolist() == X[2:].tolist()


def test_integer_padding_is_the_limit_of_the_type():
    body = "out[:, :] = pl.fillpad(pl.set_validshape(x, 1, 1), pl.PadValue.max)"
    x = np.int8([[1, 2]])
    assert compute(body, x, x=x).tolist() == [[1, 127]]


def test_a_loop_carries_a_valid_shape():
    body = """
        part = x[:, :]
        for fewer in pl.range(5 - box[0]):
            part = pl.set_validshape(part, 4 - fewer, 8)
        out[:, :] = pl.col_sum(part)
        """
    assert compute(body, X[:1], x=X, box=BOX).tolist() == [X[:3].sum(axis=0).tolist()]


def test_a_reshape_that_breaks_the_box_is_refused():
    kernel = core_kernel("pl.reshape(pl.set_validshape(x, 3, 5), [1, 32])", "x")
    assert "is not a box in [1, 32]" in error_of(kernel, X, X.copy()).message


def test_a_store_of_an_empty_part_may_name_any_shape():
    kernel = define("""
        @pl.jit
        def kernel(x: pl.Tensor, out: pl.InOut[pl.Tensor]):
            with pl.at(CORE):
                part = pl.set_validshape(pl.load(x, [0, 0], [4, 8]), 3, 8)
                pl.store(part[3:4, :], [0, 0], out, [1, 4])
        """)
    out = np.full((10, 10), UNTOUCHED, np.float32)
    assert truetile.run(kernel, X, out).findings == []
    assert (out == UNTOUCHED).all()
