"""Puts a judged tensor into words."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from truetile import dtypes
from truetile.arrays import Array
from truetile.findings import Finding, Location
from truetile.judging.bounds import Store
from truetile.judging.comparison import Comparison
from truetile.judging.elements import as_f64, bits, is_float, is_nan, pick, places
from truetile.judging.pasting import smallest_pair
from truetile.judging.patterns import describe_pattern
from truetile.judging.rules import Derived, Rule

_WORST_SHOWN = 5
_WRITERS_SHOWN = 3


@dataclass(frozen=True)
class Explanation:
    headline: str
    facts: list[tuple[str, str]]  # each has a label
    worst: list[list[str]]  # a table with its heading, or nothing

    def __str__(self) -> str:
        lines = [f"{label}: {fact}" for label, fact in self.facts]
        widths = [max(map(len, column)) for column in zip(*self.worst, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.worst]
        return "\n  ".join([self.headline, *lines])


def explain(tensor: Comparison, rule: Rule, with_pair: bool = True) -> Explanation:
    described = dtypes.describe(dtypes.FROM_NUMPY[tensor.exact.dtype], tensor.exact.shape)
    judged = counted(tensor.judged, "element")
    if tensor.wrong:
        outcome = f"{tensor.wrong:,} of {judged} wrong ({100 * tensor.wrong / tensor.judged:.3g}%)"
        facts = _failure_facts(tensor)
    elif tensor.is_different.any():
        largest = max(errors.max() for _, errors in tensor.errors(tensor.is_different))
        outcome, facts = f"{judged} right, at most {largest:,.0f} ULP from exact", []
    else:
        outcome, facts = f"{judged} right, bit for bit" if tensor.judged else "nothing judged", []
    if tensor.ties:
        facts.append(("ties", f"{counted(tensor.ties, 'element')} may take either of two values"))
    if isinstance(rule, Derived) and (loose := _count_loose(tensor)):
        facts.append(("loose", f"{counted(loose, 'element')} may be off by more than their size"))
    if tensor.free:
        facts.append(("not judged", f"{counted(tensor.free, 'element')} that nothing bounds"))
    if tensor.unwritten:
        unwritten = counted(tensor.unwritten, "element")
        facts.append(("not judged", f"{unwritten} that the kernel does not write"))
    if with_pair and isinstance(rule, Derived) and tensor.judged:
        facts.append(("to paste", _advice(tensor)))
    return Explanation(f"{tensor.name} {described}: {outcome}", facts, _worst(tensor, rule))


def blame(store: Store, name: str) -> Finding:
    """The first wrong store, with its source line."""
    who = f'task "{store.task}"' if store.task else "code outside any task"
    return Finding(
        "wrong-result",
        "error",
        f"{who} is the first that is wrong on the device's own inputs",
        store.location,
        f"writes wrong elements of {name}",
        task=store.task,
        block=store.block,
        rank=store.rank,
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _count_loose(tensor: Comparison) -> int:
    """Those whose bounds are wider than both their own value and the typical one."""
    assert tensor.bounds
    low, high = tensor.bounds.low, tensor.bounds.high
    has_range = (bits(low) != bits(high)) & tensor.is_judged & ~tensor.bounds.is_tie
    loose = 0
    with np.errstate(all="ignore"):
        for at in places(has_range):
            sizes = np.abs(as_f64(pick(tensor.exact, at)))
            radii = (as_f64(pick(high, at)) - as_f64(pick(low, at))) / 2
            loose += int(np.count_nonzero(radii > np.maximum(sizes, np.median(sizes))))
    return loose


def _failure_facts(tensor: Comparison) -> list[tuple[str, str]]:
    by_store = tensor.wrong_by_store()
    stray = by_store.pop(-1, 0)
    amounts: Counter[tuple[str, Location | None]] = Counter()
    groups: dict[tuple[str, Location | None], list[Store]] = {}
    for number, amount in by_store.items():
        store = tensor.stores[number]
        amounts[store.task, store.location] += amount
        groups.setdefault((store.task, store.location), []).append(store)
    # A tail's own store is short, so the tile is the largest that the same line writes.
    shapes = (store.shape for store in tensor.stores if (store.task, store.location) in groups)
    tile = max(shapes, key=np.prod, default=())
    is_one_store = len(by_store) == 1 and not stray and bool(tile)
    facts = [("pattern", describe_pattern(tensor.is_wrong, tile, is_one_store))]
    for key, amount in amounts.most_common(_WRITERS_SHOWN):
        facts.append(("written by", f"{_writer(groups[key])} ({amount:,} wrong)"))
    if len(groups) > _WRITERS_SHOWN:
        facts.append(("written by", counted(len(groups) - _WRITERS_SHOWN, "more source line")))
    if stray:
        facts.append(("written by", f"no store of the kernel ({stray:,} changed)"))
    return facts


def _writer(stores: list[Store]) -> str:
    parts = [f'task "{stores[0].task}"' if stores[0].task else "code outside any task"]
    for noun in "rank", "block":
        numbers = {getattr(store, noun) for store in stores} - {None}
        if numbers:
            parts.append(
                f"{noun} {min(numbers)}" if len(numbers) == 1 else counted(len(numbers), noun)
            )
    return ", ".join(parts) + (f", at {stores[0].location}" if stores[0].location else "")


def _advice(tensor: Comparison) -> str:
    assert tensor.bounds
    if tensor.ties:
        return "no rtol and atol are useful, since they cannot express a tie"
    pair, is_useful = smallest_pair(tensor.bounds, tensor.is_judged)
    if pair.atol == np.inf:
        return "no rtol and atol are useful, since a bound reaches infinity"
    if not is_useful:
        return f"no rtol and atol are useful: {pair} would admit errors as large as the values"
    equal_nan = ", equal_nan=True" if (is_nan(tensor.exact) & tensor.is_judged).any() else ""
    scope = " (for the judged elements only)" if tensor.free or tensor.unwritten else ""
    return f"{pair}{equal_nan}{scope}"


def _worst(tensor: Comparison, rule: Rule) -> list[list[str]]:
    if not tensor.wrong:
        return []
    at, errors = np.zeros(0, np.int64), np.zeros(0)
    for more, their_errors in tensor.errors(tensor.is_wrong):
        is_rival = their_errors > (errors[-1] if errors.size == _WORST_SHOWN else -1)
        at, errors = np.append(at, more[is_rival]), np.append(errors, their_errors[is_rival])
        kept = np.argsort(-errors, kind="stable")[:_WORST_SHOWN]
        at, errors = at[kept], errors[kept]
    columns = {
        "worst": [str([int(i) for i in np.unravel_index(p, tensor.exact.shape)]) for p in at],
        "actual": _numbers(tensor.actual, at),
        "exact": _numbers(tensor.exact, at),
        "ULP": [f"{error:,.0f}" for error in errors],
    }
    if tensor.bounds and isinstance(rule, Derived):
        low, high = _numbers(tensor.bounds.low, at), _numbers(tensor.bounds.high, at)
        columns["allowed"] = [
            f"only {first}" if first == last else f"{first} {'or' if is_tie else 'to'} {last}"
            for first, last, is_tie in zip(low, high, pick(tensor.bounds.is_tie, at), strict=True)
        ]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _numbers(array: Array, at: Array) -> list[str]:
    """With enough digits to tell neighbours apart."""
    values = pick(array, at)
    if not is_float(array):
        return [str(int(value)) for value in values]
    digits = {8: 17, 4: 9}.get(array.itemsize, 5)
    return [f"{value:.{digits}g}" for value in as_f64(values)]
