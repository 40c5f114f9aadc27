"""The names of the language. Every other lower-case name is an op, so that lowering can refuse an
unknown one at the line that uses it."""

import math
from types import SimpleNamespace
from typing import Any

from truetile.errors import InputError
from truetile.frontends.intent import vocabulary as _words
from truetile.frontends.intent.vocabulary import Constexpr, DType, Enum
from truetile.frontends.standin import refuse as _refuse

In, Out, InOut = map(_words.ViewAnnotation, ("in", "out", "inout"))
constraints = _words.Constraints
inf = math.inf
LOG2E = math.log2(math.e)
e2m1, e4m3, e8m0 = map(_words.Format, ("e2m1", "e4m3", "e8m0"))
quant = SimpleNamespace(q4_k=_words.Format("q4_k"), q8_k=_words.Format("q8_k"))


def dtype(name: str) -> DType:
    if name not in _words.DTYPES:
        raise InputError(f"the Intent DSL has no dtype {name!r}")
    return _words.DTYPES[name]


def __getattr__(name: str) -> Any:
    if not name[0].islower():
        _refuse(__name__, name)
    return _words.DTYPES.get(name) or _words.Intrinsic(name)
