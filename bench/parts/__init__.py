"""Benchmarks of single parts of Calve, and of how its costs grow."""
