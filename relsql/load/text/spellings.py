"""The ways that text spells a truth value, a number, a date or a missing value, each with its SQL."""

import re
from dataclasses import dataclass

from relsql.sql.text import literal

# These mean "missing" in any column. The doubtful ones could be a real category or name.
MISSING: tuple[str, ...] = (
    "N/A",
    "n/a",
    "#N/A",
    "#NA",
    "<NA>",
    "NULL",
    "null",
    "(null)",
    "NaN",
    "nan",
    "NaT",
    "\\N",
)
MISSING += ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
DOUBTFUL = ("NA", "na", "N.A.", "n.a.", "None", "none", "Null", "-", "--", "\u2013", "\u2014", "?", ".")
MARKERS = (*MISSING, *DOUBTFUL)


@dataclass(frozen=True)
class Spelling:
    """Text that matches `pattern` has the `value`, SQL in which {} stands for the text.

    Two spellings of one `rivalry` may read the same text differently; `side` is the option that picks one.
    """

    type: str
    pattern: str
    value: str
    rivalry: str | None = None
    side: str | None = None
    # It is the way that DuckDB itself writes the value, which is a quicker test than the pattern.
    canonical: bool = False

    def read(self, sql: str) -> str:
        return self.value.replace("{}", sql)

    def fits(self, sql: str) -> str:
        if self.canonical:
            return f"({self.read(sql)}::VARCHAR IS NOT DISTINCT FROM {sql})"
        return f"(regexp_full_match({sql}, {literal(self.pattern)}) AND {self.read(sql)} IS NOT NULL)"

    def matches(self, text: str) -> bool:
        """A quick test that rules spellings out; `fits` has the last word."""
        return re.fullmatch(self.pattern, text, re.DOTALL) is not None


# A leading zero marks a code, and more digits than a BIGINT or a DOUBLE holds would be lost: both stay text.
_WHOLE = r"(0|[1-9]\d{0,18})"
_EXACT = r"(0|[1-9]\d{0,14})"
_SIGN = "[-+\u2212]?"
_SPACES = " '\u00a0\u202f\u2019"
_EXPONENT = r"([eE][-+]?\d{1,3})?"


def _number(decimal: str, sql_type: str) -> Spelling:
    """Numbers with this decimal mark, whose thousands may be set apart by the other mark or by spaces."""
    group = "," if decimal == "." else "."
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if group == "," else ""
    ungrouped = _WHOLE if sql_type == "BIGINT" else _EXACT
    whole = rf"({ungrouped}|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}}){{1,5}}{lakhs})"
    digits = whole if sql_type == "BIGINT" else rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"
    plain = f"translate({{}}, {literal(chr(0x2212) + decimal + group + _SPACES)}, '-.')"
    return Spelling(
        "integer" if sql_type == "BIGINT" else "number",
        _SIGN + digits,
        f"TRY_CAST({plain} AS {sql_type})",
        "decimal",
        decimal,
    )


_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_CLOCK = r"(,? \d{1,2}:\d\d(:\d\d(\.\d+)?)?( [AaPp][Mm])?)?"
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_MONTH = r"[A-Za-z]{3,9}\.?"
_NAMED = rf"\d\d?[- ]{_MONTH},?[- ]\d{{4}}|{_MONTH} \d\d?,? \d{{4}}"
_PLAIN_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def _date(
    pattern: str, days: tuple[str, ...], rivalry: str | None = None, side: str | None = None
) -> Spelling:
    formats = ", ".join(literal(day + clock) for day in days for clock in _CLOCKS)
    # Whatever parts the day, month and year becomes one space; the point of a fraction of a second stays.
    spaced = r"regexp_replace({}, '^(\w+)[-/., ]+(\w+)[-/., ]+(\w+),?', '\1 \2 \3')"
    return Spelling("date", f"({pattern}){_CLOCK}", f"try_strptime({spaced}, [{formats}])", rivalry, side)


def stated_date(date_format: str) -> Spelling:
    """Dates in a user's strptime format."""
    # strptime would take 95 for the year 95, and the number 1995 for a date in %Y%m%d.
    pattern = r".*\d{4}.*" if "%Y" in date_format else ".*"
    pattern = r"\d{8}" if date_format in ("%Y%m%d", "%d%m%Y", "%m%d%Y") else pattern
    return Spelling("date", pattern, f"try_strptime({{}}, {literal(date_format)})")


_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}"
# Neither the century nor the order of the parts can be known, so this one is only ever refused.
SHORT_YEAR = _date(
    rf"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d|\d\d?[- ]{_MONTH}[- ]\d\d",
    ("%d %m %y", "%m %d %y", "%y %m %d", "%d %b %y"),
)
# Telephone numbers and IP addresses would pass for numbers with a sign, or with thousands.
_OCTET = r"(1?\d?\d|2[0-4]\d|25[0-5])"
NO_NUMBER = re.compile(rf"\+[\d ]{{8,}}|{_OCTET}(\.{_OCTET}){{3}}")
# In order of preference.
SPELLINGS = (
    Spelling("boolean", "(?i:true|false)", "TRY_CAST({} AS BOOLEAN)"),
    Spelling("integer", f"-?{_WHOLE}", "TRY_CAST({} AS BIGINT)", canonical=True),
    Spelling("integer", f"[-+]?{_WHOLE}", "TRY_CAST({} AS BIGINT)"),
    Spelling(
        "number",
        rf"[-+]?(({_EXACT}|{_WHOLE}\.\d*|\.\d+){_EXPONENT}|(?i:inf|infinity))",
        "TRY_CAST({} AS DOUBLE)",
        "decimal",
        ".",
    ),
    *(_number(decimal, sql_type) for decimal in ".," for sql_type in ("BIGINT", "DOUBLE")),
    Spelling("date", r"\d{4}-\d\d-\d\d", "TRY_CAST({} AS DATE)"),
    Spelling("date", _ISO, "TRY_CAST({} AS TIMESTAMPTZ)::TIMESTAMP"),
    _date(f"{_YEAR_FIRST}|{_NAMED}", _PLAIN_DAYS),
    _date(_YEAR_LAST, ("%d %m %Y",), "date_format", "%d/%m/%Y"),
    _date(_YEAR_LAST, ("%m %d %Y",), "date_format", "%m/%d/%Y"),
    SHORT_YEAR,
)
# What `types` may force: here the user has said that 007 is a number, or that "yes" is true.
FORCED = (
    Spelling("date", r"\d{5}", "(DATE '1899-12-30' + TRY_CAST({} AS INTEGER))"),
    Spelling("integer", r"[-+]?\d+(\.0*)?", "TRY_CAST({} AS BIGINT)"),
    Spelling("number", rf"[-+]?\d+(\.\d*)?{_EXPONENT}", "TRY_CAST({} AS DOUBLE)"),
    Spelling("boolean", "(?i:true|false|t|f|yes|no|y|n|0|1)", "TRY_CAST({} AS BOOLEAN)"),
)
