"""pl.optimizations"""

from truetile.frontends.pl.namespace import op_lookup

__getattr__ = op_lookup(__name__)
