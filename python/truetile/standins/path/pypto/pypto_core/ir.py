"""pypto.pypto_core.ir"""

from enum import Enum
from functools import partial

from truetile.frontends.standin import refuse

CoreType = Enum("CoreType", "CUBE VECTOR")

__getattr__ = partial(refuse, __name__)
