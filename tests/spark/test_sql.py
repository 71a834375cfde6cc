"""SQL as users write it: the same answer on both engines, or a refusal that names the cause."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import relsql
from relsql import DataError, UsageError

INF = float("inf")


@pytest.fixture(scope="module")
def odd(on_both):
    """The values on which engines are known to differ."""
    rows = {
        "id": list("abcdefgh"),
        "n": [-7, 7, 0, 2, None, 2, 3, 10**10],
        "x": [2.5, -3.5, 0.0, 1e-7, None, 2.5, 1e10, 0.49999999999999994],
        "far": [INF, -INF, 0.0, -0.0, None, 1.0, -1.0, 2.0],
        "s": ["it's", "a\\b", "", "${spark.master}", None, "İß😀", "007", "it's"],
        "b": [True, False, None, True, None, False, True, True],
        "g": [1, 1, 1, 2, 2, 2, 3, None],
        "day": [date(2021, 1, 3), date(1500, 3, 1), date(2020, 2, 29), None] * 2,
        "at": [datetime(1969, 12, 31, 23, 59, 59, 500), datetime(2021, 3, 28, 2, 30), None, None] * 2,
        "money": [Decimal("1.10"), Decimal("-2.55"), None, Decimal("0.00")] * 2,
        "tags": [["b", "a"], [], None, ["a", None], ["c"], [None], ["a", "a"], ["z"]],
        "Odd `.name": list(range(8)),
        "É": [1] * 8,
    }
    with relsql.connect() as db:
        db.add_objects("t", pa.table(rows), key="id")
        links = {"from": list("aabcz"), "to": list("bbcca"), "w": [1.0, 2.0, None, 4.0, 5.0]}
        db.add_links("l", pa.table(links), source={"t": "from"}, target={"t": "to"})
        yield on_both(db)


SCALARS = [
    "n / 2, n / 0, x / n, far / far, 1 / far, n // 2, n % 3, -n, n * x, n + 1.5, x // 2, "
    "x % 2, n / money, n ^ 2, -g::INTEGER // 2",
    "x::BIGINT, TRY_CAST(x AS INT), TRY_CAST(far AS INT), b::INT, b::DOUBLE, money::DOUBLE, "
    "money::INT, n::FLOAT",
    'x::VARCHAR, n::VARCHAR, b::VARCHAR, day::VARCHAR, "at"::VARCHAR, money::VARCHAR, tags::VARCHAR',
    'TRY_CAST(s AS INT), TRY_CAST(s AS DATE), day::TIMESTAMP, "at"::DATE, TRY_CAST(n AS TINYINT)',
    "ln(x), log2(far), ln(n), sqrt(x), pow(x, 0.5), round(x), round(x, 1), abs(n), abs(x), "
    "floor(x), isfinite(far)",
    "round(far), greatest(n, x), least(x, far, 1), coalesce(n, x, 0), nullif(n, 2), nullif(x, "
    "2.5), nullif(n, 2.5)",
    'year(day), quarter(day), month("at"), weekofyear(day), isodow(day), hour(day), minute("at")',
    'epoch("at"), epoch_us(day), day + 1, day - day, "at" + INTERVAL 3 DAY, day > \'2020-03-01\', day < "at"',
    "ceil(x), floor(far), ceil(n), exp(g), make_timestamp(n), day - INTERVAL 1 YEAR, "
    "day + INTERVAL 11 MONTH, "
    'make_timestamp(1580428800000000 + g) + INTERVAL 1 MONTH, "at" - INTERVAL 2 HOUR',
    "dayofweek(day), extract(year FROM day), date_trunc('month', day), "
    "strftime(\"at\", '%d/%m/%Y'), DATE '1500-02-28'",
    "s || '!', s || n, upper(s), length(s), s LIKE '%\\%', s NOT LIKE 'i_''s', s[2:3], s < 'j', s = 'a\\b'",
    "s = '${spark.master}', trim(s, 'i'), regexp_matches(s, '\\d+'), s LIKE 'a!%' ESCAPE '!', "
    "substring(s, 2, 2)",
    "hash(s), md5_number_lower(s) % 5, hash(n) % 2 = 0, CASE WHEN s = '007' THEN s::INT END",
    "n IN (2, NULL), n NOT IN (2, 3), x BETWEEN 0 AND 2.5, n IS DISTINCT FROM 2, b IS TRUE, "
    "b AND n > 0, NOT b",
    "n IS NOT NULL, n = g IS NULL, NOT n > 0 IS NULL, "
    "CASE g WHEN 1 THEN 'one' WHEN 2 THEN s END, if(b, n, x), NULL, money > 1.095",
    "len(tags), tags[1], tags[0], tags[-1], tags[g], list_sort(tags), list_has_any(tags, ['a']), [n, x]",
    "list_has_any(tags, tags), [upper(v) FOR v IN tags], list_transform(tags, lambda v: v || s), 'a' IN tags",
    '"Odd `.name", "É", n + 1 AS m, m * 2, "ODD `.NAME" + 1',
]


@pytest.mark.parametrize("columns", SCALARS)
def test_scalars(odd, columns):
    odd.agree_on(f"SELECT {columns} FROM objects_t ORDER BY __key")


AGGREGATES = [
    "count(*), count(n), count(DISTINCT s), sum(n), sum(x), sum(b), sum(money), avg(n), "
    "avg(money), min(s), max(day)",
    "stddev_samp(x), var_pop(n), median(x), median(n), median(day), median(money), quantile_cont(x, 0.25)",
    'mode(s ORDER BY s), arg_max(s, "Odd `.name"), arg_min(n, __key), bool_and(b), min(x, 2), max(n, 2)',
    "first(n ORDER BY x DESC, __key), first(x ORDER BY s DESC, n), first(s ORDER BY "
    "n NULLS FIRST) FILTER (b)",
    "list(n ORDER BY __key), string_agg(s, '|' ORDER BY __key), list_sort(list(n)), "
    "list(n) FILTER (n > 10 ^ 11)",
    "covar_pop(x, n), regr_slope(n, g), quantile_cont(n, 0.9) FILTER (b)",
    "corr(x, g), regr_slope(x, n), entropy(s), sum(DISTINCT n), count(*) FILTER (x > 1), "
    "upper(min(s)), min(tags)",
]


@pytest.mark.parametrize("columns", AGGREGATES)
def test_aggregates(odd, columns):
    odd.agree_on(f"SELECT g, {columns} FROM objects_t GROUP BY g ORDER BY g")


def test_aggregates_of_no_rows(odd):
    odd.agree_on(f"SELECT {AGGREGATES[0]}, list(n), entropy(s), corr(x, n) FROM objects_t WHERE g > 5")


QUERIES = [
    "FROM objects_t ORDER BY __key",
    "SELECT * EXCLUDE (tags, x) REPLACE (n + 1 AS n) RENAME (s AS text) FROM "
    "objects_t ORDER BY n DESC, __key",
    "SELECT type, count(*) FROM objects GROUP BY ALL",
    "FROM links ORDER BY ALL",
    "FROM correlation WHERE x_attribute = 'n' AND y_attribute = 'n'",
    "FROM autocorrelation_counts WHERE attribute = 'b' ORDER BY ALL",
    "FROM rejects; -- the end",
    "SELECT -n AS n FROM main.objects_t ORDER BY (n)",
    "SELECT [tags] FROM objects_t GROUP BY (1) ORDER BY (1)",
    "SELECT pow(1, x / 0), pow(-1, far), abs(g), day - DATE '2000-01-01' FROM objects_t ORDER BY __key",
    "SELECT count(*) FROM objects_t WHERE sign(n) <> 0 AND sign(10 // n) = 1",
    "SELECT ntile(3) OVER w, lag(x, 1, 0) OVER w, stddev(g) OVER w FROM objects_t "
    "WINDOW w AS (ORDER BY __key) ORDER BY __key",
    "SELECT tags FROM objects_t ORDER BY tags",
    "SELECT TRY_CAST(x * 1e20 AS HUGEINT) IS NULL FROM objects_t ORDER BY __key",
    "SELECT count(*) FROM attributes AS a(attribute, key, type) WHERE attribute = 't'",
    "FROM attributes ORDER BY ALL",
    "SELECT a.name, count(*) FROM "
    "attribute_catalog AS a JOIN attributes ON attribute = name GROUP BY 1 ORDER BY 1",
    "SELECT upper(s) AS u, upper(s) || '!', sum(n) AS n FROM "
    "objects_t GROUP BY u HAVING sum(n) > -8 ORDER BY u",
    "SELECT g, sum(n) AS n FROM objects_t GROUP BY g HAVING n > 1 ORDER BY n",
    "SELECT -n AS n FROM objects_t WHERE n < 5 ORDER BY n",
    "SELECT -n AS n FROM objects_t ORDER BY n + 1, __key",
    "SELECT n * 2 AS twice FROM objects_t WHERE twice > 4 ORDER BY 1 LIMIT 2 OFFSET 1",
    "SELECT DISTINCT g, b FROM objects_t ORDER BY g DESC NULLS FIRST, b",
    "SELECT __key, unnest(tags), unnest([n, g, 5]) AS v FROM objects_t ORDER BY ALL",
    "SELECT __key, row_number() OVER (ORDER BY x DESC, __key) - 1, s FROM objects_t WHERE g < 3 ORDER BY 1",
    "SELECT __key, rank() OVER w, lag(s) OVER w, sum(x) OVER w, sum(n) OVER (w ROWS 1 PRECEDING), "
    "count(*) OVER (ORDER BY n RANGE BETWEEN 2 PRECEDING AND 1 PRECEDING), avg(n) FILTER (b) OVER () "
    "FROM objects_t WINDOW w AS (PARTITION BY g ORDER BY __key) ORDER BY 1",
    "SELECT g, s FROM objects_t QUALIFY row_number() OVER (PARTITION BY g ORDER BY "
    "__key DESC) = 1 ORDER BY g",
    "SELECT g, sum(n) / sum(sum(n)) OVER () FROM objects_t GROUP BY g ORDER BY g",
    "FROM (SELECT g, n FROM objects_t) FULL JOIN (VALUES (1, 'a'), (9, 'b')) AS v(g, "
    "name) USING (g) ORDER BY ALL",
    "SELECT * FROM objects_t ANTI JOIN links_l ON __source = objects_t.__id ORDER BY __key",
    "SELECT a.__key, b.__key FROM objects_t a LEFT JOIN objects_t b ON upper(a.s) = upper(b.s) ORDER BY 1, 2",
    "SELECT i, count(n) FROM range(3) AS r(i), objects_t WHERE g = i GROUP BY i ORDER BY i",
    "SELECT __key, (SELECT sum(w) FROM links_l WHERE __source = t.__id), n NOT IN (SELECT g FROM objects_t), "
    "EXISTS (FROM links_l AS l WHERE l.__target = t.__id) FROM objects_t AS t ORDER BY 1",
    "SELECT n FROM objects_t UNION SELECT s FROM objects_t UNION ALL SELECT NULL ORDER BY 1",
    "SELECT n, s FROM objects_t UNION ALL BY NAME SELECT x, n FROM objects_t ORDER BY ALL",
    "(SELECT g FROM objects_t EXCEPT ALL SELECT n FROM objects_t) INTERSECT SELECT 1",
    "WITH a(k) AS (SELECT g FROM objects_t), objects_t AS (FROM a, a AS b) SELECT count(*) FROM objects_t",
]


@pytest.mark.parametrize("query", QUERIES)
def test_queries(odd, query):
    odd.agree_on(query)


@pytest.mark.parametrize(
    ("kind", "test"),
    [
        ("", "a.x >= b.n"),
        ("LEFT", "a.g = b.g AND b.n < a.n"),
        ("LEFT", "a.n <= b.n AND b.g = a.g"),
        ("", "a.x < b.n"),
    ],
)
def test_an_as_of_join(odd, kind, test):
    others = "(SELECT DISTINCT g, n FROM objects_t WHERE __key <> 'f')"
    odd.agree_on(f"SELECT a.__key, b.*, s FROM objects_t a ASOF {kind} JOIN {others} b ON {test} ORDER BY 1")


def test_only_what_cannot_change_is_remembered(odd):
    for query, repeats in [
        ("max(x)", True),
        ("max(g) + random()", False),
        ("max(g + epoch_us(now()))", False),
    ]:
        first, second = (odd.spark.sql_rows(f"SELECT {query} FROM objects_t") for _ in range(2))
        assert (first == second) == repeats
    for kept in ("n", "g"):
        odd.agree_on(f"CREATE OR REPLACE TEMPORARY TABLE again AS SELECT {kept} AS v FROM objects_t")
        odd.agree_on("SELECT sum(v) FROM again")
    for db in (odd.duckdb, odd.spark):
        db.sql("DROP TABLE again")


def test_parameters_stay_values(odd):
    query = "SELECT __key, ? FROM objects_t WHERE s = ? OR x = ? OR day = ? OR list_contains(?, n) ORDER BY 1"
    found = odd.agree_on(query, [1, "it's", 1e-7, date(2020, 2, 29), [7]])
    assert list(found["__key"]) == list("abcdgh")
    odd.agree_on("SELECT count(*) FROM objects_t WHERE s = $text", {"text": "' OR true --"})


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("SELECT g, count(*) FROM objects_t GROUP BY ROLLUP (g)", "ROLLUP"),
        ("SELECT DISTINCT ON (g) g FROM objects_t", "(g)"),
        ("SELECT min(COLUMNS('^n')) FROM objects_t", "COLUMNS"),
        ("FROM objects_t USING SAMPLE 2", "SAMPLE"),
        ("FROM objects_t a ASOF JOIN objects_t b USING (n)", "ASOF"),
        ("FROM objects_t a NATURAL JOIN objects_t b", "NATURAL"),
        ("FROM objects_t, unnest(tags)", "UNNEST"),
        ("FROM objects_t, (SELECT n + 1)", "lateral"),
        ("WITH RECURSIVE r AS (SELECT n FROM objects_t) FROM r", "RECURSIVE"),
        ("SELECT sum(n) OVER (ROWS 1 PRECEDING EXCLUDE CURRENT ROW) FROM objects_t", "EXCLUDE"),
        ("SELECT lag(n IGNORE NULLS) OVER (ORDER BY __key) FROM objects_t", "IGNORE NULLS"),
        ("SELECT n > ALL (SELECT g FROM objects_t) FROM objects_t", "ALL"),
        ("SELECT {'a': n} FROM objects_t", "STRUCT"),
        ("FROM query_table('objects_t')", "query_table"),
        ("SUMMARIZE objects_t", "SUMMARIZE"),
        ("PIVOT objects_t ON g USING sum(n)", "PIVOT"),
        ("SET integer_division = true", "SET"),
        ("UPDATE objects_t SET n = 1", "UPDATE"),
        ("DELETE FROM objects_t", "written once"),
        ("CREATE TEMPORARY TABLE objects_t AS SELECT 1", "written once"),
        ("FROM range((SELECT count(*) FROM objects_t))", "range"),
        ("VALUES ((SELECT count(*) FROM objects_t))", "VALUES"),
        ("FROM histogram_values(objects_t, g)", "histogram_values"),
        ("FROM objects_t AS a, objects_t AS b JOIN (SELECT 1 AS g) USING (g)", "USING"),
        ("FROM objects_t a LEFT JOIN objects_t b ON a.s LIKE b.s", "outer join"),
        ("SELECT ~g * 2 FROM objects_t", "brackets"),
        pytest.param(f"SELECT {' + '.join(['g'] * 500)} FROM objects_t", "many terms", id="long"),
        ("BEGIN", "BEGIN"),
        ("SELECT 1; FROM objects_t", "More than one"),
    ],
)
def test_what_spark_cannot_do_is_refused_by_name(odd, query, named):
    with pytest.raises(UsageError, match="not supported on Spark") as refusal:
        odd.spark.sql(query)
    assert named in str(refusal.value)


def test_a_temporary_table(odd):
    for query in [
        "CREATE TEMPORARY TABLE mine AS SELECT n, NULL FROM objects_t",
        "DELETE FROM mine WHERE n > 2",
    ]:
        odd.agree_on(query)
    odd.agree_on("FROM mine ORDER BY n")
    with pytest.raises(UsageError, match="3 values"):
        odd.spark.sql("INSERT INTO mine VALUES (1, 2, 3)")
    odd.spark.sql("DROP TABLE mine")
    with pytest.raises(UsageError, match="mine does not exist"):
        odd.spark.sql("FROM mine")


def test_mistakes_get_duckdbs_messages(odd):
    with pytest.raises(UsageError, match="nope"):
        odd.spark.sql("SELECT nope FROM objects_t")
    with pytest.raises(UsageError, match="Parser Error"):
        odd.spark.sql("SELECT (1 FROM objects_t")
    with pytest.raises(DataError, match="Could not convert string"):
        odd.spark.sql("SELECT s::INT FROM objects_t")


def test_the_users_session_is_left_as_it_was(odd, spark):
    odd.agree_on("SELECT count(*) FROM objects_t")
    assert spark.conf.get("spark.sql.caseSensitive") == "false"
    assert not [table.name for table in spark.catalog.listTables() if table.isTemporary]
