"""Text that stands for something else: a number, a date, or other text in another spelling."""

import datetime as dt
import re
import unicodedata

from urwald._warnings import warn

_TRUTHS = {"true": True, "false": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?")
_NUMBER = re.compile(
    r"(?!(?!\d+(\.\d{3})+$)\d{1,3}(\.\d{1,3}){3}$)"  # Not 10.0.0.1, but 1.000.000.000.
    r"\s*\(?[-+\u2212]?[$€£]?\s?[-+\u2212]?\d[\d.,'\s\u2019]*+([eE][-+]?\d+)?\s?[%$€£-]?\)?\s*"
)
_AMOUNT = re.compile(r"0|[1-9][0-9]*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""\s*( YEAR [-/.] \d\d? [-/.] \d\d? | \d\d? [-/.] \d\d? [-/.] YEAR | \d\d?/\d\d?/\d\d
           | \d\d?\.? [-\ ] {_MONTH} [-\ ] (YEAR|\d\d) | {_MONTH} \ \d\d?,? \ YEAR
           ) ([\ T].*)?""".replace("YEAR", r"(19|20)\d\d"),
    re.IGNORECASE | re.VERBOSE,
)
_GAPS = {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
_ADVICE = "If they are categories, name it in categorical_features or give it a categorical dtype"
_FEW_VALUES = 5  # Fewer distinct values lose little by having no order.
_FEW_CODES = 32  # Up to here each level is learned by itself, however small it is.


def number_in(text: str) -> int | float | None:
    """The number or truth value that Python would read."""
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return _TRUTHS.get(text.lower())


def datetime_in(text: str) -> dt.datetime | None:
    """The date or time in ISO 8601, which is the one way to write it that needs no guess."""
    try:
        return dt.datetime.fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None


def plain_spelling(text: str) -> str:
    """The same for texts that look alike but for their white space and their Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def check_is_text(name: str, levels: list[str]) -> None:
    """Catch what a reader left as text and would go wrong unnoticed as categories."""
    gaps = [level for level in levels if level.strip().lower() in _GAPS]
    values = [level for level in levels if level.strip().lower() not in _GAPS]
    if len(values) >= _FEW_VALUES:
        _refuse_dates_and_numbers(values, gaps)
    if len(values) > _FEW_CODES and _are_amounts(values):
        warn(
            f"Column {name!r} holds whole numbers as text, such as {values[0]!r}, which are taken "
            f"as levels without an order. If they are amounts, convert it to numbers. {_ADVICE}."
        )
    seen: dict[str, str] = {}
    for value in values:
        if (twin := seen.setdefault(plain_spelling(value), value)) is not value:
            warn(
                f"Column {name!r} has both {twin!a} and {value!a}, which are taken as different "
                "levels. If they are one, strip the spaces or normalise the Unicode.",
            )
            return


def _are_amounts(values: list[str]) -> bool:
    """Codes, such as postcodes, have one length or leading zeros; amounts have neither."""
    return all(map(_AMOUNT.fullmatch, values)) and len(set(map(len, values))) > 1


def _refuse_dates_and_numbers(values: list[str], gaps: list[str]) -> None:
    sample = values[:: len(values) // 100 + 1]

    def are_mostly(pattern: re.Pattern[str]) -> bool:
        return sum(map(bool, map(pattern.fullmatch, sample))) >= 0.8 * len(sample)

    if are_mostly(_DATE):
        odd = next(value for value in gaps + values if not datetime_in(value))
        raise ValueError(
            f"it holds dates as text, and {odd!r} is not in ISO 8601; parse it. {_ADVICE}"
        )
    if are_mostly(_NUMBER):
        numbers = list(filter(_NUMBER.fullmatch, values))
        # Digits alone are often codes, such as postcodes.
        if gaps or not all(map(str.isdigit, numbers)):
            odd = [*gaps, *(v for v in values if number_in(v) is None), *numbers][0]
            raise ValueError(
                f"it holds numbers as text, such as {odd!r}; convert it to numbers. {_ADVICE}"
            )
