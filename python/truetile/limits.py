"""The stated limits, as the core has them."""

from truetile import _core

MAX_RANK, MAX_NESTING, MAX_BUFFER_BYTES, MAX_THREADS = _core.limits()
