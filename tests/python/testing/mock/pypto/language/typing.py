"""Annotations are instances, and a direction leaves no trace in them."""

from types import SimpleNamespace


class Tensor:
    def __init__(self, shape, dtype, layout=None):
        self.shape, self.dtype, self.layout, self.memref = shape, dtype, layout, None

    def __class_getitem__(cls, items):
        return cls(*items)


class Scalar:
    def __init__(self, dtype=None, text=None):
        self.dtype = dtype
        self.expr = text and SimpleNamespace(as_python=lambda: text)

    def __class_getitem__(cls, dtype):
        return cls(dtype)

    def __mul__(self, factor):
        return Scalar(text=f"{self.expr.as_python()} * {factor}")


class DynVar(Scalar):
    def __init__(self, name):
        super().__init__(text=name)
        self.name = name


class Out:
    def __class_getitem__(cls, inner):
        return inner


class InOut(Out):
    pass
