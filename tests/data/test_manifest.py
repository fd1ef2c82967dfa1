import numpy as np
import openpyxl
import pytest

from jaxgear.data.manifest import Entry, read_manifest
from jaxgear.errors import InputError

CLEAN = """path,condition,label,sample_rate,rpm,channels,tacho,pulses_per_rev
data/a.csv,30,H\u00e9althy,51200,1797.5,0 1,2,10
data/b.csv,30,007,51200,,DE,,
data/c.csv,45hz,,,,,,
"""
VARIANTS = {
    "clean": CLEAN,
    "German": "sep=;\n" + CLEAN.replace(",", ";").replace("7.5", "7,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "titles": "Recordings, May,,\n,,\nFile,pump 3\n" + CLEAN,
    "footer": CLEAN + "Total,,,102400,1797.5,,,\nChecked in May\n",
    "blank rows": CLEAN.replace("\n", "\r\n,,,\r\n\r\n"),
    "Windows paths": CLEAN.replace("data/", "Data\\"),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "headings": CLEAN.replace(
        "path,condition,label,sample_rate", "File Name,CONDITION,Label,Sample rate (Hz)"
    ),
    "units": CLEAN.replace("51200", "51.2 kHz"),
    "thousands": CLEAN.replace("51200", '"51,200"').replace("1797.5", '"1,797.5"'),
    "pandas": CLEAN.replace(",2,10", ",2.0,10.0").replace("45hz,,", "45hz,NaN,NaN"),
}


@pytest.fixture
def expected(tmp_path):
    (tmp_path / "data").mkdir()
    a, b, c = paths = [tmp_path / "data" / f"{name}.csv" for name in "abc"]
    for path in paths:
        path.touch()
    return [
        Entry(a, "30", "H\u00e9althy", 51200, 1797.5, ("0", "1"), "2", 10),
        Entry(b, "30", "007", 51200, None, ("DE",)),
        Entry(c, "45hz"),
    ]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", **defaults):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "list.csv", **defaults)

    return write_and_read


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_agree(read, expected, variant):
    assert read(VARIANTS[variant]) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_agree(read, expected, encoding):
    assert read(CLEAN, encoding) == expected


def test_workbook(tmp_path, expected):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on another sheet"])
    sheet = workbook.create_sheet()
    sheet.append(["Pump 3"])
    sheet.append(CLEAN.splitlines()[0].upper().split(","))
    sheet.append(["data\\a.csv", 30.0, "H\u00e9althy", 51200, 1797.5, "0 1", 2, 10])
    sheet.append(["data/b.csv", None, "007", "51200", None, "DE"])
    sheet.append([])
    sheet.append(["data/c.csv ", "45hz"])
    sheet.merge_cells("B3:B4")
    workbook.save(tmp_path / "list.xlsx")
    assert read_manifest(tmp_path / "list.xlsx") == expected


def test_names_that_differ_only_in_spelling_are_one(read):
    entries = read(
        "path,condition,label\na,30,worn\nb,30.0,Worn\nc,30,Worn\nd,1.10,1.1\ne,1.1,None"
    )
    assert [entry.label for entry in entries] == ["Worn", "Worn", "Worn", "1.1", "None"]
    assert [entry.condition for entry in entries] == ["30", "30", "30", "1.10", "1.1"]


def test_defaults_fill_only_what_is_empty(read):
    entries = read(CLEAN, sample_rate=1000, channels=["x"], rpm=None)
    assert [entry.sample_rate for entry in entries] == [51200, 51200, 1000]
    assert [entry.channels for entry in entries] == [("0", "1"), ("DE",), ("x",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no path column"),
        ("a.csv,30,worn", "no path column"),
        ("path,label\n", "lists no recordings"),
        ("path,label\n,worn", "row 2 has no path"),
        ("path,lable\na,worn", "name it label"),
        ("path,label,Label\na,b,c", "both give the label"),
        ("path,rpm\na,1797,5", "row 2 has more cells"),
        ("path;rpm\na;1.797", "row 2, rpm '1.797' could mean 1797 or 1.797"),
        ("path,sample_rate\n\na,fast", "row 3, sample_rate 'fast' is not a number"),
        ("path,rpm\na,-5", "not a positive number"),
    ],
)
def test_bad_tables(read, text, cause):
    with pytest.raises(InputError, match=f"list.csv: .*{cause}"):
        read(text)


def test_unreadable_manifests(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_manifest(tmp_path / "list.xlsx")
    with pytest.raises(InputError, match="lists no recordings"):
        read_manifest(tmp_path)
    (tmp_path / "list.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="damaged"):
        read_manifest(tmp_path / "list.xlsx")


def test_folder_tree(tmp_path):
    kept = ["30hz/worn/a.npy", "30hz/worn/day 2/b.WAV", "45hz/c.mat", "45hz/unlabelled/d.csv"]
    clutter = ["list.csv", "30hz/README.txt", "30hz/worn/._a.npy", "45hz/photo.jpg"]
    for name in kept + clutter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "45hz/again").symlink_to(tmp_path)
    names = [("30hz", "worn"), ("30hz", "worn"), ("45hz", None), ("45hz", None)]
    expected = [Entry(tmp_path / path, *name) for path, name in zip(kept, names, strict=True)]
    assert read_manifest(tmp_path) == expected


def test_an_entry_opens_its_recording(tmp_path, read):
    signal = np.random.default_rng(0).normal(size=(2, 100)).astype(np.float32)
    np.save(tmp_path / "a.npy", signal)
    good, absent = read("path,label,channels\na.npy,worn,1\nb.npy,,", sample_rate=1000, rpm=900)
    recording = good.open()
    assert (recording.label, recording.sample_rate, recording.rpm) == ("worn", 1000, 900)
    np.testing.assert_array_equal(recording.load().signal, signal[1:])
    with pytest.raises(InputError, match=r"b\.npy: there is no such file"):
        absent.open()
