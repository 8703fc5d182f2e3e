"""Timings and comparisons. Run each as `python -m benchmarks.<name>`."""
