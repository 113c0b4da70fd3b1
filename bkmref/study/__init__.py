"""Measurements: rate-distortion sweeps and side-by-side benchmarks."""
