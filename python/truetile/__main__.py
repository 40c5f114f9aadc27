"""`python -m truetile` is the `truetile` command."""

import sys

from truetile.cli import main

sys.exit(main())
