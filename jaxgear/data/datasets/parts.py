"""Cutting recordings in time and adding noise, with one whole recording in memory at most."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jaxgear.data.recording import Block, Recording

_BLOCK_LENGTH = 1 << 18


class Cutter:
    """Makes lazy parts. It keeps the last recording read, so its parts cost one read in all."""

    def __init__(self) -> None:
        self._last: tuple[Recording, Block] | None = None

    def part(
        self,
        recording: Recording,
        start: float,
        stop: float,
        *,
        snr_db: float | None = None,
        seed: Sequence[int] = (),
    ) -> Recording:
        """Take the samples between two fractions of the length, with white noise if asked."""

        def blocks() -> Iterator[Block]:
            signal, tacho = self._read(recording)
            first, last = (round(fraction * signal.shape[1]) for fraction in (start, stop))
            random = np.random.default_rng(list(seed))
            if snr_db is not None:
                noise_level = signal[:, first:last].std(axis=1, keepdims=True)
                noise_level *= 10 ** (-snr_db / 20)
            for offset in range(first, last, _BLOCK_LENGTH):
                span = slice(offset, min(offset + _BLOCK_LENGTH, last))
                # Copies, because a view would keep the whole recording alive.
                piece = signal[:, span].copy()
                if snr_db is not None:
                    piece += noise_level * random.standard_normal(piece.shape, np.float32)
                yield Block(piece, None if tacho is None else tacho[span].copy())

        extent = "" if (start, stop) == (0, 1) else f" ({start:.0%} to {stop:.0%})"
        return dataclasses.replace(recording, name=recording.name + extent, blocks=blocks)

    def _read(self, recording: Recording) -> Block:
        if self._last is None or self._last[0] is not recording:
            self._last = None  # Free the previous recording before the next one arrives.
            self._last = recording, recording.load()
        return self._last[1]
