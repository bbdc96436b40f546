"""What Delta's own features ask of a writer. Spark makes the same changes to a twin table, and compares the two."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder

from interop import lakekit_command as lakekit
from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.spark_table import SparkTable
from interop.lakekit_library import call, change
from interop.oracle.filters import random_filter
from interop.oracle.same_rows import assert_same_rows

RECENT = {
    "delta.enableDeletionVectors": "true",
    "delta.enableRowTracking": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointPolicy": "v2",
    "delta.checkpoint.writeStatsAsJson": "false",
    "delta.checkpoint.writeStatsAsStruct": "true",
    "delta.columnMapping.mode": "name",
}
REWRITTEN = {"delta.enableRowTracking": "true", "delta.columnMapping.mode": "id"}
# PyArrow cannot take a required field of a null struct from Spark.
PARTS = {"parts": "array(named_struct('n', int(pmod(#, 9))), NULL)"}
soak = pytest.mark.skipif(not os.environ.get("LAKEKIT_SOAK"), reason="runs with LAKEKIT_SOAK=1")
TRACKED = "*, _metadata.row_id AS row_id, _metadata.row_commit_version AS row_version"


def read(table, columns="*", clause=""):
    return table.spark.sql(f"SELECT {columns} FROM {table.name} {clause}").toArrow()


def keep_only_checkpoint(path: Path) -> None:
    """Leaves readers nothing but the newest checkpoint, and the commits from its version on."""
    log = path / "_delta_log"
    version = json.loads((log / "_last_checkpoint").read_text())["version"]
    for file in log.glob("0*"):
        if int(file.name[:20]) < version or file.suffix == ".crc":
            file.unlink()


def other_engines(path: Path, columns: str, where: str = "true") -> list[list[dict]]:
    query = f"SELECT {columns} FROM t WHERE {where} ORDER BY id"
    rust = pa.table(QueryBuilder().register("t", DeltaTable(path)).execute(query).read_all())
    duck = duckdb_connection("delta").execute(query.replace("FROM t", "FROM delta_scan(?)"), [str(path)])
    return [rust.to_pylist(), duck.to_arrow_table().to_pylist()]


@pytest.mark.parametrize(
    ("properties", "layout"),
    [(RECENT, "CLUSTER BY (num)"), pytest.param(REWRITTEN, "PARTITIONED BY (flag)", marks=soak)],
    ids=["recent", "rewritten"],
)
def test_changes_match_sparks(spark, tmp_path, seed, properties, layout):
    theirs, ours = (SparkTable(spark, tmp_path / name, "delta", seed) for name in ("theirs", "ours"))
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (properties | {"delta.checkpointInterval": 2}).items())
    theirs.sql(f"CREATE TABLE {{t}} USING delta {layout} TBLPROPERTIES ({pairs}) AS {theirs.new_rows(100, PARTS)}")
    theirs.alter("RENAME COLUMN label TO title", "SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    theirs.sql("DELETE FROM {t} WHERE id = 50")
    shutil.copytree(theirs.path, ours.path)
    theirs.next_id = 90
    source = spark.sql(theirs.new_rows(20, PARTS | {"small": "int(9)"})).withColumnRenamed("label", "title")
    source.createOrReplaceTempView("source")
    pq.write_table(source.toArrow(), tmp_path / "source.parquet")

    theirs.sql(
        "DELETE FROM {t} WHERE id IN (3, 4, 77)",
        "UPDATE {t} SET title = 'set' WHERE id BETWEEN 10 AND 19",
        "MERGE INTO {t} t USING source s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    script = """
        await table.delete({ where: "id IN (3, 4, 77)" });
        await table.update({ where: "id BETWEEN 10 AND 19", set: { title: "set" } });
        await table.upsert((await lakekit.openTable(source)).scan(), { key: "id" });
    """
    change(ours.path, script, source=tmp_path / "source.parquet")

    feed = "SELECT * EXCEPT (_commit_timestamp), concat(_commit_version, _change_type, id) AS k FROM table_changes"
    feeds = [spark.sql(f"{feed}('{table.name}', 4, 6)").toArrow() for table in (ours, theirs)]
    assert_same_rows(*feeds, order_by="k")
    # Which ids new rows get is up to the writer.
    tracked = "*, if(id < 100, _metadata.row_id, NULL) AS row_id, _metadata.row_commit_version AS row_version"
    expected = read(theirs, tracked)
    keep_only_checkpoint(ours.path)
    ours.path = ours.path.rename(tmp_path / "uncached")
    assert_same_rows(read(ours, tracked), expected, order_by="id")
    few = expected.select(["id", "title", "small"]).sort_by("id").to_pylist()
    assert other_engines(ours.path, "id, title, small") == [few, few]

    ours.sql("INSERT INTO {t} (id) VALUES (1000)", "DELETE FROM {t} WHERE id = 5")
    columns = "id,_row_id,_row_commit_version"
    before = lakekit.scan(ours.path, "--select", columns)
    change(ours.path, 'if (!(await table.compact()).committed) throw new Error("nothing was compacted");')
    by_spark = read(ours, "id, _metadata.row_id AS _row_id, _metadata.row_commit_version AS _row_commit_version")
    assert len(set(by_spark["_row_id"].to_pylist())) == len(by_spark) == len(expected)
    assert_same_rows(before, by_spark, order_by="id")


def test_statistics_and_partitions(spark, tmp_path, seed, random):
    """Each file holds few rows, so that a wrong bound or partition value loses one."""
    table = SparkTable(spark, tmp_path / "t", "delta", seed)
    odd = {"score": "if(pmod(#, 9) = 0, double('NaN'), pmod(#, 100) / 3)", "label": "repeat(chr(200 + pmod(#, 3)), 99)"}
    source = spark.sql(table.new_rows(30, PARTS | odd))
    rows = source.toArrow()
    pq.write_table(rows, tmp_path / "source.parquet")
    script = """
        const rows = (await lakekit.openTable(source)).scan();
        const options = { schema: await rows.schema(), tableFormat: "delta" };
        await (await lakekit.createTable(path, { ...options, partitionBy: "kind, small" })).append(rows);
        const partitionBy = "flag, ratio, price, born, seen, wall";
        await (await lakekit.createTable(path + "2", { ...options, partitionBy })).append(rows);
    """
    call(script, path=table.path, source=tmp_path / "source.parquet")
    assert_same_rows(read(SparkTable(spark, tmp_path / "t2", "delta", seed)), rows, order_by="id")
    assert_same_rows(read(table), rows, order_by="id")
    for where in ["score > 1e9", *(random_filter(random, rows).sql for _ in range(5))]:
        assert_same_rows(read(table, "id", f"WHERE {where}"), source.where(where).select("id").toArrow(), order_by="id")
    for path in (table.path, tmp_path / "t2"):
        for where in ("kind = '100%'", "num > 0 AND price < 0", "label >= 'É'", "born < DATE '1970-01-01'"):
            expected = source.where(where).select("id", "kind", "wall").toArrow().sort_by("id").to_pylist()
            assert other_engines(path, "id, kind, wall", where) == [expected, expected]


def test_alterations_and_rules(spark, tmp_path, seed):
    table = SparkTable(spark, tmp_path / "t", "delta", seed)
    table.sql(
        "CREATE TABLE {t} (id int, f float, code varchar(3), n int DEFAULT -7, xs array<short>, s struct<a: int>) "
        "USING delta TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
        'ALTER TABLE {t} ADD CONSTRAINT sane CHECK (n > -10 AND `code` != "bad")',
    )
    script = """
        const { rejects } = await import("node:assert");
        await rejects(table.append([{ id: 1, code: "bad" }]), /constraint sane/);
        await rejects(table.append([{ id: 1, code: "long" }]), /varchar/);
        await table.append([{ id: 1, f: 0.5, code: "é語🙂", xs: [1], s: { a: 2 } }], { evolve: false });
        const on = (name, to = "true") => ({ setProperty: "delta." + name, to });
        await table.alter([
            on("columnMapping.mode", "name"), on("enableTypeWidening"), on("enableRowTracking"),
            on("enableInCommitTimestamps"), { renameColumn: "s.a", to: "b c" }, { widenColumn: "id", to: "long" },
            { widenColumn: "f", to: "double" }, { widenColumn: "xs.element", to: "int" },
        ]);
        await table.append([{ id: 2n ** 40n, code: "a", xs: [70000], more: "x" }], { evolve: true });
        await table.delete({ where: "TRUE" });
        await table.alter({ rollback: 4 });
    """
    change(table.path, script)
    table.sql("UPDATE {t} SET n = 0 WHERE id > 1")
    assert read(table, TRACKED, "ORDER BY id").to_pylist() == [
        {"id": 1, "f": 0.5, "code": "é語🙂", "n": -7, "xs": [1], "s": {"b c": 2}, "more": None}
        | {"row_id": 0, "row_version": 3},
        {"id": 2**40, "f": None, "code": "a", "n": 0, "xs": [70000], "s": None, "more": "x"}
        | {"row_id": 1, "row_version": 7},
    ]
    history = spark.sql(f"DESCRIBE HISTORY {table.name}").selectExpr("operation", "string(timestamp)").collect()
    assert history[1][0] == "RESTORE"
    assert read(table, "id", f"TIMESTAMP AS OF '{history[2][1]}'").num_rows == lakekit.count(table.path, "--version", 5)


def test_constraints_on_floats_agree_with_spark(spark, tmp_path):
    conditions = ["f <= 0.1", "f > 0.1", "f >= 0.7", "f < - 0.1", "f IN (0.1, 0.5)", "f != 0.7", "f BETWEEN 0.1 AND 1"]
    values = [0.1, 0.7, -0.1, 0.5]
    rows = ", ".join(f"(float({value}))" for value in values)
    verdicts = spark.sql(f"SELECT array({', '.join(conditions)}) FROM VALUES {rows} AS t(f)").collect()
    script = """
        const { equal } = await import("node:assert");
        for (const [at, condition] of conditions.entries()) {
            const properties = { "delta.constraints.rule": condition };
            const options = { tableFormat: "delta", schema: "f float", properties };
            const table = await lakekit.createTable(`${path}/${at}`, options);
            for (const [row, f] of values.entries()) {
                const { code } = await table.append([{ f }]).catch((error) => error);
                equal(code, verdicts[row][at] ? undefined : "invalid-input", `${f} under ${condition}`);
            }
        }
    """
    call(script, path=tmp_path, conditions=conditions, values=values, verdicts=[row[0] for row in verdicts])


def test_rewrites_keep_partitions_that_name_no_zone(spark, tmp_path):
    path = tmp_path / "t"
    rows = "[1, 2, 3, 4].map((id) => ({ id, at: '2024-03-01T10:00:00Z' }))"
    options = "{ tableFormat: 'delta', schema: 'id int, at timestamptz', partitionBy: 'at' }"
    call(f"await lakekit.createTable(path, {{ ...{options}, from: {rows} }});", path=path)
    first = path / "_delta_log" / f"{0:020}.json"
    lines = [json.loads(line) for line in first.read_text().splitlines()]
    for line in lines:
        line.get("add", {}).get("partitionValues", {})["at"] = "2024-03-01 10:00:00"
    first.write_text("\n".join(map(json.dumps, lines)))
    script = """
        await table.append([{ id: 5, at: "2024-03-01T10:00:00Z" }]);
        await table.delete({ where: "id = 2" });
        await table.alter((await table.delete({ where: "id = 3" })).undo);
        await table.compact({ sortBy: "id" });
    """
    change(path, script)
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        hours = spark.sql(f"SELECT id, hour(at) FROM delta.`{path}` ORDER BY id").collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert [tuple(row) for row in hours] == [(1, 10), (3, 10), (4, 10), (5, 19)]
    assert DeltaTable(path).version() == 5
