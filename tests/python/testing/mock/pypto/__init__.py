"""Behaves as the real package's objects were seen to behave. Like them, it computes nothing."""
