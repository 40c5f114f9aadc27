"""pypto.language.distributed, usually imported as pld."""

import pypto.language.distributed.system
import pypto.language.distributed.tensor
import pypto.language.distributed.tile
from truetile.frontends.pl.annotations import Annotation
from truetile.frontends.pl.enums import AtomicType, NotifyOp, ReduceOp, WaitCmp
from truetile.frontends.pl.namespace import op_lookup

DistributedTensor = Annotation("DistributedTensor")
CommCtx = Annotation("CommCtx")

__getattr__ = op_lookup(__name__)
