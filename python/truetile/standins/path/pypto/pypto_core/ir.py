"""pypto.pypto_core.ir"""

from enum import Enum

CoreType = Enum("CoreType", "CUBE VECTOR")
