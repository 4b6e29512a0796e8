"""Seeded models for the differential test. Each family's module registers its generators."""

from . import control, elementwise, graphs, linear, movement, recurrent, reduction, signal
from .builder import GENERATORS, MODES
from .case import Case

__all__ = ["FAMILIES", "GENERATORS", "MODES", "QUICK_SEEDS", "SLOW_SEEDS", "Case"]

FAMILIES = (linear, elementwise, reduction, movement, recurrent, signal, control, graphs)
# For each operator and mode, times its generator's weight.
QUICK_SEEDS, SLOW_SEEDS = 6, 28
