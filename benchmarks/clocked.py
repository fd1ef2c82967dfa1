"""Runs a module, then prints how long it spent tracing, compiling and loading programs.

``python -m benchmarks.clocked MODULE [ARGUMENT...]``
"""

import json
import math
import runpy
import sys

import jax.monitoring


class CompilationClock:
    """Adds up JAX's compilation from now on. Nested spans count once."""

    def __init__(self):
        self._spans = []
        jax.monitoring.register_event_time_span_listener(self._record)

    def _record(self, event, start, end, **_):
        if event.startswith("/jax/core/compile/"):
            self._spans.append((start, end))

    @property
    def seconds(self):
        total, reached = 0, -math.inf
        for start, end in sorted(self._spans):
            total += max(0, end - max(start, reached))
            reached = max(reached, end)
        return total


if __name__ == "__main__":
    clock = CompilationClock()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
    print(json.dumps({"compilation_s": clock.seconds}))
