"""Variants of bare mathematics: calculate, evaluate, simplify, expand, factor and solve. Start at `reading`."""
