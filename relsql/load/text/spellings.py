"""The ways that text spells a truth value, a number, a date or a missing value, each with its SQL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from relsql.load.words import words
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
MISSING += ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "0000-00-00", "0000-00-00 00:00:00")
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

    # A currency's mark, which a number may have before or after it. Brackets then make it negative.
    currency: str = ""

    def read(self, sql: str) -> str:
        return self.value.replace("{}", self._bare(sql))

    def fits(self, sql: str) -> str:
        if self.canonical:
            return f"({self.read(sql)}::VARCHAR IS NOT DISTINCT FROM {sql})"
        matches = f"regexp_full_match({self._bare(sql)}, {literal(self.pattern)})"
        return f"({matches} AND {self.read(sql)} IS NOT NULL)"

    def matches(self, text: str) -> bool:
        """A quick test that rules spellings out; `fits` has the last word."""
        for pattern, replacement in self._removals:
            text = re.sub(pattern, replacement, text, count=1)
        return re.fullmatch(self.pattern, text, re.DOTALL) is not None

    @property
    def _removals(self) -> list[tuple[str, str]]:
        mark = f"[ \u00a0]*{re.escape(self.currency)}[ \u00a0]*"
        return [(mark, ""), (r"^\((.*)\)$", r"-\1")] if self.currency else []

    def _bare(self, sql: str) -> str:
        for pattern, replacement in self._removals:
            sql = f"regexp_replace({sql}, {literal(pattern)}, {literal(replacement)})"
        return sql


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


def _stated_date(date_format: str) -> Spelling:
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
_NUMBERS = (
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
)
_CODES = (
    "USD EUR GBP JPY CNY RMB INR CAD AUD NZD CHF SEK NOK DKK PLN CZK HUF RUB TRY BRL MXN ZAR KRW SGD HKD AED"
)
# CAD100 is more likely a product's code than an amount.
CURRENCY = re.compile(rf"[A-Z]{{0,2}}\$|[€£¥₹₩₽₺₪฿₫₴₦₱]|(?:{_CODES.replace(' ', '|')})(?!\d)|zł|Kč|Rs\.?")
# Dates that can be read in one way only, and so may stand among others.
_SURE_DATES = (
    Spelling("date", _ISO, "TRY_CAST({} AS TIMESTAMPTZ)::TIMESTAMP"),
    _date(f"{_YEAR_FIRST}|{_NAMED}", _PLAIN_DAYS),
)
_YEAR_LAST_DATES = (
    _date(_YEAR_LAST, ("%d %m %Y",), "date_format", "%d/%m/%Y"),
    _date(_YEAR_LAST, ("%m %d %Y",), "date_format", "%m/%d/%Y"),
)
# Numbers that are dates in a column that is called one: a spreadsheet's days from 1954 to 2064, dates
# without marks, and Unix time from 1979 to 2039, in seconds or milliseconds.
_SERIAL = Spelling(
    "date",
    r"[2-5]\d{4}(\.\d+)?",
    "(TIMESTAMP '1899-12-30' + to_seconds(round(TRY_CAST({} AS DOUBLE) * 86400)))",
)
_COMPACT = Spelling("date", r"(19|20)\d{6}(\d{6})?", "try_strptime({}, ['%Y%m%d', '%Y%m%d%H%M%S'])")
_UNIX_SECONDS = r"([3-9]|1\d|2[01])\d{8}"
_UNIX = (
    Spelling(
        "date",
        rf"{_UNIX_SECONDS}(\.\d+)?",
        "make_timestamp(TRY_CAST(TRY_CAST({} AS DOUBLE) * 1e6 AS BIGINT))",
    ),
    Spelling("date", rf"{_UNIX_SECONDS}\d{{3}}", "epoch_ms(TRY_CAST({} AS BIGINT))"),
)
_CALLED_DATE = re.compile(
    r"(?!.*\b(to|per) date)(date\b.*|.*date|day|dt|.* dt|dob|birthday|.*(datetime|timestamp))"
)
_CALLED_TIME = re.compile(r"(.* )?(time|ts|utc|epoch|created|updated)|.* (at|on)")
_NOT_DATE = re.compile(
    r".*(\b(id|key|sk|diff|count)|update|idate|mandate|todate)"
    r"|.*\b(days|ytd)\b.*|.*\b(cpu|elapsed|response|wait|total|execution|processing) time"
)
# What `types` may force: here the user has said that 007 is a number, or that "yes" is true.
_FORCED = (
    Spelling("date", r"\d{5}", "(DATE '1899-12-30' + TRY_CAST({} AS INTEGER))"),
    Spelling("integer", r"[-+]?\d+(\.0*)?", "TRY_CAST({} AS BIGINT)"),
    Spelling("number", rf"[-+]?\d+(\.\d*)?{_EXPONENT}", "TRY_CAST({} AS DOUBLE)"),
    Spelling("boolean", "(?i:true|false|t|f|yes|no|y|n|0|1)", "TRY_CAST({} AS BOOLEAN)"),
)


def possible(column: str, sample: Sequence[str], date_format: str | None, *, forced: bool) -> list[Spelling]:
    """The spellings that a column may have, in order of preference. `forced` if its type has been stated."""
    stated = [_stated_date(date_format)] if date_format else []
    as_dates = _numbers_as_dates(column)
    # Amounts in several currencies cannot be compared, so they stay text.
    marks = {mark for text in sample for mark in CURRENCY.findall(text)}
    amounts = [replace(number, currency=min(marks)) for number in _NUMBERS[1:] if len(marks) == 1]
    sure = [*_SURE_DATES, *as_dates]
    return [
        *stated,
        Spelling("boolean", "(?i:true|false)", "TRY_CAST({} AS BOOLEAN)"),
        *as_dates,
        *_NUMBERS,
        *amounts,
        Spelling("date", r"\d{4}-\d\d-\d\d", "TRY_CAST({} AS DATE)"),
        *_SURE_DATES,
        *_YEAR_LAST_DATES,
        *(_among_others(date, sure) for date in (*stated, *_YEAR_LAST_DATES)),
        SHORT_YEAR,
        *((*_FORCED, _SERIAL, _COMPACT, *_UNIX) if forced else ()),
    ]


def _numbers_as_dates(column: str) -> list[Spelling]:
    name = " ".join(words(column))
    if _NOT_DATE.fullmatch(name):
        return []
    if _CALLED_DATE.fullmatch(name):
        return [_SERIAL, _COMPACT, *_UNIX]
    return list(_UNIX) if _CALLED_TIME.fullmatch(name) else []


def _among_others(date: Spelling, others: Sequence[Spelling]) -> Spelling:
    """A column that has dates of several spellings, as one does that is kept by hand."""
    each = [date, *others]
    cases = " ".join(f"WHEN {one.fits('{}')} THEN {one.value}::TIMESTAMP" for one in each)
    return replace(date, pattern="|".join(f"({one.pattern})" for one in each), value=f"(CASE {cases} END)")
