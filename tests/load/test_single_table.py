"""One file or column, read by the loader's rules without a database."""

from datetime import date, datetime

import pandas as pd
import pytest

from relsql import DataError
from relsql.load.single_table import read_dates, read_table
from tests.load.helpers import write

ROWS = {"who": ["007", "8", "007"], "day": [date(2021, 7, 13), date(2021, 8, 1), None], "y": [1.5, 2, 3]}


def test_a_file_keeps_its_order_and_its_keys(tmp_path):
    text = ";who;day;y\n0;007;13.07.2021;1,5\n1;8;01.08.2021;2\n2;007;;3\n"
    assert read_table(write(tmp_path, {"t.csv": text})).to_pydict() == ROWS
    pd.DataFrame(ROWS).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_pydict() == ROWS


def test_dates_are_read_or_refused():
    assert read_dates(["2021-07-01 08:30", None]).to_pylist() == [datetime(2021, 7, 1, 8, 30), None]
    assert read_dates(["01/07/21"], date_format="%d/%m/%y").to_pylist() == [date(2021, 7, 1)]
    for text, problem in [
        ("01/07/21", "two-digit year"),
        ("01/07/2021", "day first"),
        ("soon", "not a date"),
    ]:
        with pytest.raises(DataError, match=problem):
            read_dates([text])
