import json

import numpy as np
import pytest
from matplotlib.image import imread

from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


@pytest.fixture
def table(tmp_path):
    pulses = 5.0 * (np.arange(RATE) * 30 / RATE % 1 < 0.5)
    columns = np.stack([tone(300), tone(800).clip(-1, 1), pulses], axis=1)
    np.savetxt(tmp_path / "rig.csv", columns, "%.5f", ",", header="in,$out^$,tacho", comments="")
    return tmp_path / "rig.csv"


def test_every_column_is_shown_without_options(table, command):
    status, out, _ = command("inspect", table)
    assert status == 0 and "$out^$" in out and "tachometer" in out and "--sample-rate" in out


def test_speed_clipping_and_plots(table, command, tmp_path):
    reading = ("--sample-rate", RATE, "--pulses-per-rev", 2)
    status, out, _ = command("inspect", table, *reading, "--json", "--plot", tmp_path / "a.png")
    summary = json.loads(out)
    assert status == 0 and summary["measured_rpm"] == pytest.approx(900, rel=1e-3)
    assert [column["clipped"] > 0 for column in summary["columns"]] == [False, True, False]
    assert imread(tmp_path / "a.png").std() > 0
