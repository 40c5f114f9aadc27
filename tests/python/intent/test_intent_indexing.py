"""Seeded random indices into views, buffers and tensors, against NumPy."""

import numpy as np
import pytest
from intent_source import assert_same, check, execute, f32, i32


class Index:
    """Its text, the arguments that the text reads, and the coordinates that it selects."""

    def __init__(self, seed, distinct=False):
        self.rng = rng = np.random.default_rng(seed)
        self.shape = tuple(int(e) for e in rng.integers(1, 6, rng.integers(1, 4)))
        self.arguments, self.items, self.axes, self._lines = {}, [], [], []
        first = rng.integers(len(self.shape) + 1)
        paired = range(first, first + rng.integers(1, 3))
        for axis, extent in enumerate(self.shape):
            if (axis == first or axis not in paired) and rng.random() < 0.2:
                self.items.append("None")
                self.axes.append(1)
            if axis in paired:
                self._tensor(extent, axis == first, distinct)
            else:
                self._plain(extent)
        if ":" in self.items and rng.random() < 0.7:
            self.items[self.items.index(":")] = "..."
        if self.items[-1] == "..." and len(self.items) > 1 and rng.random() < 0.5:
            self.items.pop()
        self.text = ", ".join(self.items)
        self.coordinates = tuple(
            np.broadcast_to(x.reshape(x.shape + (1,) * (len(self.axes) - end)), self.axes)
            for x, end in self._lines
        )

    def _number(self, value):
        """As a literal, or known only at run time."""
        if self.rng.random() < 0.5:
            return str(value)
        name = f"s{len(self.arguments)}"
        self.arguments[name] = self.rng.choice([np.int32, np.int64, np.uint8])(value)
        return name

    def _plain(self, extent):
        rng = self.rng
        start, stop = sorted(rng.integers(0, extent + 1, 2))
        kind = rng.choice(["point", "from the end", "whole", "slice", "domain", "subregion"])
        step = rng.choice([1, 1, 2, 3]) if kind in ("slice", "domain") else 1
        line = np.arange(start, stop, step)
        if kind in ("point", "from the end"):
            line = np.array(rng.integers(extent))
            text = self._number(line) if kind == "point" else str(line - extent)
        elif kind == "whole":
            text, line = ":", np.arange(extent)
        else:
            first, end, stride = map(self._number, (start, stop, step))
            text = {
                "slice": f"{first if start else ''}:{end if stop < extent else ''}:{stride}",
                "domain": f"I.domain({first}, {end}, {stride})",
                "subregion": f"I.domain(0, {extent})[{first}:{end}]",
            }[kind]
        self.items.append(text)
        self.axes += line.shape
        self._lines.append((line, len(self.axes)))

    def _tensor(self, extent, is_first, distinct):
        rng = self.rng
        if not is_first:
            tensor = rng.integers(extent, size=rng.choice([1, self.axes[-1]]))
        elif distinct:
            tensor = rng.permutation(extent)[: rng.integers(extent + 1)]
        else:
            tensor = rng.integers(extent, size=rng.integers(0, 4, rng.integers(1, 3)))
        name = f"t{len(self.arguments)}"
        self.arguments[name] = tensor.astype(rng.choice(["i1", "u2", "i4", "i8", "u8"]))
        self.items.append(name)
        self.axes += tensor.shape if is_first else ()
        self._lines.append((tensor, len(self.axes)))

    def source(self):
        return np.arange(1, np.prod(self.shape) + 1, dtype=np.float32).reshape(self.shape)

    def as_argument(self):
        def spelled(item):
            if ":" not in item or "domain" in item:
                return item
            return f"slice({', '.join(part or 'None' for part in item.split(':'))})"

        return f"({', '.join(map(spelled, self.items))},)"


SOURCES = ["x", "I.buffer(x.shape, I.f32, x)", "(x + 0)"]


@pytest.mark.parametrize("seed", range(90))
def test_reads(seed):
    index = Index(seed)
    x = index.source()
    check(f"{SOURCES[seed % 3]}[{index.text}]", x[index.coordinates], x=x, **index.arguments)


@pytest.mark.parametrize("seed", range(100, 160))
def test_stores(seed):
    index = Index(seed, distinct=True)
    io, values = index.source(), np.array(-index.rng.random(index.axes, np.float32))
    expected = io.copy()
    expected[index.coordinates] = values
    body = f"t[{index.text}] = I.reshape(values, t[{index.text}].shape)"
    if not index.axes:
        body = f"t[{index.text}] = values"
    body = f"t = {['io', 'I.buffer(io.shape, I.f32, io)'][seed % 2]}\n{body}\nt[...]"
    check(body, expected, io=io, values=values, **index.arguments)


@pytest.mark.parametrize("seed", range(200, 260))
def test_masked_gathers(seed):
    index = Index(seed)
    x = index.source()
    valid = np.array(index.rng.random(index.axes) < 0.5)
    mask = f"I.reshape(valid, x[{index.text}].shape)" if index.axes else "valid"
    source = f"I.gather({SOURCES[seed % 3]}, {index.as_argument()}, {mask}, -1.0)"
    check(source, np.where(valid, x[index.coordinates], -1), x=x, valid=valid, **index.arguments)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("size", [0, 3])
def test_a_masked_lane_may_point_anywhere(source, size):
    x, at = f32(1, 2, 3)[:size], i32(-1, 2, 2**31 - 1, 0, 3)
    expected = f32(0, 3, 0, 1, 0) * (size > 0)
    check(f"I.gather({source}, at, 0 <= at < I.cast(x.shape[0], I.i32))", expected, x=x, at=at)


def test_a_load_is_a_snapshot():
    body = "before = io[:]\nio[1:] = io[: io.shape[0] - 1]\nio[0] += before[3]"
    assert_same(execute(body, io=f32(1, 2, 3, 4))["io"], f32(5, 1, 2, 3))


def test_a_stored_value_broadcasts():
    outputs = execute("io[:, at] = x[:, None]", io=np.zeros((2, 3), "f4"), at=i32(2), x=f32(4, 5))
    assert_same(outputs["io"], f32([0, 0, 4], [0, 0, 5]))
