"""What two values must have in common to meet, after a branch or around a loop."""

from collections.abc import Hashable
from typing import Any

from truetile import dtypes
from truetile.frontends.intent.context import Context, default_dtype
from truetile.frontends.intent.values import Data, Memory, Region, as_product, is_literal


def _form(value: Any) -> Hashable | None:
    if isinstance(value, Data):
        return value.dtype if value.is_scalar else ("tensor", value.dtype, value.shape)
    if isinstance(value, Memory):
        return value.direction, value.dtype, value.shape
    if isinstance(value, Region):
        return "region", value.source, value.step, value.mapping
    return None


def _takes(form: Hashable, literal: int | float) -> bool:
    if isinstance(literal, bool):
        return form == "bool"
    return form in dtypes.FLOATS or (isinstance(literal, int) and form in dtypes.INTEGERS)


def common_form(a: Any, b: Any) -> Hashable | None:
    """That of a scalar is its dtype, and that of a product a tuple of its components' forms."""
    products = as_product(a), as_product(b)
    if products[0] is not None and products[1] is not None:
        x, y = products[0].components, products[1].components
        if products[0].names != products[1].names or len(x) != len(y):
            return None
        forms = tuple(map(common_form, x, y))
        return None if None in forms else forms
    if is_literal(a) and is_literal(b):
        return next((f for f in map(default_dtype, (a, b)) if _takes(f, a) and _takes(f, b)), None)
    if is_literal(a) or is_literal(b):
        literal, form = (a, _form(b)) if is_literal(a) else (b, _form(a))
        return form if _takes(form, literal) else None
    return _form(a) if _form(a) == _form(b) else None


def conform(c: Context, value: Any, form: Any) -> Any:
    product = as_product(value)
    if product is None:
        return c.literal(value, form) if is_literal(value) else value
    pairs = zip(product.components, form, strict=True)
    return product.rebuilt([conform(c, *pair) for pair in pairs])
