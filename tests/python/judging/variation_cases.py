"""Small kernels in IR, and ways to run them."""

import numpy as np

from truetile import Program, dtypes
from truetile.judging.comparison import compare
from truetile.judging.derivation import derive
from truetile.judging.rules import Derived
from truetile.program import Options


def normal(seed, *shape, dtype="f32"):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtypes.NUMPY[dtype])


class Case:
    """Loads each input whole as %NAME, runs the body, and stores %y."""

    def __init__(self, body, result, **inputs):
        dtype, shape = result
        self.inputs = {f"{name}_in": array for name, array in inputs.items()}
        head, loads = [], []
        for name, array in inputs.items():
            extents, zeros = list(array.shape), [0] * array.ndim
            head.append(f"%{name}_in: in {dtypes.FROM_NUMPY[array.dtype]}{extents}")
            loads.append(f"%{name} = load %{name}_in, {zeros}, {extents} shape={extents}")
        store = f"store %out, %y, {[0] * len(shape)}, {list(shape)}" if "%y" in body else ""
        lines = "\n".join([*loads, body, store])
        head.append(f"%out: inout {dtype}{list(shape)}")
        self.program = Program.parse(f"kir 1\nkernel @case({', '.join(head)}) {{\n{lines}\n}}\n")
        self.inputs["out"] = np.zeros(shape, dtypes.NUMPY[dtype])

    def run(self, vary=None, **options):
        arrays = {name: array.copy() for name, array in self.inputs.items()}
        run = self.program.execute(arrays, Options(vary=vary, **options))
        assert not run.failed, run.findings
        return run.outputs["out"]

    def bounds(self, profile="ieee"):
        return derive(self.program, self.inputs, profile).tensors["out"]


def count_wrong(bounds, actual):
    return compare("out", bounds.exact, actual, Derived("ieee"), None, bounds).wrong


def matmul(a, b, to="f32", then=""):
    shape = (*a.shape[:-1], b.shape[-1])
    name = "%sums" if then else "%y"
    product = f"{name} = contract %a, %b, {a.shape[-1]} to={'f32' if then else to}"
    return Case(f"{product}\n{then}", (to, shape), a=a, b=b)


def row_sum(x):
    result = dtypes.FROM_NUMPY[x.dtype], (len(x), 1)
    return Case(f"%y = reduce %x, {x.shape[1]} by=sum axis=1", result, x=x)


def softmax(x):
    shape = list(x.shape)
    body = f"""
        %most = reduce %x, {shape[1]} by=max axis=1
        %shift = broadcast %most shape={shape}
        %less = sub %x, %shift
        %weights = exp %less
        %total = reduce %weights, {shape[1]} by=sum axis=1
        %divisor = broadcast %total shape={shape}
        %y = div %weights, %divisor"""
    return Case(body, ("f32", x.shape), x=x)


def atomic_sum(x, loop):
    """Each block, or each point of one block, adds its row."""
    count, width = x.shape
    add = f"""{{ (%i: index)
        %row = extract %x, [%i, 0], [1, {width}] shape=[1, {width}]
        store %out, %row, [0, 0], [1, {width}] update=add
    }}"""
    if loop == "parallel":
        return Case(
            f"%t = launch 1 {{ (%b: index)\nparallel {count} {add}\n}}", ("f32", (1, width)), x=x
        )
    return Case(f"%t = launch {count} {add}", ("f32", (1, width)), x=x)
