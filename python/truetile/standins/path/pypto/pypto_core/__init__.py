"""pypto.pypto_core"""

from pypto.pypto_core import ir, passes
