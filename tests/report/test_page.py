import re
from pathlib import Path

import pytest

import jaxgear
from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


def sections(page):
    return re.findall(r' id="(\w+)"', page)


def test_an_evaluation_report_is_self_contained_and_starts_with_the_verdict(model, command):
    words = ("--manifest", "data/all.csv", "--only", "fast", "--report", "report.html")
    assert command("evaluate", "run", *words)[0] == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert sections(page) == ["verdict", "timeline", "spectra", "confusion", "embedding", "model"]
    assert "Fault found in 2 of 3 recordings" in page and "also used in training" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_a_fit_report_names_orders_and_keeps_labels_as_text(manifest):
    data = {"<i>": {"<script>": tone(300), '"$a^$': tone(800)}}
    model = jaxgear.fit(data, sample_rate=RATE, geometry={"<b>mesh": 4.0})
    model.write_report("report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;mesh" in page and "&lt;script&gt;" in page and "<script>" not in page
    assert "not how accurate the model is" in page


@pytest.mark.parametrize(
    ("files", "expected"),
    [([], []), (["data/fast_healthy.npy"], ["timeline", "spectra", "embedding"])],
)
def test_a_diagnosis_report_lists_the_files_that_failed(model, command, files, expected):
    assert command("diagnose", "run", "absent.npy", *files, "--report", "report.html")[0] == 1
    page = Path("report.html").read_text(encoding="utf-8")
    assert sections(page) == ["verdict", *expected, "model"]
    assert "verdict doubt" in page and "1 file could not be diagnosed" in page
