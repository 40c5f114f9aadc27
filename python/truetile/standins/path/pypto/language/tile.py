"""pl.tile"""

from truetile.frontends.pl.enums import MaskPattern
from truetile.frontends.pl.namespace import op_lookup

__getattr__ = op_lookup(__name__)
