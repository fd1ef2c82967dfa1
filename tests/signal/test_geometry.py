import pytest

from jaxgear.errors import InputError
from jaxgear.signal import Bearing, GearPair, Planetary, read_geometry


def test_second_stage_of_the_phm_gearbox():
    expected = {"driver shaft": 1 / 3, "driven shaft": 1 / 5, "mesh": 8}
    assert GearPair(24, 40, shaft_order=16 / 48).orders() == pytest.approx(expected)


def test_the_wt_planetary_stage():
    orders = Planetary(28, 36, 100, 4).orders()
    assert [orders[name] for name in ("carrier", "mesh", "sun fault")] == [7 / 32, 175 / 8, 25 / 8]


def test_the_cwru_drive_end_bearing():
    expected = {
        "cage": 0.3983,
        "outer race": 3.5848,
        "inner race": 5.4152,
        "rolling element": 4.7135,
    }
    assert Bearing(9, 0.3126, 1.537).orders() == pytest.approx(expected, abs=5e-4)


PAIR = "[[gear_pair]]\ndriver_teeth = 16\ndriven_teeth = 48\n"


def test_parts_are_named_or_numbered(tmp_path):
    (path := tmp_path / "machine.toml").write_text(PAIR + "name = 'input'\n" + PAIR)
    orders = read_geometry(path)
    assert orders["input mesh"] == orders["gear pair 2 mesh"] == 16


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[gear_pair]", "TOML"),
        ("[[belt]]", "these tables"),
        ("[[gear_pair]]\ndriver_teeth = 16", "driven_teeth"),
        (PAIR + "shaft_order = -1", "positive"),
        (2 * (PAIR + "name = 'a'\n"), "two parts"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    (path := tmp_path / "machine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_geometry(path)
