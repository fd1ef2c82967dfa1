"""A tiny real method, and recordings of tones that it can tell apart.

Tests import this before pytest loads it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import contextlib
from dataclasses import dataclass
from typing import ClassVar
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxgear
from jaxgear import cli, methods
from jaxgear.data.windows import stream_windows
from jaxgear.methods.base import Evidence, InferenceGraph, WindowScores

RATE = 4096
TONES = {"healthy": 300, "chipped": 800, "worn": 1300}
SPEEDS = {"slow": 600, "fast": 900}
BANDS = 8


def tone(hertz, seed=0, seconds=1.0, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(size=len(time))
    return (np.sin(2 * np.pi * hertz * time) + 0.3 * noise).astype(np.float32)


def band_shares(windows, xp=np):
    power = xp.abs(xp.fft.rfft(windows[:, 0]))[:, 1:] ** 2
    bands = power.reshape(-1, BANDS, power.shape[1] // BANDS).sum(-1)
    return bands / bands.sum(-1, keepdims=True)


class Centroids:
    notes = ("Compared band powers.",)

    def __init__(self, length, centres):
        self.length, self.centres = length, centres

    def scan(self, recording, *, as_target):
        for start_s, end_s, windows in stream_windows(recording, self.length, RATE):
            with np.errstate(invalid="ignore"):
                shares = band_shares(windows)
            distances = np.linalg.norm(shares[:, None] - self.centres, axis=-1)
            odds = np.exp(-5 * distances)
            probabilities = odds / odds.sum(1, keepdims=True)
            yield WindowScores(start_s, end_s, probabilities, distances.min(1) / 0.4, shares)

    def explain(self, recording, label, *, as_target):
        centre = self.centres[label]
        return [Evidence("Bands", "order", np.arange(BANDS) + 1.0, centre, centre - 0.2)]

    def inference_graph(self, *, as_target):
        def probabilities(windows):
            gaps = band_shares(windows, jnp)[:, None] - self.centres[None]
            return jax.nn.softmax(-5 * jnp.sqrt((gaps**2).sum(-1)))

        return InferenceGraph(probabilities, {"windows": (1, self.length)}, {"sample_rate": RATE})

    def state(self):
        return {"length": self.length}, {"class/centres": self.centres}


@dataclass(frozen=True)
class NearestCentroid:
    window_length: int = 256
    requests: ClassVar[list] = []

    def fit(self, request):
        self.requests.append(request)
        rows = {name: [] for name in request.classes}
        for recording in request.source:
            for _, _, windows in stream_windows(recording, self.window_length, RATE):
                rows[recording.label].extend(band_shares(windows))
        centres = np.array([np.mean(shares, axis=0) for shares in rows.values()], np.float32)
        return Centroids(self.window_length, centres)

    def restore(self, values, arrays):
        return Centroids(values["length"], arrays["class/centres"])


@contextlib.contextmanager
def registered():
    """Stand in for the default method."""
    with mock.patch.dict(methods.METHODS, {methods.DEFAULT_METHOD: "tests.rig:NearestCentroid"}):
        yield


@pytest.fixture
def requests():
    """What the method was asked to fit, in order."""
    NearestCentroid.requests.clear()
    with registered():
        yield NearestCentroid.requests


@pytest.fixture
def manifest(tmp_path, requests, monkeypatch):
    """Each class at each speed, in ``data`` under the working folder."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "data"
    folder.mkdir()
    rows = ["path,condition,label,sample_rate,rpm"]
    for condition, rpm in SPEEDS.items():
        for label, hertz in TONES.items():
            np.save(folder / f"{condition}_{label}.npy", tone(hertz, seed=len(rows)))
            rows.append(f"{condition}_{label}.npy,{condition},{label},{RATE},{rpm}")
    (folder / "all.csv").write_text("\n".join(rows))
    return folder / "all.csv"


@pytest.fixture
def model(manifest):
    """Fitted from slow to fast, and saved as ``run``."""
    fitted = jaxgear.fit(manifest, source="slow", target="fast")
    fitted.save("run")
    return fitted


@pytest.fixture
def command(capsys):
    """Run the command line, and give its status, output and error output."""

    def run(*words):
        capsys.readouterr()
        try:
            status = cli.main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
