import pytest

from jaxgear.data.quantities import HERTZ, USUAL_RATES, clock_seconds, parse_quantity


@pytest.mark.parametrize(
    "text",
    [
        "51200",
        "51,200",
        "51.200",
        "51 200",
        "51'200",
        "51,200.0",
        "51.200,00",
        "5.12E+04",
        "51,2 kHz",
        "51.200 kHz",
    ],
)
def test_spellings_of_a_rate(text):
    assert parse_quantity(text, HERTZ, USUAL_RATES) == 51200


@pytest.mark.parametrize(
    ("text", "cause"),
    [("256,000", "could mean 256000 or 256"), ("fast", "not a number"), ("5 g", "unit")],
)
def test_unreadable_rates(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_quantity(text, HERTZ, USUAL_RATES)


@pytest.mark.parametrize("text", ["9:02:03.5", "1 May 2024 21:02:03,500 +02:00", "02:03.5"])
def test_clock_times(text):
    assert clock_seconds(text) == 123.5
