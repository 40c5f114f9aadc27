"""Choices for the real compiler, which change no value."""

from enum import Enum

OptimizationStrategy = Enum("OptimizationStrategy", "Default DebugTileOptimization")
