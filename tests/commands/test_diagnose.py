import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import jaxgear
from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


def test_json_is_the_only_output_and_matches_python(model, command):
    files = ["data/fast_worn.npy", "data/fast_healthy.npy"]
    status, out, err = command("diagnose", "run", files[0], "--json", files[1])
    assert status == 0 and "fast_worn.npy: No sampling rate is given, so 4096 Hz" in err
    assert "1 more recording(s): No sampling rate" in err
    results = json.loads(out)
    assert results == [model.diagnose(path).as_dict() for path in files]
    assert [(r["path"], r["label"]) for r in results] == [(files[0], "worn"), (files[1], "healthy")]
    assert {"confidence", "unfamiliar", "rms", "peak", "kurtosis"} < set(results[0])
    assert list(results[0]["windows"][0]) == [
        "start_s",
        "end_s",
        "label",
        "probabilities",
        "novelty",
    ]


@pytest.mark.parametrize(
    "samples",
    [np.zeros(0), np.ones(RATE), tone(300)[:100], np.r_[tone(300), np.nan], b"junk", None],
    ids=["empty", "constant", "short", "nan", "corrupt", "absent"],
)
def test_one_bad_file_is_reported_and_the_rest_are_diagnosed(model, command, samples):
    if isinstance(samples, bytes):
        Path("bad.npy").write_bytes(samples)
    elif samples is not None:
        np.save("bad.npy", samples)
    reading = ("--sample-rate", RATE, "--rpm", 900)
    status, out, err = command(
        "diagnose", "run", "bad.npy", "data/fast_worn.npy", "--json", *reading
    )
    bad, good = json.loads(out)
    assert (status, bad["label"], bad["windows"], good["label"]) == (1, None, [], "worn")
    assert err == f"jaxgear: {bad['error']}\n" and "bad.npy" in err


def test_the_table_shows_a_timeline_and_a_verdict(model, command):
    halves = [tone(300, seconds=0.625), tone(1900, seconds=0.125), tone(800, seconds=0.25)]
    np.save("[red]new.npy", np.concatenate(halves))
    status, out, _ = command("diagnose", "run", "[red]new.npy", "data/fast_worn.npy")
    assert status == 0 and "[red]new.npy" in out and "BBBBBBBBBB??AAAA" in out
    assert "Fault found in 1 of 2 recordings: worn. A fault shows for part of the time in 1" in out


def test_a_manifest_may_be_narrowed_to_a_condition(model, manifest, command):
    words = ("diagnose", "run", "--manifest", manifest, "--json", "--no-windows", "--only")
    status, out, err = command(*words, "slow")
    assert (status, err) == (0, "")
    assert [(r["condition"], "windows" in r) for r in json.loads(out)] == [("slow", False)] * 3
    assert command(*words, "idle")[:2] == (1, "")


@pytest.mark.parametrize(("layout", "count"), [([], 17), (["--no-windows"], 2)])
def test_names_stay_text_in_a_spreadsheet(manifest, command, layout, count):
    data = {"a": {"=1+1": tone(300), "x;@SUM(A1)": tone(800)}}
    jaxgear.fit(data, sample_rate=RATE).save("run")
    np.save("+new.npy", tone(300, 5))
    _, out, _ = command(
        "diagnose", "run", "+new.npy", "=no", "--csv", "--sample-rate", RATE, *layout
    )
    header, *rows = csv.reader(io.StringIO(out))
    assert len(rows) == count and {len(row) for row in rows} == {len(header)}
    assert rows[0][:2] == ["'+new.npy", "'=1+1"] and ";@" not in out
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row)


def test_names_cannot_steer_the_terminal(manifest, command):
    jaxgear.fit({"a": {"\x1b[2J": tone(300), "[/b]": tone(800)}}, sample_rate=RATE).save("run")
    files = ("data/fast_healthy.npy", "data/fast_chipped.npy", "\x1b[1m.npy")
    _, out, err = command("diagnose", "run", *files, "--sample-rate", RATE)
    assert "\x1b" not in out + err and "\\x1b[2J" in out and "[/b]" in out
