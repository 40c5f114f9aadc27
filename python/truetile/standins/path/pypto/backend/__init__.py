"""The choice of a device, which changes no exact result."""

from dataclasses import dataclass
from enum import Enum
from functools import partial

from pypto.pypto_core.ir import CoreType
from truetile.frontends.pl.values import CLUSTERS
from truetile.frontends.standin import refuse

BackendType = Enum("BackendType", "Ascend910B Ascend950")


@dataclass(frozen=True)
class _Core:
    core_type: CoreType


class _Cluster:
    def __init__(self) -> None:
        self.core_counts = {_Core(CoreType.CUBE): 1, _Core(CoreType.VECTOR): 2}


class _Die:
    def __init__(self, clusters: int) -> None:
        self.cluster_counts = {_Cluster(): clusters}


class _SoC:
    def __init__(self, clusters: int) -> None:
        self.die_counts = {_Die(clusters): 1}


class Backend:
    """Scripts count a chip's cores, to size a launch."""

    soc: _SoC

    @classmethod
    def instance(cls) -> "Backend":
        return cls()


class Backend910B(Backend):
    soc = _SoC(CLUSTERS)


def set_backend_type(backend_type: BackendType) -> None:
    """Accepted for any device."""


def reset_for_testing() -> None:
    """There is no choice to forget."""


__getattr__ = partial(refuse, __name__)
