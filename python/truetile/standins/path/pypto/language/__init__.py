"""pypto.language, usually imported as pl."""

import pypto.language.array
import pypto.language.optimizations
import pypto.language.prefetch
import pypto.language.system
import pypto.language.tensor
import pypto.language.tile
from truetile.frontends.pl import host as _host
from truetile.frontends.pl.annotations import (
    DATA_TYPES,
    Annotation,
    DataType,
    Direction,
    DynVar,
    MemRef,
    TensorView,
    TileView,
)
from truetile.frontends.pl.enums import (
    AtomicType,
    CompactMode,
    ForKind,
    FunctionType,
    Level,
    MemorySpace,
    PadValue,
    PipeType,
    Role,
    ScopeMode,
    SplitMode,
    TensorLayout,
    TileLayout,
)
from truetile.frontends.pl.host import JITFunction, function, program
from truetile.frontends.pl.namespace import op_lookup
from truetile.frontends.pl.text import loads, loads_program, parse, parse_program

globals().update(DATA_TYPES)
globals().update(TensorLayout.__members__)

Mem = MemorySpace
AUTO = -1
RUNTIME = _host.Runtime()
Tensor, Tile, Scalar, Array, Tuple = map(Annotation, ("Tensor", "Tile", "Scalar", "Array", "Tuple"))
TaskId = Scalar[DATA_TYPES["TASK_ID"]]
PrefetchAsyncContext, AsyncEvent, AsyncSession = map(
    Annotation, ("PrefetchAsyncContext", "AsyncEvent", "AsyncSession")
)
IntLike = int
InlineFunction = JITFunction
Out, InOut = Direction("out"), Direction("inout")
dynamic = DynVar
jit = _host.Jit()
inline = jit.inline

__getattr__ = op_lookup(__name__)
