"""The front end for the Intent DSL, version 1."""
