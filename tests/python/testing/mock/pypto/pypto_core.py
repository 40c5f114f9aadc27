"""What the real package has in C++."""

from enum import Enum


class DataType:
    """Equal by value, and only to its own kind."""

    def __init__(self, text):
        self._text = text

    def __eq__(self, other):
        return isinstance(other, DataType) and self._text == other._text

    def __hash__(self):
        return hash(self._text)


for _name in ("FP16", "FP32", "INT32", "INDEX"):
    setattr(DataType, _name, DataType(_name.lower()))

# The numbers differ from truetile's.
Level = Enum("Level", {"CORE_GROUP": 70, "HOST": 71, "GALAXY": 72})


class Program:
    """Holds no class, no source and no names: it can only print itself."""

    def __init__(self, name, text):
        self.name, self._text = name, text

    def as_python(self, prefix="pl", concise=False, format=True):
        return self._text


class Span:
    """One of the many objects that no kernel needs."""
