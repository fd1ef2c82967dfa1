import json
from pathlib import Path

pytest_plugins = ["tests.rig"]


def test_json_holds_the_rates_and_the_training_overlap(model, manifest, command):
    status, out, err = command(
        "evaluate", "run", "--manifest", manifest, "--only", "fast", "--json"
    )
    result = json.loads(out)
    assert (status, result["accuracy"], result["recording_macro_f1"]) == (0, 1, 1)
    assert result["confusion_matrix"] == [[16, 0, 0], [0, 16, 0], [0, 0, 16]]
    assert len(result["seen_in_training"]) == 3 and "also used in training" in err


def test_a_bad_file_is_left_out_and_sets_the_status(model, manifest, command):
    Path("data/slow_worn.npy").unlink()
    status, out, err = command("evaluate", "run", "--manifest", manifest)
    assert status == 1 and "slow_worn.npy" in err
    assert "Per recording (5)" in out and "100.0%" in out
