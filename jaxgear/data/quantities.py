"""Names, units and numbers as people write them in headers and spreadsheets."""

import re
import unicodedata

Units = dict[str, float]

HERTZ: Units = {"hz": 1, "khz": 1e3, "mhz": 1e6, "ss": 1, "kss": 1e3, "sps": 1, "ksps": 1e3}
HERTZ |= {"sas": 1, "ksas": 1e3, "sampless": 1, "samplessec": 1, "1s": 1}
RPM: Units = {"rpm": 1, "rmin": 1, "revmin": 1, "1min": 1, "umin": 1, "min1": 1}
RPM |= {"hz": 60, "rps": 60, "revs": 60}
SECONDS: Units = {
    spelling: seconds
    for seconds, spellings in {
        60.0: "min minutes",
        1.0: "s sec secs second seconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1e-6: "us usec micros microsecond microseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
    }.items()
    for spelling in spellings.split()
}

# A time column in milliseconds, read as seconds, gives a rate below this range.
USUAL_RATES = (200.0, 2e6)
USUAL_RPM = (0.0, 1e5)

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "-", "?"})
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")

_QUANTITY = re.compile(r"([-+]?[\d.,]*\d\.?(?:e[-+]?\d+)?)\s*(.*)", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*")
_CLOCK = re.compile(r"(?<![\d:])(?:\d+:(\d\d):(\d\d)(?:[.,:](\d+))?|(\d\d?):(\d\d)[.,](\d+))")


def words(name: str) -> tuple[str, ...]:
    """The words of a name, whatever its letter case and punctuation."""
    # U+FFFD stands where a Windows code page had a micro sign.
    name = re.sub("[\u03bc\ufffd](?=s)", "u", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W\d_]+|\d+", name.casefold()))


def squeezed(name: str) -> str:
    """A name as one word, so that ``Sample rate`` equals ``sampleRate``."""
    return "".join(words(name))


def split_unit(heading: str) -> tuple[str, str]:
    """Split ``Time (ms)`` into its name and its unit."""
    match = _BRACKETED.fullmatch(heading)
    return (match[1], match[2]) if match and match[1] else (heading, "")


def plain_digits(text: str) -> str:
    """Undo a number's typography: wide digits, a true minus sign, spaces between thousands."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return re.sub(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))", "", text)


def parse_quantity(text: str, units: Units, usual: tuple[float, float], unit: str = "") -> float:
    """Read ``25,6 kHz`` or ``51,200``, raising a ValueError that says what is wrong with it.

    Where a mark could be decimal or group thousands, only one reading may lie in ``usual``.
    """
    match = _QUANTITY.fullmatch(plain_digits(text).strip())
    if not match:
        raise ValueError("is not a number")
    digits, unit = match[1], squeezed(match[2] or unit)
    if unit and unit not in units:
        raise ValueError("has a unit that is not known")
    scale = units.get(unit, 1.0)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        whole = float(re.sub("[.,]", "", digits))
        readings = [v for v in (whole, whole / 1000) if usual[0] < v * scale <= usual[1]]
        if len(readings) != 1:
            raise ValueError(f"could mean {whole:g} or {whole / 1000:g}")
        return readings[0] * scale
    if grouped := re.fullmatch(r"(\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?", digits):
        digits = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    try:
        return float(digits.replace(",", ".")) * scale
    except ValueError:
        raise ValueError("is not a number") from None


def clock_seconds(text: str) -> float | None:
    """Seconds past the hour of a clock time, with or without a date.

    Only steps between rows matter, so the date's spelling and the time zone do not.
    """
    match = _CLOCK.search(text)
    if not match:
        return None
    minutes, seconds, fraction = match.groups()[:3] if match[1] else match.groups()[3:]
    return int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")
