"""Times ops on scalars and on tiles of 16 elements, where the cost is the interpreter's own.

Each kernel is a loop, on one thread and with the default checks. It runs in several tasks of
several blocks, so that both checks of races are at work. Accesses move at a constant stride, which
is the best case for those.
"""

from collections.abc import Callable
from dataclasses import dataclass
from timeit import repeat

import torch

import truetile

STEPS = 4_000_000  # in a run, whose start then counts for nothing
BLOCKS, TRIPS = 2, 2_000
CELL = "[%i, 0]"
ROW = f"{CELL}, [1, 16]"


@dataclass
class Case:
    name: str
    step: str  # IR, in which @y is the step's result, and @x the one before it
    in_torch: Callable[[torch.Tensor, torch.Tensor], object]
    dtype: str = "f32"

    @property
    def is_scalar(self) -> bool:
        return self.name.startswith("scalar")

    @property
    def steps(self) -> int:
        """In one trip. An access moves on with the loop, whose cost then counts as its own."""
        return 1 if CELL in self.step else 50

    @property
    def tasks(self) -> int:
        return STEPS // (BLOCKS * TRIPS * self.steps)


# %ones and %mixed are values, and %in is an input. The kernel writes %out, so the checks watch it.
# %new is scratch for one task, so a store must also mark its elements as written.
CASES = [
    Case("scalar add, i32", "@y = add @x, %ones", torch.add, "i32"),
    Case("scalar div, i32", "@y = div.floor @x, %ones", torch.floor_divide, "i32"),
    Case("scalar mul", "@y = mul @x, %ones", torch.mul),
    Case("scalar load of an input", f"@y = load.scalar %in, {CELL}", lambda x, y: x.clone()),
    Case("scalar load of an output", f"@y = load.scalar %out, {CELL}", lambda x, y: x.clone()),
    Case("scalar store", f"store.scalar %out, %mixed, {CELL}", torch.Tensor.copy_),
    Case(
        "scalar store, cached", f"store.scalar %out, %mixed, {CELL} cached=true", torch.Tensor.copy_
    ),
    Case("tile add, i32", "@y = add @x, %ones", torch.add, "i32"),
    Case("tile mul", "@y = mul @x, %ones", torch.mul),
    Case("tile mul, in a chain of one", "@y = mul @x, %ones\n@y.gap = add %i, %i", torch.mul),
    Case("tile max", "@y = max @x, %mixed", torch.maximum),
    Case("tile rsqrt", "@y = rsqrt %mixed", lambda x, y: y.rsqrt()),
    Case("tile exp", "@y = exp %mixed", lambda x, y: y.exp()),
    Case("tile log", "@y = log %mixed", lambda x, y: y.log()),
    Case("tile cast to bf16", "@y = cast %mixed to=bf16", lambda x, y: y.bfloat16()),
    Case("tile sum", "@y = reduce %mixed, 16 by=sum axis=1", lambda x, y: y.sum(1, True)),
    Case("tile reshape", "@y = reshape %mixed shape=[4, 4]", lambda x, y: y.reshape(4, 4)),
    Case("tile load of an input", f"@y = load %in, {ROW} shape=[1, 16]", lambda x, y: x[:, :16]),
    Case("tile load of an output", f"@y = load %out, {ROW} shape=[1, 16]", lambda x, y: x.clone()),
    Case("tile store", f"store %out, %mixed, {ROW}", torch.Tensor.copy_),
    Case("tile store to new scratch", f"store %new, %mixed, {ROW}", torch.Tensor.copy_),
]


def program(case: Case) -> truetile.Program:
    def load(row: int) -> str:
        tile = f"load %in, [{row}, 0], [1, 16] shape=[1, 16]"
        return f"load.scalar %in, [{row}, 0]" if case.is_scalar else tile

    kind = case.dtype if case.is_scalar else f"{case.dtype}[1, 16]"
    tensor = f"{case.dtype}[{BLOCKS * TRIPS}, 16]"
    store = f"store.scalar %out, %z, {CELL}" if case.is_scalar else f"store %out, %z, {ROW}"
    scratch = f"%new = alloc [{BLOCKS * TRIPS}, 16] dtype={case.dtype}"
    steps = "\n".join(
        case.step.replace("@x", f"%x{i}").replace("@y", f"%x{i + 1}") for i in range(case.steps)
    )
    return truetile.Program.parse(f"""kir 1
        kernel @steps(%in: in {tensor}, %out: inout {tensor}) {{
          for 0, {case.tasks}, 1 {{ (%task: index)
            {scratch if "%new" in case.step else ""}
            launch {BLOCKS} edges=inferred {{ (%block: index)
              %ones = {load(0)}
              %mixed = {load(1)}
              %first = mul %block, {TRIPS}
              %end = add %first, {TRIPS}
              %z = for %first, %end, 1, [%ones] {{ (%i: index, %x0: {kind})
                {steps}
                yield %x{case.steps if "@x" in case.step else 0}
              }}
              {store.replace("%i", "%first")}
            }}
          }}
        }}""")


def measure(case: Case) -> tuple[float, float]:
    """The best nanoseconds for one step: ours, and torch's."""
    rows = torch.rand(BLOCKS * TRIPS, 16) + 1
    rows[0] = 1
    rows = rows.to({"i32": torch.int32, "f32": torch.float32}[case.dtype])
    kernel, out = program(case), rows.clone()
    x, y = rows.clone()[:2, 0] if case.is_scalar else rows.clone()[:2, None]
    ours = min(repeat(lambda: truetile.run(kernel, rows, out, threads=1), number=1, repeat=10))
    theirs = min(repeat(lambda: case.in_torch(x, y), number=10_000, repeat=10)) / 10_000
    return ours / STEPS * 1e9, theirs * 1e9


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| Op | truetile (ns) | torch (ns) | truetile / torch |\n|---|--:|--:|--:|")
    for case in CASES:
        ours, theirs = measure(case)
        print(f"| {case.name} | {ours:.1f} | {theirs:.0f} | {ours / theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
