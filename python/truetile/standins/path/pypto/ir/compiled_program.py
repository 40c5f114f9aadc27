"""Programs for one card."""

from truetile.frontends.pl.compiled import Compiled

CompiledProgram = Compiled
