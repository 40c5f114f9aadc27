"""The meaning of x[...] and of x[...] = value."""

from typing import Any, NamedTuple

from truetile.frontends.pl.context import Context
from truetile.frontends.pl.ops import memory, shapes
from truetile.frontends.pl.table import lower_op
from truetile.frontends.pl.values import Array, Extent, Tensor, Tile, describe, show
from truetile.staging.refusal import Invalid


class _Window(NamedTuple):
    offsets: list[Extent]
    sizes: list[Extent]
    dropped: list[int]  # the axes that have a scalar index


def _window(c: Context, source: Tensor | Tile, key: Any) -> _Window:
    """Bounds are not clipped, and a negative one does not count from the end."""
    terms = list(key) if isinstance(key, tuple) else [key]
    if len(terms) > len(source.shape):
        raise Invalid(f"{describe(source)} takes at most {len(source.shape)} indices")
    terms += [slice(None)] * (len(source.shape) - len(terms))
    window = _Window([], [], [])
    for axis, (term, extent) in enumerate(zip(terms, source.shape, strict=True)):
        size: Extent = 1
        if isinstance(term, slice):
            if term.step is not None:
                raise Invalid("a slice cannot have a step")
            start = 0 if term.start is None else c.scalars.extent(term.start)
            size = c.scalars.difference(
                extent if term.stop is None else c.scalars.extent(term.stop), start
            )
        else:
            start = c.scalars.extent(term)
            window.dropped.append(axis)
        if (isinstance(start, int) and start < 0) or (isinstance(size, int) and size < 0):
            raise Invalid("an index or the length of a slice cannot be negative")
        window.offsets.append(start)
        window.sizes.append(size)
    return window


def load(c: Context, value: Any, key: Any) -> Any:
    if isinstance(value, Array):
        return memory.read(c, value, key)
    source = c.shaped(value)
    offsets, sizes, dropped = _window(c, source, key)
    if len(dropped) == len(sizes):
        return memory.read(c, source, offsets)
    return memory.without_axes(c, memory.window(c, source, sizes, offsets), dropped)


def store(c: Context, target: Any, key: Any, value: Any) -> Any:
    if isinstance(target, Array):
        return memory.update_element(c, target, key, value)
    place = c.shaped(target)
    offsets, sizes, dropped = _window(c, place, key)
    if len(dropped) == len(sizes) and not isinstance(value, Tensor | Tile):
        return lower_op(c, "write", [place, offsets, value], {})
    if c.core:
        value = _fitted(c, c.tile(value), sizes, dropped)
    return lower_op(c, "assemble", [place, value, offsets], {})


def _fitted(c: Context, given: Tile, sizes: list[Extent], dropped: list[int]) -> Tile:
    """The value with the window's rank. Its shape or its valid shape must be the window's."""
    shape = list(shapes.with_rank(c, given, len(sizes) - len(dropped)).shape)
    for axis in dropped:
        shape.insert(axis, 1)
    tile = shapes.with_shape(c, given, tuple(shape))
    for size, extent, valid in zip(sizes, tile.shape, tile.valid, strict=True):
        if isinstance(size, int) and isinstance(valid, int) and size not in (extent, valid):
            raise Invalid(f"{describe(given)} is written into a window of {show(sizes)}")
    return tile
