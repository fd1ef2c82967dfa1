import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest

from jaxgear.data.readers import open_recording, text

RATE = 12800


def rows(signal, template):
    start = datetime(2024, 12, 31, 23, 59, 59, 900000)
    return "".join(
        template.format(
            n=n, t=n / RATE, ms=1000 * n / RATE, x=x, at=start + timedelta(seconds=n / RATE)
        )
        + "\n"
        for n, x in enumerate(signal)
    )


def comma(table):
    return table.replace(".", ",")


WITH_RATE = {
    "plain": lambda s: "time,acc\n" + rows(s, "{t:.8f},{x}"),
    "no header": lambda s: rows(s, "{t:.6f},{x}"),
    "time last": lambda s: rows(s, "{x}\t{t:.6f}"),
    "rounded time": lambda s: "t,acc\n" + rows(s, "{t:.3f},{x}"),
    "significant digits": lambda s: "t,acc\n" + rows(s, "{t:.3g},{x}"),
    "milliseconds": lambda s: "Time (ms),Acc (g)\n" + rows(s, "{ms:.3f},{x}"),
    "unit in the name": lambda s: "time_ms,acc\n" + rows(s, "{ms:.3f},{x}"),
    "unit line": lambda s: "Rig 4\n\nTime;Acc\nms;m/s\u00b2\n" + rows(s, "{ms:.3f};{x}"),
    "padded title": lambda s: "Rig 4,\n,\ntime,acc\n" + rows(s, "{t:.6f},{x}") + ",\n,\n",
    "decimal commas": lambda s: "Zeit;a\n" + comma(rows(s, "{t:.6f};{x}")),
    "quoted decimal commas": lambda s: (
        "t,a\n" + rows(s, '"{t:.6f}"|"{x}"').replace(".", ",").replace("|", ",")
    ),
    "spaces and decimal commas": lambda s: comma(rows(s, "{t:.6f} {x}")),
    "trailing separators": lambda s: "time;acc;\n" + rows(s, "{t:.6f};{x};"),
    "padded": lambda s: "  Time [ms]   Acc [g]\n" + rows(s, "{ms:12.4f} {x:16.8e}"),
    "comment header": lambda s: "# time, acc\n" + rows(s, "{t:.6f} {x}"),
    "blank rows": lambda s: "t,a\n" + rows(s, "{t:.6f},{x}\n"),
    "footer": lambda s: "t,a\n" + rows(s, "{t:.6f},{x}") + "\nMean,0.01\nEnd of file\n",
    "clock": lambda s: "time,acc\n" + rows(s, "{at:%H:%M:%S.%f},{x}"),
    "clock and a total": lambda s: rows(s, "{at:%H:%M:%S.%f},{x}") + "Total,4.5\n",
    "true minus signs": lambda s: rows(s, "{t:.6f},{x}").replace("-", "\u2212"),
    "dates": lambda s: rows(s, "{at:%Y-%m-%dT%H:%M:%S.%f}Z,{x}"),
    "American dates": lambda s: rows(s, "{at:%m/%d/%Y %I:%M:%S.%f %p},{x}"),
    "German dates": lambda s: rows(s, "{at:%d.%m.%Y;%H:%M:%S,%f};{x}"),
    "dates and spaces": lambda s: rows(s, "{at:%Y-%m-%d %H:%M:%S.%f} {x}"),
    "pandas index": lambda s: ",time,acc\n" + rows(s, "{n},{t:.6f},{x}"),
    "text column": lambda s: "t,acc,state\n" + rows(s, "{t:.6f},{x},ok"),
    "stated rate": lambda s: "Sample rate: 12,8 kHz\nacc\n" + comma(rows(s, "{x}")),
    "grouped rate": lambda s: "Sampling frequency: 12,800 Hz\n" + rows(s, "{x}"),
    "rate in a cell": lambda s: "fs (Hz),12800\nindex,acc\n" + rows(s, "{n},{x}"),
    "rate in a column": lambda s: "acc,sample_rate\n" + rows(s, "{x},12800"),
    "several statements": lambda s: "# fs=12800, rpm=900\n" + rows(s, "{x}"),
    "LabVIEW": lambda s: "Delta_X\t7.8125E-5\t\nX_Value\tacc\tComment\n" + rows(s, "\t{x}"),
    "stated interval": lambda s: "# dt = 7.8125e-05 s\n" + rows(s, "{x}"),
}
WITHOUT_RATE = {
    "one column": lambda s: rows(s, "{x}"),
    "one column with decimal commas": lambda s: comma(rows(s, "{x}")),
    "index": lambda s: rows(s, "{n},{x}"),
    "numbered header": lambda s: ",0\n" + rows(s, "{n},{x}"),
    "numbered column": lambda s: "0\n" + rows(s, "{x}"),
    "title for a name": lambda s: "Run at full torque\n" + rows(s, "{x}"),
    "milliseconds unsaid": lambda s: rows(s, "{ms:.4f},{x}"),
    "whole seconds": lambda s: rows(s, "{at:%H:%M:%S},{x}"),
    "a rising angle": lambda s: "angle,acc\n" + rows(s, "{t:.7f},{x}"),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 20_000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "signal.csv"


@pytest.mark.parametrize("variant", WITH_RATE)
def test_variants_give_the_same_samples_and_rate(path, signal, variant):
    path.write_text(WITH_RATE[variant](signal), "utf-8")
    recording = open_recording(path)
    assert recording.sample_rate == RATE
    np.testing.assert_array_equal(recording.load().signal, [signal])


@pytest.mark.parametrize("variant", WITHOUT_RATE)
def test_variants_that_need_a_rate_ask_for_it(path, signal, refusal, variant):
    path.write_text(WITHOUT_RATE[variant](signal))
    assert "--sample-rate" in refusal(path)
    np.testing.assert_array_equal(open_recording(path, sample_rate=RATE).load().signal, [signal])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends(path, signal, encoding, newline):
    table = "".join(f"{n * 78.125},{x}\n" for n, x in enumerate(signal))
    path.write_text("Time [\u00b5s],Acc [m/s\u00b2]\n" + table, encoding, newline=newline)
    recording = open_recording(path, channels=["acc"])
    assert recording.sample_rate == RATE
    np.testing.assert_array_equal(recording.load().signal, [signal])


def test_two_columns_of_counts_are_not_taken_for_decimals(path, refusal):
    counts = np.random.default_rng(0).integers(400, 600, (500, 2))
    np.savetxt(path, counts, "%d", ",")
    assert "decimal comma, or two columns" in refusal(path, sample_rate=RATE)
    np.savetxt(path, counts, "%d", ",", header="x,y")
    recording = open_recording(path, channels=["x", "y"], sample_rate=RATE)
    np.testing.assert_array_equal(recording.load().signal, counts.T)


def test_numbered_header_is_no_sample(path, signal):
    path.write_text("0,1\n" + rows(signal, "{x},{x}"))
    recording = open_recording(path, channels=[1], sample_rate=RATE)
    np.testing.assert_array_equal(recording.load().signal, [signal])


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("line", [2, 1500])
@pytest.mark.parametrize("damage", ["0.1,oops", "0.1", "0.1,0.2,0.3", "time,acc"])
def test_a_damaged_row_is_named(path, signal, refusal, damage, line, separator):
    lines = WITH_RATE["plain"](signal).splitlines()
    lines[line] = damage
    path.write_text("\n".join(lines).replace(",", separator))
    assert f"line {line + 1} " in refusal(path, sample_rate=RATE)


@pytest.mark.parametrize("row", [0, 1280])
@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "inf", "1e300"])
def test_a_missing_value_is_located(path, signal, refusal, cell, row):
    values = [*signal[:row], cell, *signal[row + 1 :]]
    path.write_text(WITH_RATE["plain"](values))
    assert f"acc has a missing, NaN or infinite value at sample {row} " in refusal(path)


