import subprocess
import sys
import warnings
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import soundfile

from jaxgear.data.fingerprints import fingerprint
from jaxgear.data.readers import contents, list_columns, open_recording
from jaxgear.data.recording import Recording

RATE = 25600


def times(signal):
    return np.arange(len(signal)) / RATE


def write_mat73(path, signal):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/acc"] = signal[None]
        file["run/Fs"] = [[float(RATE)]]
        file["run/note"] = np.frombuffer(b"a long note, stored as numbers. " * 4, np.uint8)
        file["run/note"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_hdf5(path, signal):
    with h5py.File(path, "w") as file:
        file.create_dataset("rig/acc", data=signal, compression="gzip").attrs["sample_rate"] = RATE


def write_records(path, signal):
    with h5py.File(path, "w") as file:
        file["table"] = np.rec.fromarrays([times(signal), signal], names="time,acc")


def write_tdms(path, signal):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        for part in np.array_split(signal, 7):
            channel = nptdms.ChannelObject("rig", "acc", part, {"wf_increment": 1 / RATE})
            writer.write_segment([channel])


def write_uff(path, signal, binary=0):
    pyuff = pytest.importorskip("pyuff")
    nodes = {"rsp_node": 1, "rsp_dir": 3, "ref_node": 1, "ref_dir": 3}
    common = {"type": 58, "binary": binary, "abscissa_spacing": 1, "x": times(signal), **nodes}
    for kind, name in ((1, "acc"), (4, "response function")):
        data_set = {"func_type": kind, "id1": name, "data": signal, **common}
        data_set |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12}
        with warnings.catch_warnings(action="ignore"):  # Its writer leaves the file open.
            pyuff.UFF(str(path)).write_sets(data_set | {"orddenom_spec_data_type": 0}, "add")


def write_parquet(path, signal):
    clock = np.datetime64("2024-05-01T09:59:59.95") + (times(signal) * 1e6).astype("m8[us]")
    table = pa.table({"at": clock, "acc": signal, "state": ["ok"] * len(signal)})
    pq.write_table(table, path, row_group_size=700)


WRITERS = {
    "column.mat": lambda p, s: scipy.io.savemat(p, {"acc": s[:, None], "fs": RATE}),
    "row.MAT": lambda p, s: scipy.io.savemat(p, {"x": s, "dt": 1 / RATE}, do_compression=True),
    "matrix.mat": lambda p, s: scipy.io.savemat(p, {"Data": np.c_[times(s), s]}),
    "struct.mat": lambda p, s: scipy.io.savemat(p, {"a": {"b": {"x": s}, "SampleRate": RATE}}),
    "v73.mat": write_mat73,
    "tall.npy": lambda p, s: np.save(p, np.c_[times(s), s]),
    "wide.npy": lambda p, s: np.save(p, np.stack([times(s), s]).astype(">f4")),
    "records.npy": lambda p, s: np.save(p, np.rec.fromarrays([times(s), s], names="t,acc")),
    "named.npz": lambda p, s: np.savez_compressed(p, x=s, fs=RATE, notes={"by": "rig"}),
    "pcm.wav": lambda p, s: soundfile.write(p, s, RATE, "PCM_24"),
    "float.wav": lambda p, s: soundfile.write(p, s, RATE, "FLOAT"),
    "chunked.h5": write_hdf5,
    "records.hdf5": write_records,
    "segments.tdms": write_tdms,
    "text.uff": write_uff,
    "binary.unv": lambda p, s: write_uff(p, s, binary=1),
    "table.parquet": write_parquet,
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path, signal):
    path = tmp_path / request.param
    WRITERS[request.param](path, signal)
    return path


def test_every_format_gives_the_same_recording(saved, signal, monkeypatch):
    monkeypatch.setattr(contents, "BLOCK_SAMPLES", 512)
    recording = open_recording(saved)
    assert recording.sample_rate == RATE
    np.testing.assert_array_equal(recording.load().signal, [signal])
    assert fingerprint(recording) == fingerprint(Recording.from_array(signal, RATE))


def test_a_file_cut_short_is_refused(saved, refusal):
    saved.write_bytes(saved.read_bytes()[: saved.stat().st_size * 3 // 8])
    assert " again" in refusal(saved)


def test_noise_under_a_known_suffix_is_refused(saved, refusal):
    saved.write_bytes(np.random.default_rng(0).bytes(5000))
    assert " again" in refusal(saved)


def test_paths_that_are_no_recording(tmp_path, refusal):
    assert "no such file" in refusal(tmp_path / "absent.wav")
    assert "folder" in refusal(tmp_path)
    (tmp_path / "notes.docx").write_text("x")
    assert ".parquet" in refusal(tmp_path / "notes.docx")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(0), "no samples"),
        (np.zeros((300, 300)), "256 channels"),
        (np.ones(100, complex), "real numbers"),
        (np.array([{}, {}]), "pickled"),
    ],
)
def test_arrays_that_are_no_signal(tmp_path, refusal, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy", sample_rate=RATE)


def test_a_missing_extra_is_named(tmp_path, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    monkeypatch.delitem(sys.modules, "jaxgear.data.readers.tdms", raising=False)
    (tmp_path / "a.tdms").write_text("x")
    assert "pip install '.[formats]'" in refusal(tmp_path / "a.tdms")


def test_files_that_unpack_out_of_proportion_are_refused(tmp_path, refusal, monkeypatch):
    monkeypatch.setattr(contents, "_RATIO_APPLIES_FROM_BYTES", 1 << 20)
    zeros = np.zeros(1 << 20)
    np.savez_compressed(tmp_path / "a.npz", x=zeros)
    scipy.io.savemat(tmp_path / "a.mat", {"s": {"x": zeros}}, do_compression=True)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "0\n" * (1 << 22))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (1 << 32,), "f4", chunks=True)
    for path in tmp_path.iterdir():
        assert "past the limit of 250 times" in refusal(path)


def test_hdf5_cannot_pull_in_another_file(tmp_path, signal):
    signal.tofile(tmp_path / "other.bin")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["own"] = signal
        file.create_dataset("outside", signal.shape, "f8", external=str(tmp_path / "other.bin"))
    assert list_columns(tmp_path / "a.h5") == ["own"]


def test_a_recording_survives_a_change_of_directory(tmp_path, signal, monkeypatch):
    np.save(tmp_path / "a.npy", signal)
    monkeypatch.chdir(tmp_path)
    recording = open_recording("a.npy", sample_rate=RATE)
    monkeypatch.chdir(tmp_path.parent)
    np.testing.assert_array_equal(recording.load().signal, [signal])


def test_text_is_read_without_heavy_imports(tmp_path, signal):
    np.savetxt(tmp_path / "a.txt", signal)
    program = (
        "import sys; from jaxgear.data.manifest import read_manifest;"
        "read_manifest(sys.argv[1], sample_rate=1000)[0].open().load();"
        "print(*{'jax', 'pandas', 'scipy', 'h5py', 'pyarrow'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", program, tmp_path]).strip()
