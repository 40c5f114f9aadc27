"""What the Intent DSL's examples are meant to compute. intent_match.py runs the cases."""

from . import attention, control, indexing, normalization, products, recurrences
from .harness import CASES

__all__ = ["CASES", "attention", "control", "indexing", "normalization", "products", "recurrences"]