@pytest.mark.parametrize("row", ["0.0,oops", "about 0.0,0.5", "#DIV/0!,0.5", "0.0,#VALUE!"])
def test_a_damaged_first_row_is_not_taken_for_a_header(path, signal, refusal, row):
    path.write_text(f"time,acc\n{row}\n" + rows(signal, "{t:.6f},{x}"))
    assert "line 2 " in refusal(path)


def test_a_first_row_with_only_its_time_is_not_dropped(path, signal, refusal):
    path.write_text("time,acc\n" + rows(["", *signal], "{at:%H:%M:%S.%f},{x}"))
    assert "at sample 0 " in refusal(path)


@pytest.mark.parametrize("cell", ["1 234,5", "1\u00a0234,5", "1.234,5", "1'234.5", "1,234.5"])
def test_thousands_separators(path, cell):
    path.write_text(
        "n;acc\n" + "".join(f"{n};{'-' * (n % 3 // 2)}{cell}\n" for n in range(30)), "utf-8"
    )
    recording = open_recording(path, channels=["acc"], sample_rate=RATE)
    np.testing.assert_array_equal(recording.load().signal, [[1234.5, 1234.5, -1234.5] * 10])


def test_gaps_in_an_unused_column_do_no_harm(path, signal):
    lines = [f"{x},{'' if n % 7 else 20.5 + n % 3}" for n, x in enumerate(signal)]
    path.write_text("\n".join(["acc,temperature", *lines]))
    np.testing.assert_array_equal(open_recording(path, sample_rate=RATE).load().signal, [signal])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "no rows of numbers"),
        (b"time,acc\n", "no rows of numbers"),
        (b"0.5\n" * 100, "constant"),
        (b"nan\n" * 100, "NaN"),
        (bytes(range(256)) * 8, "binary"),
        (b"0.5,0.25," * 500, "one row per sample"),
        (b"0.5," * 100_000, "one row per sample"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_useless_text(path, refusal, content, cause):
    path.write_bytes(content)
    assert cause in refusal(path, sample_rate=RATE)


def test_zipped_text(tmp_path, signal, refusal):
    path = tmp_path / "signal.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run/signal.txt", WITH_RATE["plain"](signal))
        archive.writestr("__MACOSX/run/._signal.txt", "x")
        archive.writestr("README.txt", "x")
    np.testing.assert_array_equal(open_recording(path).load().signal, [signal])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("second.csv", "1\n2\n")
    assert "holds 2 text files" in refusal(path)
