"""The three ways to tell a right element from a wrong one."""

import math
from dataclasses import dataclass

import numpy as np

from truetile.arrays import Array
from truetile.errors import InputError
from truetile.judging.bounds import Bounds
from truetile.judging.elements import as_f64, is_float, is_nan, ordinals, pick, ulps


@dataclass(frozen=True)
class Derived:
    profile: str

    def __str__(self) -> str:
        return f"bounds derived for the {self.profile} profile"


@dataclass(frozen=True)
class Tolerance:
    """The rule of torch.allclose."""

    rtol: float
    atol: float

    def __str__(self) -> str:
        return f"rtol={self.rtol:g}, atol={self.atol:g}"


@dataclass(frozen=True)
class SameBits:
    def __str__(self) -> str:
        return "the exact bits"


Rule = Derived | Tolerance | SameBits


def choose_rule(rtol: float | None, atol: float | None, exact: bool, profile: str) -> Rule:
    if rtol is None and atol is None:
        return SameBits() if exact else Derived(profile)
    if exact:
        raise InputError("an exact comparison takes no rtol or atol")
    for name, value in ("rtol", rtol), ("atol", atol):
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{name} is {value}, and must be finite and not negative")
    return Tolerance(rtol or 0.0, atol or 0.0)


def admits(rule: Rule, exact: Array, actual: Array, bounds: Bounds | None, at: Array) -> Array:
    """Judges the elements at some places, whose bits differ."""
    wanted, got = pick(exact, at), pick(actual, at)
    # IEEE 754 leaves a NaN's sign and payload to the device, so no rule looks at them.
    right: Array = is_nan(wanted) & is_nan(got)
    if isinstance(rule, Tolerance):
        right |= _is_close(rule, wanted, got)
    elif isinstance(rule, Derived):
        assert bounds
        right |= _is_within(
            pick(bounds.low, at), pick(bounds.high, at), pick(bounds.is_tie, at), got
        )
    return right


def _is_close(rule: Tolerance, exact: Array, actual: Array) -> Array:
    wanted = as_f64(exact)
    with np.errstate(invalid="ignore", over="ignore"):
        # f64 cannot tell large integers apart.
        error = np.abs(as_f64(actual) - wanted) if is_float(exact) else ulps(exact, actual)
        close: Array = np.isfinite(error) & (error <= rule.atol + rule.rtol * np.abs(wanted))
    return close


def _is_within(low: Array, high: Array, is_tie: Array, actual: Array) -> Array:
    first, last, got = ordinals(low), ordinals(high), ordinals(actual)
    inside = np.where(is_tie, (got == first) | (got == last), (first <= got) & (got <= last))
    within: Array = inside & ~(is_nan(low) | is_nan(high) | is_nan(actual))
    return within
