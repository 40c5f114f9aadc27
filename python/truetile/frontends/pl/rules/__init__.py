"""What upstream's compiler refuses on every platform, though truetile could give it a meaning.

Importing this fills the rule table.
"""

from truetile.frontends.pl.rules import buffers, elements, levels, operands, scratch, shapes, stores
from truetile.frontends.pl.rules.table import RULES, check_rules

__all__ = [
    "RULES",
    "buffers",
    "check_rules",
    "elements",
    "levels",
    "operands",
    "scratch",
    "shapes",
    "stores",
]
