import dataclasses
import sys

import numpy as np
import pytest

from jaxgear.data.datasets import Variant, load_task
from jaxgear.data.splits import Protocol, draw_windows
from jaxgear.errors import InputError

pytest.importorskip("array_record")
tfds = pytest.importorskip("tensorflow_datasets")
builders = pytest.importorskip("data_prep.tfds")

LOCAL_ONLY = tfds.download.DownloadConfig(try_download_gcs=False)


def assert_same(built, loaded):
    parts = {"source": (), "target": (), "test": ()}
    assert dataclasses.replace(built, **parts) == dataclasses.replace(loaded, **parts)
    for ours, theirs in zip(built.source + built.test, loaded.source + loaded.test, strict=True):
        assert dataclasses.replace(ours, name=theirs.name) == theirs
    np.testing.assert_equal(built.test[-1].load(), loaded.test[-1].load())
    assert len({draw_windows(task, Protocol(), 0).fingerprint() for task in (built, loaded)}) == 1


def test_a_simulated_task_survives_building_and_reopening(tmp_path):
    config = builders.task_config("V1_to_V2", simulated_seconds=13.0)
    builder = builders.Simulator(config=config, data_dir=tmp_path)
    builder.download_and_prepare(download_config=LOCAL_ONLY)
    assert builder.info.splits["source"].shard_lengths == [2] * 4
    example = builder.as_data_source("test")[7]
    assert (example["label"], example["rpm"] > 390, example["signal"].shape[0]) == (3, True, 1)
    loaded = load_task("plx120", "V1_to_V2", None, Variant(simulated_seconds=13.0))
    assert_same(builders.to_task(builders.Simulator(config=config, data_dir=tmp_path)), loaded)
    assert_same(builders.to_task(tfds.builder_from_directory(builder.data_dir)), loaded)
    assert "tensorflow" not in sys.modules


@pytest.mark.parametrize(
    ("name", "task"), [("cwru", "3_to_0"), ("hit_sm", "600_to_900"), ("phm2009", "30_to_45")]
)
def test_real_data_sets_build_by_name(real_data, tmp_path, name, task):
    builder = tfds.builder(f"jaxgear_{name}/{task}", root=real_data / name, data_dir=tmp_path)
    builder.download_and_prepare(download_config=LOCAL_ONLY)
    assert_same(builders.to_task(builder), load_task(name, task, real_data / name))


def test_wt_without_its_folder_is_not_simulated(tmp_path):
    builder = builders.Wt(data_dir=tmp_path)
    with pytest.raises(InputError, match="needs its folder"):
        builder.download_and_prepare(download_config=LOCAL_ONLY)
    with pytest.raises(InputError, match="not built"):
        builders.to_task(builder)
