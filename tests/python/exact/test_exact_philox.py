"""The random op is the Philox4x32 stream."""

from collections.abc import Sequence

import pytest
from exact_harness import Tensor, check
from exact_oracle import U32

WORD = 0xFFFFFFFF
ZEROS = ("00000000 00000000 00000000 00000000", "00000000 00000000")
ONES = ("ffffffff ffffffff ffffffff ffffffff", "ffffffff ffffffff")
PI = ("243f6a88 85a308d3 13198a2e 03707344", "a4093822 299f31d0")

# The rounds, counter, key and output, from the file kat_vectors of Random123 1.14.
PUBLISHED = [
    (7, *ZEROS, "5f6fb709 0d893f64 4f121f81 4f730a48"),
    (7, *ONES, "5207ddc2 45165e59 4d8ee751 8c52f662"),
    (7, *PI, "4dfccaba 190a87f0 c47362ba b6b5242a"),
    (10, *ZEROS, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    (10, *ONES, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    (10, *PI, "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


def words_of(text: str) -> list[int]:
    return [int(word, 16) for word in text.split()]


def split(counter: int) -> list[int]:
    return [(counter >> shift) & WORD for shift in (0, 32, 64, 96)]


def philox(rounds: int, counter: Sequence[int], key: Sequence[int]) -> list[int]:
    """One block, as Salmon et al. define it in "Parallel random numbers: as easy as 1, 2, 3"."""
    (a, b, c, d), (low, high) = counter, key
    for _ in range(rounds):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (second >> 32) ^ b ^ low, second & WORD, (first >> 32) ^ d ^ high, first & WORD
        low, high = (low + 0x9E3779B9) & WORD, (high + 0xBB67AE85) & WORD
    return [a, b, c, d]


def check_stream(rounds: int, counter: Sequence[int], key: Sequence[int], expected: Tensor) -> None:
    lists = ", ".join(
        f"[{', '.join(f'u32({word})' for word in words)}]" for words in (key, counter)
    )
    shape = list(expected.codes.shape)
    check(f"%y = random {lists} shape={shape} rounds={rounds}", {}, {"y": expected})


@pytest.mark.parametrize(("rounds", "counter", "key", "output"), PUBLISHED)
def test_published_vectors(rounds: int, counter: str, key: str, output: str) -> None:
    assert philox(rounds, words_of(counter), words_of(key)) == words_of(output)
    check_stream(rounds, words_of(counter), words_of(key), Tensor(U32, words_of(output)))


@pytest.mark.parametrize("rounds", [7, 10])
@pytest.mark.parametrize("carry_bit", [8, 32, 64, 96, 128])
def test_the_counter_carries_and_wraps_within_a_tile(rounds: int, carry_bit: int) -> None:
    start, key, width = 2**carry_bit - 21, words_of(PI[1]), 67
    stream = [philox(rounds, split(start + i // 4), key)[i % 4] for i in range(3 * width)]
    rows = [stream[first : first + width] for first in range(0, len(stream), width)]
    check_stream(rounds, split(start), key, Tensor(U32, rows))
