"""Judging a device's result against the exact one."""
