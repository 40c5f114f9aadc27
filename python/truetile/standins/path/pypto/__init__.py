"""truetile's stand-in for PyPTO."""

from functools import partial

from pypto import backend, ir, language, runtime
from pypto.pypto_core import passes
from truetile.frontends.pl.annotations import DataType
from truetile.frontends.standin import refuse

__all__ = ["DataType", "backend", "ir", "language", "passes", "runtime"]

__getattr__ = partial(refuse, __name__)
