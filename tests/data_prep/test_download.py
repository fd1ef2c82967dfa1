import hashlib
import http.server
import io
import threading

import numpy as np
import pytest
from scipy.io import savemat

from data_prep import download
from data_prep.__main__ import main
from jaxgear.data.datasets import Variant, load_task
from jaxgear.data.datasets.files import published_files


def mat_file(*numbers):
    random, buffer = np.random.default_rng(numbers), io.BytesIO()
    names = [f"X{number:03}_{sensor}_time" for number in numbers for sensor in ("DE", "FE")]
    savemat(buffer, {name: random.normal(size=(2000, 1)) for name in names})
    return buffer.getvalue()


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        self.send_response(200)
        if name in self.server.lengths:
            self.send_header("Content-Length", self.server.lengths[name])
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server of small CWRU files, with a checksum table to match."""
    server = http.server.HTTPServer(("127.0.0.1", 0), Mirror)
    rows = [dict(row) for row in published_files("cwru")]
    server.files = {row["path"]: mat_file(int(row["path"][:-4])) for row in rows}
    server.files["99.mat"] = mat_file(98, 99)
    server.lengths = {name: len(content) for name, content in server.files.items()}
    server.requests = []
    for row in rows:
        if row["sha256"]:
            content = server.files[row["path"]]
            row.update(bytes=str(len(content)), sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(download, "published_files", lambda dataset: rows)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    yield server
    server.shutdown()
    thread.join()
    server.server_close()


def run(mirror, folder, task="2_to_0"):
    url = f"http://127.0.0.1:{mirror.server_port}/"
    return main(["cwru", "--task", task, "--out", str(folder), "--url", url])


def test_a_task_gets_only_its_files_and_then_loads(mirror, tmp_path, capsys):
    assert run(mirror, tmp_path) == 0
    wanted = sorted(row["path"] for row in published_files("cwru") if row["load_hp"] in "02")
    assert sorted(mirror.requests) == sorted(path.name for path in tmp_path.iterdir()) == wanted
    assert len(load_task("cwru", "2_to_0", tmp_path).classes) == 10
    assert "20/20" in capsys.readouterr().out


def test_a_second_run_fetches_only_what_is_damaged(mirror, tmp_path):
    run(mirror, tmp_path)
    mirror.requests.clear()
    (tmp_path / "99.mat").write_bytes(mirror.files["99.mat"][:-100])
    (tmp_path / "105.mat").write_bytes(mirror.files["105.mat"][:-1] + b"\1")
    assert run(mirror, tmp_path) == 0
    assert mirror.requests == ["99.mat", "105.mat"]
    assert all(path.read_bytes() == mirror.files[path.name] for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "served", "declares_length", "cause"),
    [
        ("105.mat", lambda whole: whole[:9000], True, "could not be downloaded"),
        ("105.mat", lambda whole: whole[:9000], False, "checksum"),
        ("105.mat", lambda whole: whole[::-1], True, "checksum"),
        ("99.mat", lambda whole: whole[:-8], True, "could not be downloaded"),
        ("99.mat", lambda whole: whole[:-8], False, "cut short"),
        ("99.mat", lambda whole: whole[: len(mat_file(98))], False, "cut short"),
        ("99.mat", lambda whole: b"<html>Down for maintenance</html>", False, "cut short"),
        ("99.mat", None, False, "404"),
    ],
)
def test_a_bad_download_is_never_kept(
    mirror, tmp_path, capsys, name, served, declares_length, cause
):
    whole = mirror.files.pop(name)
    if served:
        mirror.files[name] = served(whole)
    if not declares_length:
        del mirror.lengths[name]
    assert run(mirror, tmp_path) == 1
    (message,) = capsys.readouterr().err.strip().splitlines()
    assert name in message and cause in message
    assert all(path.read_bytes() == mirror.files[path.name] for path in tmp_path.iterdir())
    assert not (tmp_path / name).exists()


def test_an_unknown_task_fetches_nothing(mirror, tmp_path, capsys):
    assert run(mirror, tmp_path, "A_to_B") == 1
    assert not mirror.requests and "3_to_0" in capsys.readouterr().err


def test_a_wt_task_lists_its_installations_with_checksums():
    files = download.files_for("wt", "A_to_A", Variant(target_installation=2))
    assert [file.path for file in files[:2]] == ["healthy/1/N1_20.MAT", "healthy/2/N2_20.MAT"]
    assert len(files) == 10 and all(len(f.sha256) == 64 and f.size > 4e8 for f in files)
    assert len(download.files_for("wt", "A_to_A", Variant())) == 5


def test_real_files_match_the_shipped_checksums(real_data):
    folder, publisher = real_data / "cwru", download.PUBLISHERS["cwru"]
    files = download.files_for("cwru", "0_to_0", Variant())
    assert all(download.is_whole(publisher, file, folder / file.path) for file in files)
    assert download.is_whole(publisher, files[0]._replace(sha256=None), folder / files[0].path)
