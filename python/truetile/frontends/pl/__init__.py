"""The front end for PyPTO's `pl` language."""
