"""The benchmarks: one module for each section of the report."""
