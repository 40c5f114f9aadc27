"""Goldens and comparisons inside other projects' tests."""
