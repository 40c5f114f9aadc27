"""Random kernels that exercise control flow, and plain Python to run the same text on."""

import random
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

SCALARS, TILES, VIEWS = "abcij", "stu", "vw"
WIDTH = 4
DATA_ROWS = 8
SLOTS = 64
_MODULUS = 11  # keeps values small; nothing is negative, so % floors and truncates alike

_TEMPLATE = """\
@pl.jit.inline
def helper(knobs, data, out, a, {held}):
{helper}

@pl.jit
def kernel(knobs: pl.Tensor, data: pl.Tensor, out: pl.InOut[pl.Tensor]):
{kernel}
"""


class Generator:
    """A name is read only below some statement that binds it, as the language demands. Whether
    that statement runs is left to chance.

    Core code handles scalars and tiles. Orchestration handles scalars and views, and starts tasks.
    """

    def __init__(self, seed, *, is_core, aliases_tiles=False, writes_tiles=False):
        self._random = random.Random(seed)
        self._is_core = is_core
        self._aliases_tiles, self._writes_tiles = aliases_tiles, writes_tiles
        self._held = TILES if is_core else VIEWS
        self._bound = set()
        self._may_call = False
        self._slots = self._whiles = 0

    def source(self):
        held = self._held[0]
        self._bound = {"a", held}
        shares = self._aliases_tiles or not self._is_core
        copy = [] if shares else [f"{held} = pl.add({held}, 0)"]
        helper = [*copy, *self._block(1), f"return {self._scalar()}, {self._name(self._held)}"]
        self._bound, self._may_call = set(), True
        body = [*self._bind(held, self._fresh()), *self._bind("a", self._scalar())]
        body += self._block(3) + self._block(2)
        for name in sorted(self._bound):
            body += self._observe(name) if self._chance(0.5) else []
        if self._is_core:
            body = _nest("with pl.at(CORE):", body)
        return _TEMPLATE.format(
            held=held, helper="\n".join(_indented(helper)), kernel="\n".join(_indented(body))
        )

    def _chance(self, probability):
        return self._random.random() < probability

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _name(self, kind):
        return self._pick(*(name for name in kind if name in self._bound))

    def _knob(self):
        return f"pl.read(knobs, [{self._random.randrange(WIDTH)}])"

    def _scalar(self):
        if "a" not in self._bound or self._chance(0.3):
            return self._pick(self._knob(), str(self._random.randrange(5)))
        a, b = self._name(SCALARS), self._name(SCALARS)
        element = f"pl.read({self._name(self._held)}, [0, {a} % {WIDTH}])"
        return self._pick(
            a,
            f"({a} + 1) % {_MODULUS}",
            f"({a} * 3 + {b}) % {_MODULUS}",
            f"{element} % {_MODULUS}",
            f"[{a} for {a} in (2, 3)][1]",
        )

    def _fresh(self):
        row = f"{self._name(SCALARS)} % {DATA_ROWS}" if "a" in self._bound else "0"
        choices = [f"pl.slice(data, [1, {WIDTH}], [{row}, 0])"]
        if not self._is_core:
            choices += ["data", f"pl.reshape(data, [{DATA_ROWS // 2}, {2 * WIDTH}])"]
        elif "a" in self._bound:
            choices += [f"pl.add({self._name(TILES)}, {self._pick(1, self._name(TILES))})"]
        return self._pick(*choices)

    def _condition(self):
        test = f"({self._scalar()} + {self._knob()}) % 2 == {self._pick(0, 1)}"
        return self._pick(test, test, f"{self._knob()} > 1", f"not {test} or {self._knob()} < 1")

    def _bind(self, names, value):
        self._bound.update(names.split(", "))
        return [f"{names} = {value}"]

    def _observe(self, name):
        """Folds a value into the output, so that every iteration and their order count."""
        self._slots += 1
        slot = f"[{self._slots % SLOTS}]"
        value = name
        if name not in SCALARS:
            value = f"pl.read({name}, [0, 0]) + 3 * pl.read({name}, [0, 1]) + pl.dim({name}, 0)"
        store = [f"pl.write(out, {slot}, (pl.read(out, {slot}) * 7 + {value} + 1) % 1000003)"]
        return store if self._is_core else _nest("with pl.at(CORE):", store)

    def _block(self, depth):
        count = self._random.randint(1, 4)
        return [line for _ in range(count) for line in self._statement(depth)]

    def _statement(self, depth):
        if depth > 0 and self._chance(0.5):
            compound = (self._if, self._if, self._static_if, self._for, self._for, self._while)
            return self._pick(*compound)(depth - 1)
        return self._pick(self._assign, self._assign, self._swap, self._use, self._use)()

    def _assign(self):
        scalar, held = self._pick(*SCALARS), self._pick(*self._held)
        if self._may_call and self._chance(0.2):
            arguments = f"knobs, data, out, {self._scalar()}, {self._name(self._held)}"
            return self._bind(f"{scalar}, {held}", f"helper({arguments})")
        if self._chance(0.5):
            return self._bind(scalar, self._scalar())
        is_alias = (self._aliases_tiles or not self._is_core) and self._chance(0.5)
        return self._bind(held, self._name(self._held) if is_alias else self._fresh())

    def _swap(self):
        kind = self._pick(SCALARS, self._held)
        first, second = self._name(kind), self._name(kind)
        return self._bind(f"{first}, {second}", f"{second}, {first}")

    def _use(self):
        if self._writes_tiles and self._chance(0.5):
            return [f"pl.write({self._name(TILES)}, [0, {self._pick(0, 1)}], {self._scalar()})"]
        return self._observe(self._name(self._pick(SCALARS, self._held)))

    def _if(self, depth):
        """Neither branch reads what only the other binds."""
        head, before = f"if {self._condition()}:", set(self._bound)
        lines = _nest(head, self._block(depth))
        if self._chance(0.5):
            first, self._bound = self._bound, before
            lines += _nest("else:", self._block(depth))
            self._bound |= first
        return lines

    def _static_if(self, depth):
        before = set(self._bound)
        skipped, self._bound = self._block(depth), before
        return _nest("if 1 > 2:", skipped) + _nest("else:", self._block(depth))

    def _for(self, depth):
        name, before = self._pick(*SCALARS), set(self._bound)
        unrolled = self._pick("pl.unroll(2)", "pl.unroll(0)")
        head = self._pick(
            unrolled,
            f"pl.range({self._knob()})",
            f"pl.range({self._scalar()} % 4, {'4' if self._is_core else '0, -1'})",
            f"pl.parallel({self._pick(0, 3)})",
            f"pl.pipeline(1, {self._knob()} + 2, 2, stage=2)",
        )
        self._bound.add(name)
        lines = _nest(f"for {name} in {head}:", self._block(depth))
        if head == "pl.unroll(0)":
            self._bound = before
        return lines

    def _while(self, depth):
        self._whiles += 1
        count = f"count{self._whiles}"
        head = f"while {count} < {self._knob()}:"
        return [f"{count} = 0", *_nest(head, [*self._block(depth), f"{count} += 1"])]


def _indented(lines):
    return ["    " + line for line in lines]


def _nest(head, lines):
    return [head, *_indented(lines)]


class _Unchanged:
    def __call__(self, function):
        return function

    inline = __call__

    def __getitem__(self, item):
        return item


PLAIN_PL = SimpleNamespace(
    jit=_Unchanged(),
    InOut=_Unchanged(),
    Tensor=None,
    at=nullcontext,
    range=range,
    parallel=range,
    unroll=range,
    pipeline=lambda *bounds, stage: range(*bounds),
    add=np.add,
    reshape=np.reshape,
    dim=lambda x, axis: x.shape[axis],
    slice=lambda x, shape, at: x[at[0] : at[0] + shape[0], at[1] : at[1] + shape[1]].copy(),
    read=lambda x, at: int(x[tuple(at)]),
    write=lambda x, at, value: x.__setitem__(tuple(at), value),
)
