import pytest

import relsql


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("movie.runtime > (SELECT 1 FROM read_text('secret'))", "subquery"),
        ("movie.runtime IN (FROM 'secret.csv')", "subquery"),
        ("movie.genre = read_text('secret')", "Cannot evaluate"),
        ("movie.runtime > 1; DROP TABLE objects", "expression"),
        ("movie.runtime > 1) OR (true", "Cannot read"),
        ("movie.runtime > avg(movie.runtime)", "many rows"),
        ("movie.runtime > entropy(movie.runtime)", "entropy"),
        ("movie.runtime > row_number() OVER ()", "many rows"),
        ("movie.runtime > COLUMNS('.*')", "wildcard"),
        ("movie.runtime > ?", "parameter"),
        ('movie.genre = "drama"', "single quotes"),
        ("movie.runtime > 200 * random()", "would change"),
        ("to_days(movie.runtime::INT)", "epoch"),
        ("movie.runtime > __id", "Unknown attribute"),
        ("(" * 2000 + "movie.runtime" + ")" * 2000, "nested too deeply"),
        ("movie.runtime" + " + 1" * 30_000, "at most 100,000"),
    ],
    ids=range(16),
)
def test_an_expression_stays_on_its_row(movies, text, message):
    with pytest.raises(relsql.UsageError, match=message):
        movies.labels(text)


def test_an_expression_means_what_it_does_in_duckdb(movies):
    text = "Movie.GENRE IN ('drama', 'it''s') AND runtime // 7 > 14 OR year(released) = 1995 -- a comment"
    expected = movies.sql(f"SELECT {text}\nAS value FROM objects_movie AS movie ORDER BY __key")["value"]
    assert movies.labels(text).tolist() == expected.tolist()


def test_the_key_can_narrow_x(movies):
    assert movies.labels("movie.receipts", where="key IN ('3', '20')").index.tolist() == ["20", "3"]
    assert movies.labels("movie.receipts", where="movie_id = '7'").index.tolist() == ["7"]


def test_a_list_comprehension_may_name_its_element(movies):
    found = movies.labels("list_sum([each * 2 for each in [movie.runtime, 1]])")
    assert found.tolist() == (2 * movies.labels("movie.runtime") + 2).tolist()
