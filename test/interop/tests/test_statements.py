"""Spark reads what lakekit's statements write, and the two share Delta's txn actions and computed columns."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from interop import lakekit_command as lakekit
from interop.oracle.applied_changes import changes, row_texts

SCRIPT = Path(__file__).parents[1] / "sql" / "compare-statements.js"
COLUMNS = ["id", "part", "n", "total", "day", "note", "tags"]
# The script takes a table's kind from its seed.
FORMATS = ["iceberg", "iceberg", "delta", "iceberg", "delta", "delta"]
GENERATED = {
    "date": ["CAST(at AS DATE)", "trunc(born, 'MM')", "date_add(born, n)", "to_date(at)"],
    "integer": [
        *(f"{part}(at)" for part in ["year", "quarter", "month", "day", "hour", "dayofweek", "weekofyear"]),
        "datediff(at, born)",
        "CAST(x AS INT)",
        "CAST(price AS INT) % 3",
        "length(trim(word))",
        "CASE WHEN n > 0 AND word IS NOT NULL THEN n * 2 ELSE - 1 END",
    ],
    "long": ["floor(x)", "ceil(x)"],
    "timestamp": ["date_trunc('HOUR', at)", "DATE_TRUNC('week', born)"],
    "double": ["n / 4", "abs(x) * n"],
    "decimal(17,1)": ["round(price * n, 1)"],
    "string": [
        "date_format(at, 'yyyy-MM-dd-HH')",
        "SUBSTRING(word, 0, 2)",
        "substring(word, 2)",
        "concat(upper(word), '-', n)",
        "coalesce(word || 'x', CAST(born AS STRING))",
    ],
}


@pytest.fixture(scope="module")
def played(warehouse, pytestconfig):
    first = pytestconfig.getoption("seed") * 30
    subprocess.run(["node", SCRIPT, "--keep", warehouse, "--seed", str(first)], check=True, timeout=900)
    return first


@pytest.mark.parametrize("kind", range(len(FORMATS)))
def test_spark_reads_duckdbs_rows(spark, warehouse, played, kind):
    path = warehouse / f"statements_{played + kind}"
    name = f"lake.{path.name}" if FORMATS[kind] == "iceberg" else f"delta.`{path}`"
    found, expected = spark.table(name).toArrow(), pq.read_table(f"{path}.parquet")
    assert Counter(row_texts(found, COLUMNS)) == Counter(row_texts(expected, COLUMNS))
    if kind == 2:
        feed = spark.sql(f"SELECT * FROM table_changes_by_path('{path}', 1)").toArrow()
        columns = [*COLUMNS, "_change_type", "_commit_version"]
        assert Counter(row_texts(changes(path, "--from", 0), columns)) == Counter(row_texts(feed, columns))


def test_spark_and_lakekit_see_each_others_txn(spark, tmp_path):
    def by_spark(version):
        rows = spark.range(version, version + 1).write.format("delta").mode("append")
        rows.option("txnAppId", "job").option("txnVersion", version).save(str(tmp_path))

    def by_lakekit(version):
        statement = f"INSERT INTO read('{tmp_path}') VALUES ({version})"
        lakekit.run("sql", statement, "--txn-app-id", "job", "--txn-version", version)

    for write, version in [(by_spark, 1), (by_lakekit, 1), (by_lakekit, 2), (by_spark, 2)]:
        write(version)
    assert sorted(lakekit.scan(tmp_path)["id"].to_pylist()) == [1, 2]


def test_computed_columns_are_sparks(spark, tmp_path):
    def field(name, kind, metadata):
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    given = {
        "at": "timestamp",
        "born": "date",
        "n": "integer",
        "x": "double",
        "price": "decimal(6,2)",
        "word": "string",
    }
    expressions = [(kind, sql) for kind, some in GENERATED.items() for sql in some]
    identity = {"delta.identity.start": 7, "delta.identity.step": -2, "delta.identity.allowExplicitInsert": False}
    fields = [
        field("id", "long", identity),
        *(field(name, kind, {}) for name, kind in given.items()),
        *(field(f"g{at}", kind, {"delta.generationExpression": sql}) for at, (kind, sql) in enumerate(expressions)),
    ]
    schema = json.dumps({"type": "struct", "fields": fields})
    metadata = {"id": "t", "format": {"provider": "parquet"}, "schemaString": schema, "partitionColumns": ["g0"]}
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 6}},
        {"metaData": metadata | {"configuration": {}}},
    ]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    rows = f"""({", ".join(given)}) VALUES
        (TIMESTAMP '2027-01-03 23:59:59.9', DATE '2024-02-29', 3, 2.7, 10.55, ' żółw '),
        (TIMESTAMP '1969-12-31 00:30:00', DATE '1969-12-28', -7, -2.5, -0.75, ''),
        (NULL, DATE '2026-12-31', NULL, NULL, NULL, NULL)"""

    lakekit.run("sql", f"INSERT INTO read('{tmp_path}') {rows}")
    spark.sql(f"INSERT INTO delta.`{tmp_path}` {rows}")
    lakekit.run("sql", f"INSERT INTO read('{tmp_path}') {rows}")
    found = spark.table(f"delta.`{tmp_path}`").toArrow()
    assert len(set(found["id"].to_pylist())) == 9
    assert list(Counter(row_texts(found, found.column_names[1:])).values()) == [3, 3, 3]
