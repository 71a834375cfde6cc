"""The ways that people save a table give the clean file's rows, or a message that names the cause."""

import gzip
import io
import zipfile
from datetime import date, datetime

import pytest

from relsql import DataError

CLEAN = 'id,name,price,sold,day\n1,"Café, Ltd",1234.5,1200,2020-01-31\n2,,0.25,,2020-02-03\n3,Bo,,7,\n'
ROWS = {
    "1": {"name": "Café, Ltd", "price": 1234.5, "sold": 1200, "day": date(2020, 1, 31)},
    "2": {"name": None, "price": 0.25, "sold": None, "day": date(2020, 2, 3)},
    "3": {"name": "Bo", "price": None, "sold": 7, "day": None},
}
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def dated(first, second):
    return CLEAN.replace("2020-01-31", first).replace("2020-02-03", second)


def missing(marker):
    return f"{HEADER}{LINES[0]}2,{marker},0.25,{marker},2020-02-03\n3,Bo,{marker},7,{marker}\n"


SAVED = {
    "clean": CLEAN,
    "semicolons": "id;name;price;sold;day\n"
    "1;Café, Ltd;1.234,5;1.200;31.01.2020\n2;;0,25;;03.02.2020\n3;Bo;;7;\n",
    "spaced thousands": "id;name;price;sold;day\n"
    "1;Café, Ltd;1\u00a0234,5;1 200;2020-01-31\n2;;0,25;;2020-02-03\n3;Bo;;7;\n",
    "tabs": CLEAN.replace(",", "\t").replace('"Café\t Ltd"', "Café, Ltd"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Sales, by shop\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "title with a line break": '"Sales\nby shop"\r\n' + CLEAN.replace("\n", "\r\n"),
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": f"{HEADER}\n{LINES[0]}   \n{LINES[1]},,,,\n{LINES[2]}\n\n",
    "padded and cased header": CLEAN.replace("id,name,", " ID , name ,"),
    "padded cells": CLEAN.replace(",1200,", ", 1200 ,").replace("3,Bo", " 3, Bo "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "header again": f"{HEADER}{LINES[0]}{HEADER}{LINES[1]}{LINES[2]}",
    "units": HEADER + ",,$,pieces,\n" + "".join(LINES),
    "totals": CLEAN + "Total,,1234.75,1207,\n",
    "keys through float": "".join([HEADER, *(line.replace(",", ".0,", 1) for line in LINES)]),
    "thousands": CLEAN.replace("1234.5,1200", '"1,234.5","1,200"'),
    "day first": dated("31/01/2020", "03/02/2020"),
    "month first": dated("1/31/2020", "2/3/2020"),
    "year first": dated("2020/01/31", "2020/2/3"),
    "month names": dated("31 Jan 2020", '"February 3, 2020"'),
    "midnight": dated("2020-01-31 00:00:00", "2020-02-03T00:00"),
    **{
        f"missing as {marker}": missing(marker) for marker in ("NA", "N/A", "NULL", "\\N", "-", "#N/A", "NaN")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_reads_as_the_clean_one(read, way):
    assert repr(read(SAVED[way])) == repr(ROWS)


def test_compressed_tables(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("t.csv", CLEAN)
    assert read(gzip.compress(CLEAN.encode()), name="t.csv.gz") == ROWS
    assert read(archive.getvalue(), name="t.csv.zip") == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(DataError, match="`encoding` option"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), f'encoding = "{encoding}"') == ROWS


def test_a_bad_byte_far_down_names_the_encoding_option(read):
    with pytest.raises(DataError, match="`encoding` option"):
        read(b"id,v\n" + b"".join(b"%d,a\n" % i for i in range(20_000)) + b"x,caf\xe9\n")


def column(read, *cells, options="", delimiter=","):
    found = read(
        f"id{delimiter}v\n" + "".join(f"{i}{delimiter}{cell}\n" for i, cell in enumerate(cells)), options
    )
    return [found[str(i)]["v"] for i in range(len(cells))]


@pytest.mark.parametrize(
    "cells",
    [
        ["F", "F"],
        ["yes", "no"],
        ["007", "12"],
        ["US", "NA", "DE"],
        ["None", "Some"],
        ["12345678901234567890123", "1"],
        ["9007199254740993", "1.5"],
        ["+4412345678", "+15551234567"],
        ["192.168.100.200", "10.100.100.100"],
        ["1_000", "0x1F"],
        ["1.2.3", "1.10.0"],
        ["=1+1", "'x"],
    ],
)
def test_text_that_a_sniffer_would_change_stays(read, cells):
    assert column(read, *cells) == cells


def test_keys_stay_as_they_are(read):
    assert list(read("id,v\n007,1\n7,2\nNA,3\n1.0,4\nnull,NA\n")) == ["007", "7", "NA", "1.0", "null"]


def test_a_quoted_line_break_stays(read):
    assert read('id,v\r\n1,"a\nb"\r\n2,"say ""hi"""\r\n') == {"1": {"v": "a\nb"}, "2": {"v": 'say "hi"'}}


def test_a_fraction_after_a_million_integers(db, tmp_path):
    (tmp_path / "t.csv").write_text("v\n" + "3\n" * 1_000_000 + "3.7\n")
    db.load(tmp_path / "t.csv")
    assert db._store.rows("SELECT max(v), count(v) FROM objects_t") == [(3.7, 1_000_001)]


def test_times_are_kept_in_utc(read):
    assert column(read, "2020-01-31T10:00:00+02:00", "2020-01-31 10:00:00.5") == [
        datetime(2020, 1, 31, 8),
        datetime(2020, 1, 31, 10, 0, 0, 500_000),
    ]
    assert column(read, "1/31/2020 3:04 PM") == [datetime(2020, 1, 31, 15, 4)]


@pytest.mark.parametrize(
    ("cells", "message", "option", "values"),
    [
        (
            ["01/01/2020", "01/02/2020"],
            r"line 3: '01/02/2020'.* day first or month first",
            'date_format = "%d/%m/%Y"',
            [date(2020, 1, 1), date(2020, 2, 1)],
        ),
        (["31/01/55"], "two-digit year", 'date_format = "%d/%m/%y"', [date(2055, 1, 31)]),
        (
            ["13/01/2020", "01/13/2020"],
            "written as the others are",
            'types = { v = "text" }',
            ["13/01/2020", "01/13/2020"],
        ),
        (["1.234", "12"], "decimal mark or a thousands separator", 'decimal = ","', [1234, 12]),
        (["1,234"], "decimal mark or a thousands separator", 'decimal = ","', [1.234]),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(read, cells, message, option, values):
    with pytest.raises(DataError, match=message):
        column(read, *cells, delimiter=";")
    assert column(read, *cells, options=option, delimiter=";") == values


def test_lists_of_numbers_do_not_turn_a_decimal_point_into_thousands(read):
    with pytest.raises(DataError, match="ambiguous"):
        read('id,weight,ids\n1,1.246,"1,2"\n')
    assert read('id,weight,ids\n1,1.5,"1,2"\n') == {"1": {"weight": 1.5, "ids": "1,2"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,v\n1,"a\nb"\n\n2\n', "line 5: the row is too short"),
        ("id,v\n1,a\n2,b,c", "line 3: the row is too long"),
        ("id,v\n1,a,x\n2,b,y\n3,c,z\n", "line 2: the row is too long"),
        ('id,v\n1,a\n2,"b\n3,c\n', "line 3: a quote is not closed"),
        ("Title\n\nid,v\n1,a\n\n2,b\n1,c\n", "line 7: duplicate key '1', already used in t.csv, line 4"),
        ("id,v\n1,a\n,b\n", "line 3: the key is empty"),
        ("id,v,V\n1,a,b\n", "two columns called 'V'"),
        ("", "is empty"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_truncated_gzip_file_is_refused(read):
    whole = gzip.compress(b"id,v\n" + b"".join(b"%d,%d\n" % (i, i * i) for i in range(50_000)))
    for size in (20, len(whole) // 2, len(whole) - 4):
        with pytest.raises(DataError, match="truncated"):
            read(whole[:size], name="t.csv.gz")


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("order_date", ["43861", "43862.5"], [datetime(2020, 1, 31), datetime(2020, 2, 1, 12)]),
        ("OrderDate", ["20200131"], [date(2020, 1, 31)]),
        ("timestamp", ["1580428801"], [datetime(2020, 1, 31, 0, 0, 1)]),
        ("created_at", ["1580428800500"], [datetime(2020, 1, 31, 0, 0, 0, 500_000)]),
        (
            "day",
            ["43861", "2020-02-15", "16/02/2020"],
            [date(2020, 1, 31), date(2020, 2, 15), date(2020, 2, 16)],
        ),
        ("v", ["2020-01-31", "0000-00-00"], [date(2020, 1, 31), None]),
        ("order_date", ["20201399"], [20201399]),
        *(
            (name, ["43861"], [43861])
            for name in ("candidate", "sales_per_day", "year_to_date", "date_id", "time", "days_since_date")
        ),
        ("cpu_time", ["400000000"], [400_000_000]),
        ("v", ["CAD100", "CAD200"], ["CAD100", "CAD200"]),
        ("v", ["USD 1200", "30 USD"], [1200, 30]),
        ("v", ["₹1200", "-₹30"], [1200, -30]),
        ("v", ['"$1,212.50"', "30", "($5.00)"], [1212.5, 30, -5]),
        ("v", ["$5", "€5"], ["$5", "€5"]),
    ],
)
def test_dates_and_amounts(read, caplog, name, cells, values):
    found = read(f"id,{name}\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)))
    assert [row[name] for row in found.values()] == values
    assert f"column {name}" not in caplog.text or isinstance(values[0], str)


@pytest.mark.parametrize(
    "tail",
    ["Total,18\n,\nSource: finance,\n", "Total,18\nAverage,6\n", "Mean,6\nSum,18\n", ",18\n", "Alle,18\n"],
)
def test_a_row_of_totals_is_known_by_its_sums(read, tail):
    assert list(read("id,v\na,5\nb,6\nc,7\n" + tail)) == ["a", "b", "c"]


def test_a_row_of_totals_may_have_means_too(read):
    assert list(read("id,v,rate\na,5,0.1\nb,6,0.2\nc,7,0.3\nAll regions,18,0.2\n")) == ["a", "b", "c"]
    assert len(read("id,v,year\na,5,2020\nb,6,2020\nc,7,2020\nd,18,2020\n")) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "a,10\nb,20\nc,30",
        "a,1\nb,2\nc,3\nd,6",
        "a,5\nb,6\nc,7\nd,18\ne,4",
        "1,5\n2,6\n3,7\n6,18",
        "a,5\nMax,5",
    ],
)
def test_a_sum_by_accident_is_data(read, rows):
    assert len(read(f"id,v\n{rows}\n")) == len(rows.splitlines())


def test_exact_repeats_may_be_dropped_and_lines_keep_their_numbers(read, caplog):
    assert read("id,v\n1,a\n2,b\n1,a\n", "drop_repeats = true") == {"1": {"v": "a"}, "2": {"v": "b"}}
    assert "left out 1 row(s)" in caplog.text
    with pytest.raises(DataError, match=r"line 6: duplicate key '2', already used in t\.csv, line 4"):
        read("id,v\n1,a\n1,a\n2,b\n1,a\n2,c\n", "drop_repeats = true")


@pytest.mark.parametrize(
    ("cells", "notice"),
    [
        (["1", "2", "3", "about 4"], "line 5: 'about 4' is not a number"),
        (["2020-01-01", "2020-02-30"], "line 3: '2020-02-30' is not a date"),
        (["54 min", "9 min"], "numbers with a unit"),
    ],
)
def test_a_column_that_nearly_has_a_type_stays_text_with_a_notice(read, caplog, cells, notice):
    assert column(read, *cells) == cells
    assert notice in caplog.text


def test_stated_types_and_nulls(read):
    assert column(read, "007", "8.0", options='types = { v = "integer" }') == [7, 8]
    assert column(read, "yes", "N", options='types = { v = "boolean" }') == [True, False]
    assert column(read, "34705", options='types = { v = "date" }') == [date(1995, 1, 6)]
    assert column(read, "-9", "5", options='null = "-9"') == [None, 5]
    assert column(read, "NULL", "N/A", options="null = []") == ["NULL", "N/A"]
    with pytest.raises(DataError, match="line 3: 'x' in the column v is not an integer"):
        column(read, "1", "x", options='types = { v = "integer" }')


def test_stated_layout(read):
    assert read("note\n1|a\n", 'columns = ["id", "v"]\nskip = 1\ndelimiter = "|"') == {"1": {"v": "a"}}
    assert read("id,v\n,kg\n1,2\n", "header_rows = 2") == {"1": {"v": 2}}
    assert read('id,v\n1," a\n', 'quote = ""\ntrim = false') == {"1": {"v": '" a'}}
    assert read('id,v\n1,"5\\" \\\\d"\n', "escape = '\\'") == {"1": {"v": '5" \\d'}}
