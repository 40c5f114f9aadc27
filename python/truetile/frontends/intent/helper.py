"""A function that is decorated with @intent.fn."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from truetile.errors import InputError
from truetile.frontends.intent.context import Context
from truetile.staging.refusal import Invalid
from truetile.staging.source import FunctionSource


class Helper:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._source = FunctionSource(function, thorough_jumps=True)
        self._signature = inspect.signature(function)
        self.__name__ = function.__name__
        self.__doc__ = function.__doc__

    def __call__(self, *args: Any, **named: Any) -> NoReturn:
        raise InputError(f"{self.__name__} is an @intent.fn, which only a kernel can call")

    def __repr__(self) -> str:
        return self.__name__

    def stage(self, c: Context, args: Sequence[Any], named: Mapping[str, Any] = {}) -> Any:
        frame = c.stager.frame
        while frame.caller and frame.source is not self._source:
            frame = frame.caller
        if frame.source is self._source:
            raise Invalid(f"{self.__name__} is recursive, which an @intent.fn cannot be")
        try:
            bound = self._signature.bind(*args, **named)
        except TypeError as error:
            raise Invalid(f"this call of {self.__name__} does not fit it: {error}") from None
        bound.apply_defaults()
        return c.stager.inline(self._source, self._source.outer_names(), bound.arguments)
