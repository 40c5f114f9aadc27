"""Runs IR on arrays of bit patterns, and makes patterns that are hard to compute with."""

import random
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from exact_oracle import FloatType, Type, scaled

import truetile
from truetile import dtypes
from truetile.program import Options


class Tensor:
    """Elements of a type, held as their bit patterns."""

    def __init__(self, type_: Type, codes: Any) -> None:
        self.type = type_
        self.codes = np.array(codes, f"u{(type_.bits + 7) // 8}", order="C")

    def declare(self, name: str, direction: str) -> str:
        return f"%{name}_view: {direction} {self.type.name}{list(self.codes.shape)}"

    def whole(self) -> str:
        """The offsets and the valid extents of all of it."""
        return f"{[0] * self.codes.ndim}, {list(self.codes.shape)}"


def each(name: str, types: Iterable[Type]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize(name, tuple(types), ids=lambda type_: type_.name)


def _program(body: str, inputs: dict[str, Tensor], outputs: dict[str, Tensor]) -> truetile.Program:
    parameters = [tensor.declare(name, "in") for name, tensor in inputs.items()]
    parameters += [tensor.declare(name, "out") for name, tensor in outputs.items()]
    lines = [f"kir 1\nkernel @test({', '.join(parameters)}) {{"]
    for name, tensor in inputs.items():
        shape = list(tensor.codes.shape)
        lines.append(f"%{name} = load %{name}_view, {tensor.whole()} shape={shape}")
    lines.append(body)
    lines += [f"store %{name}_view, %{name}, {tensor.whole()}" for name, tensor in outputs.items()]
    return truetile.Program.parse("\n".join([*lines, "}"]))


def check(
    body: str,
    inputs: dict[str, Tensor],
    expected: dict[str, Tensor],
    findings: Sequence[str] = (),
) -> None:
    """Checks the scalar reference and the best vector target.

    The body finds each input in a tile of its name, and defines one for each expected result.
    """
    program = _program(body, inputs, expected)
    for simd in ("scalar", "best"):
        actual = {name: Tensor(tensor.type, ~tensor.codes) for name, tensor in expected.items()}
        arrays = {
            f"{name}_view": tensor.codes.view(dtypes.NUMPY[tensor.type.name])
            for name, tensor in (inputs | actual).items()
        }
        run = program.execute(program.bind(arrays), Options(simd=simd))
        assert [finding.code for finding in run.findings] == list(findings), (simd, body)
        if run.failed:
            continue
        for name, tensor in expected.items():
            got, wanted = actual[name].codes, tensor.codes
            for at in map(tuple, np.argwhere(got != wanted)[:1].tolist()):
                given = [hex(x.codes[at]) for x in inputs.values() if x.codes.shape == got.shape]
                pytest.fail(
                    f"{simd}: {name}{list(at)} is {got[at]:#x}, not {wanted[at]:#x}, where the "
                    f"inputs hold {given}, in\n{body}"
                )


def boundary_codes(type_: Type) -> list[int]:
    """Zeros, ones and the ends of each range, with their neighbours and in both signs."""
    top = 1 << (type_.bits - 1)
    if not isinstance(type_, FloatType):
        return [(centre + step) % (2 * top) for centre in (0, top) for step in range(-3, 4)]
    centres = [1, 1 << type_.fraction_bits, type_.largest, type_.nan]
    centres += [type_.encode(Fraction(halves, 2)) for halves in (1, 2, 4, 6)]
    magnitudes = sorted({(centre + step) % top for centre in centres for step in (-1, 0, 1)})
    return magnitudes + [top | magnitude for magnitude in magnitudes]


def any_codes(rng: random.Random, type_: Type, count: int) -> list[int]:
    return [rng.getrandbits(type_.bits) for _ in range(count)]


def ordinary_codes(rng: random.Random, type_: Type, count: int, scale: int = 2) -> list[int]:
    """Numbers of full precision, below 2 ** scale in size."""
    return [
        type_.encode(scaled(rng.randint(-(2**60), 2**60) | 1, scale - 60)) for _ in range(count)
    ]
