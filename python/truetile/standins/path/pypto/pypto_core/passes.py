"""Choices for the real compiler's passes, which change no value."""

from enum import Enum
from functools import partial

from truetile.frontends.standin import refuse

MemoryPlanner = Enum("MemoryPlanner", "PYPTO DSA_RP PTOAS")

__getattr__ = partial(refuse, __name__)
