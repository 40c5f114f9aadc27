"""Exit codes. A signal gives 128 plus its number."""

FINE, FAILED, BAD_INPUT = 0, 1, 2
