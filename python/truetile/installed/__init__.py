"""Reads the kernel objects of the languages' real packages, and changes nothing in those."""
