"""Benchmarks of speed and search quality, and the calibration of the verdict."""
