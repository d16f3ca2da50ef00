"""Benchmarks, chaos runs and checks for maintainers. Not installed."""
