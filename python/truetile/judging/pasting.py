"""The rtol and atol that stand in for derived bounds in a test that uses torch.allclose."""

import numpy as np

from truetile import dtypes
from truetile.arrays import Array
from truetile.judging.bounds import Bounds
from truetile.judging.elements import as_f64, bits, is_float, pick, places, ulps
from truetile.judging.rules import Tolerance

_ROUND = np.array([0, *(float(f"{d}e{e}") for e in range(-323, 308) for d in (1, 2, 5)), np.inf])
_RTOLS = _ROUND[(_ROUND == 0) | ((_ROUND >= 1e-16) & (_ROUND < 1))]
# torch.allclose rounds its own arithmetic to the tensors' dtype, at most four times.
_HEADROOM = {"bf16": 2.0**-6, "f16": 2.0**-9, "f32": 2.0**-22, "f64": 2.0**-51}


def smallest_pair(bounds: Bounds, is_judged: Array) -> tuple[Tolerance, bool]:
    """Of the round pairs that admit every bound, the one that allows the least error on average.

    Also says whether it is useful: whether that error is under half of the average value.
    """
    headroom = 1 + _HEADROOM.get(dtypes.FROM_NUMPY[bounds.exact.dtype], 0)
    needed = np.zeros(_RTOLS.size)  # the atol that goes with each rtol
    total, count = 0.0, 0
    with np.errstate(invalid="ignore", over="ignore"):
        for at in places((bits(bounds.low) != bits(bounds.high)) & is_judged):
            exact = pick(bounds.exact, at)
            reach = np.maximum(*(_gap(exact, pick(end, at)) for end in (bounds.low, bounds.high)))
            reach *= headroom
            size = np.nan_to_num(np.abs(as_f64(exact)), posinf=0)
            total, count = total + size.sum(), count + size.size
            for slot, rtol in enumerate(_RTOLS):
                excess = (reach - rtol * size).max()
                if excess <= 0:
                    break
                needed[slot] = max(needed[slot], excess)
        atols = _ROUND[np.searchsorted(_ROUND, needed)]
        average = total / max(count, 1)
        allowed = atols + np.nan_to_num(_RTOLS * average)
    best = np.argmin(allowed)
    is_useful = bool(allowed[best] == 0 or allowed[best] < average / 2)
    return Tolerance(float(_RTOLS[best]), float(atols[best])), is_useful


def _gap(exact: Array, end: Array) -> Array:
    steps = ulps(exact, end)
    if not is_float(exact):
        return steps
    gap = np.abs(as_f64(exact) - as_f64(end))
    return np.where(steps == 0, 0, np.where(np.isnan(gap), np.inf, gap))
