"""pl.jit keeps the Python function, and parses it only when it compiles."""

from functools import partial


class JITFunction:
    def __init__(self, function, kind="orchestration"):
        self._func, self._func_type, self._cache = function, kind, {}
        self.__name__, self.__module__ = function.__name__, function.__module__


jit = partial(JITFunction)
for _kind in ("inline", "incore", "host", "extern"):
    setattr(jit, _kind, partial(JITFunction, kind=_kind))
