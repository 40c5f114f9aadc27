"""What two values of one name become where control flow joins."""

from dataclasses import dataclass, replace
from typing import Any

from truetile import dtypes
from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops.creation import NO_TASK
from truetile.frontends.pl.ops.shapes import with_shape
from truetile.frontends.pl.scalars import dtype_of, is_number
from truetile.frontends.pl.scales import SCALE_DTYPE
from truetile.frontends.pl.values import Array, Scalar, Scales, Tensor, Tile, same_category
from truetile.staging.emitter import INDEX, Type
from truetile.staging.language import Symbolic


@dataclass(frozen=True)
class Form:
    type: Type
    is_array: bool = False
    is_task: bool = False
    has_live_tail: bool = False
    is_accumulator: bool = False
    is_strided: bool = False
    may_be_tensor: bool = False
    scale_layout: str | None = None


def _holds(wide: str, narrow: str) -> bool:
    """Whether every value of one dtype is a value of the other."""
    if wide == narrow or {wide, narrow} == {"index", "i64"}:
        return True
    if SCALE_DTYPE in (wide, narrow):
        return False
    loses_sign = wide.startswith("u") and not narrow.startswith("u")
    return (
        same_category(wide, narrow) and dtypes.BITS[wide] > dtypes.BITS[narrow] and not loses_sign
    )


def common_form(c: Context, a: Any, b: Any) -> Form | None:
    first, second = dtype_of(a), dtype_of(b)
    given = [value for value in (a, b) if value is not None]
    if given and all(isinstance(value, Scalar) and value.is_task for value in given):
        return Form(INDEX, is_task=True)
    if first and second:
        # A literal takes the other's dtype, unless an index holds that.
        typed = second if is_number(a) else first
        if is_number(a) != is_number(b) and (typed in dtypes.FLOATS or typed == "u64"):
            return Form(Type("scalar", typed))
        holders = (one for one, other in ((first, second), (second, first)) if _holds(one, other))
        return next((Form(Type("scalar", dtype)) for dtype in holders), None)
    if isinstance(a, Scales) and isinstance(b, Scales):
        are_alike = a.layout == b.layout and type(a.data) is type(b.data)
        form = common_form(c, a.data, b.data) if are_alike else None
        return form and replace(form, scale_layout=a.layout)
    if isinstance(a, Array) and isinstance(b, Array):
        return Form(a.value.type, is_array=True) if a.value.type == b.value.type else None
    if not (isinstance(a, Tensor | Tile) and isinstance(b, Tensor | Tile)) or a.dtype != b.dtype:
        return None
    is_strided = a.is_strided or b.is_strided
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        if len(a.shape) != len(b.shape):
            return None
        dynamic = Type("view", a.dtype, (-1,) * len(a.shape))
        return Form(a.view.type if a.view.type == b.view.type else dynamic, is_strided=is_strided)
    longer, shorter = sorted((a.shape, b.shape), key=len, reverse=True)
    if not c.core or longer != (1,) * (len(longer) - len(shorter)) + shorter:
        return None
    tiles = [value for value in (a, b) if isinstance(value, Tile)]
    return Form(
        Type("tile", a.dtype, c.scalars.static_shape(longer)),
        has_live_tail=any(tile.has_live_tail for tile in tiles),
        is_accumulator=any(tile.is_accumulator for tile in tiles),
        may_be_tensor=len(tiles) < 2 or any(tile.may_be_tensor for tile in tiles),
        is_strided=is_strided,
    )


def conform(c: Context, value: Any, form: Form) -> Symbolic:
    if form.scale_layout:
        data = conform(c, value.data, replace(form, scale_layout=None))
        return Scales(c.shaped(data), form.scale_layout)
    if form.is_array:
        assert isinstance(value, Array)
        return value
    if form.is_task:
        return replace(c.scalars.of(NO_TASK if value is None else value), is_task=True)
    if form.type.kind == "scalar":
        dtype = form.type.dtype
        return (
            c.scalars.literal(value, dtype)
            if is_number(value)
            else replace(c.scalars.cast(value, dtype), is_task=False)
        )
    if form.type.kind == "tile":
        tile = with_shape(c, c.tile(value), form.type.shape)
        return replace(
            tile,
            has_live_tail=form.has_live_tail,
            is_accumulator=form.is_accumulator,
            may_be_tensor=form.may_be_tensor,
            is_strided=form.is_strided,
        )
    tensor = replace(c.tensor(value), is_strided=form.is_strided)
    if tensor.view.type == form.type:
        return tensor
    return replace(tensor, view=c.ir.with_dynamic_extents(tensor.view))
