"""pld. A file that also holds multi-rank kernels can be imported; lowering one is refused."""

from enum import Enum

from truetile.frontends.pl.annotations import Annotation
from truetile.frontends.pl.namespace import op_lookup

DistributedTensor = Annotation("DistributedTensor")
NotifyOp = Enum("NotifyOp", "Set AtomicAdd")
WaitCmp = Enum("WaitCmp", "Eq Ge")

__getattr__ = op_lookup(__name__)
