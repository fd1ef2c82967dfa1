import errno
import json
import shutil
from pathlib import Path

import pytest

import jaxgear
from jaxgear import InputError, JaxgearError
from tests.rig import RATE, tone

pytest_plugins = ["tests.rig"]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_moved_run_answers_alike_without_its_training_files(model, tmp_path):
    shutil.rmtree("data")
    assert str(tmp_path) not in Path("run/run.json").read_text()
    loaded = jaxgear.load(Path("run").rename("moved"))
    before, after = (m.diagnose(tone(800), sample_rate=RATE).as_dict() for m in (model, loaded))
    assert before == after
    assert loaded.summary() == model.summary()


def test_only_a_run_is_replaced_and_only_on_request(model, manifest):
    other = jaxgear.fit(manifest, "fast")
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds a run"):
        other.save("run")
    with pytest.raises(InputError, match="holds other files"):
        other.save("data", overwrite=True)
    with pytest.raises(InputError, match="is a file"):
        other.save(manifest, overwrite=True)
    other.save("run", overwrite=True)
    assert jaxgear.load("run").sources == ("fast",)
    assert len(contents("run")) == 3 and contents("run")["notes.txt"] == b"mine"


@pytest.mark.parametrize("write", ["write_text", "write_bytes"])
def test_a_full_disk_leaves_the_former_run_or_nothing(model, manifest, monkeypatch, write):
    other, before = jaxgear.fit(manifest, "fast"), contents("run")

    def fail(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, write, fail)
    for folder in ("run", "new"):
        with pytest.raises(JaxgearError, match=f"{folder}: cannot write .No space left"):
            other.save(folder, overwrite=True)
    assert contents("run") == before
    assert sorted(path.name for path in Path().iterdir()) == ["data", "run"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer than this jaxgear reads"),
        ({"version": "1"}, "damaged"),
        ({"format": "other"}, "not written by jaxgear"),
        ({"classifier": {}}, "damaged .'length' is missing"),
        ({"method": "future"}, "run: Unknown method"),
        ({"arrays": "absent.npz"}, "damaged"),
        ({"classes": ["chipped", "healthy"]}, "damaged"),
    ],
)
def test_a_newer_or_damaged_index_is_refused(model, change, message):
    index = Path("run/run.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | change))
    with pytest.raises(InputError, match=message):
        jaxgear.load("run")


@pytest.mark.parametrize("pattern", ["*.json", "*.npz"])
def test_a_truncated_file_is_refused(model, pattern):
    (path,) = Path("run").glob(pattern)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        jaxgear.load("run")
