"""truetile's stand-in for PyPTO."""

from pypto import backend, ir, language, runtime
from pypto.pypto_core import passes
from truetile.frontends.pl.annotations import DataType

__all__ = ["DataType", "backend", "ir", "language", "passes", "runtime"]
