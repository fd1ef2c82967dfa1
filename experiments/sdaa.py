"""Runs one task under the protocol of the SDAA paper."""

from experiments._console import run_experiment

if __name__ == "__main__":
    run_experiment("sdaa")
