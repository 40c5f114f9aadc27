"""Choices for the real compiler's passes, which change no value."""

from enum import Enum

MemoryPlanner = Enum("MemoryPlanner", "PYPTO DSA_RP PTOAS")
