"""The language's enumerations. Lowering goes by a member's name."""

from enum import Enum, IntEnum
from typing import Any

from truetile.frontends.pl.values import describe
from truetile.staging.refusal import Invalid

AtomicType = Enum("AtomicType", "None_ Add")
CompactMode = Enum("CompactMode", "null normal")
ForKind = Enum("ForKind", "Sequential Parallel Unroll Pipeline")
FunctionType = Enum("FunctionType", "Opaque Orchestration InCore AIC AIV Group Spmd Inline Graph")
Level = Enum(
    "Level",
    "AIV AIC CORE_GROUP CHIP_DIE CHIP HOST CLUSTER_0 CLUSTER_1 CLUSTER_2 GLOBAL "
    "L2CACHE PROCESSOR UMA NODE POD CLOS1 CLOS2",
)
MaskPattern = IntEnum("MaskPattern", "P0101 P1010 P0001 P0010 P0100 P1000 P1111")
MemorySpace = Enum(
    "MemorySpace", "DDR Vec Mat Left Right Acc Bias LeftScale RightScale ScalarLocal"
)
NotifyOp = Enum("NotifyOp", "Set AtomicAdd")
ParamDirection = Enum("ParamDirection", "In Out InOut")
ReduceOp = Enum("ReduceOp", "Sum Max Min Prod")
WaitCmp = Enum("WaitCmp", "Eq Ge")
PadValue = Enum("PadValue", "null zero max min")
PipeType = Enum("PipeType", "MTE1 MTE2 MTE3 M V S FIX ALL")
Role = Enum("Role", "Orchestrator SubWorker")
ScopeMode = Enum("ScopeMode", "AUTO MANUAL")
SplitMode = Enum("SplitMode", "NONE UP_DOWN LEFT_RIGHT")
TensorLayout = Enum("TensorLayout", "ND DN NZ MX_A_ZZ MX_B_NN")
TileLayout = Enum("TileLayout", "none_box row_major col_major")


def member_name(value: Any, enumeration: type[Enum]) -> str:
    if type(value).__name__ != enumeration.__name__:
        raise Invalid(
            f"a member of pl.{enumeration.__name__} is needed here, not {describe(value)}"
        )
    return str(value.name)
