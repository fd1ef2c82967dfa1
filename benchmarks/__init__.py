"""Timings beside PyTorch twins, and accuracy runs. Not installed with the package."""
