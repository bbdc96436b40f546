"""What the random tables leave out: types that Spark lacks, every transform's values, version 1, defaults and refs."""

import os

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

from interop import lakekit_command as lakekit
from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.arrays import PRIMITIVES, random_table
from interop.oracle.same_rows import assert_same_rows

NUMBERS = ["identity({})", "bucket(7, {})", "truncate(1000, {})"]
BYTES = ["identity({})", "bucket(7, {})", "truncate(2, {})"]
DATES = ["identity({})", "bucket(7, {})", "year({})", "month({})", "day({})"]
TRANSFORMS = {
    **dict.fromkeys(["flag", "f32", "f64"], ("identity({})",)),
    **dict.fromkeys(["i32", "i64", "dec9", "dec38"], NUMBERS),
    **dict.fromkeys(["words", "bytes"], BYTES),
    **dict.fromkeys(["time_us", "fixed3", "guid"], NUMBERS[:2]),
    **dict.fromkeys(["local_us", "utc_us"], (*DATES, "hour({})")),
    "born": DATES,
}


def create(path, rows, *options):
    pq.write_table(rows, f"{path}.parquet")
    lakekit.run("create", path, "--from", f"{path}.parquet", *options)
    return StaticTable.from_metadata(str(path))


def plain(value):
    """As PyIceberg's transforms take it."""
    if pa.types.is_temporal(value.type):
        return value.value
    return value.as_py().bytes if value.is_valid and value.type == pa.uuid() else value.as_py()


@pytest.mark.parametrize("turn", range(6))
def test_partition_values_are_pyicebergs(rng, tmp_path, turn):
    rows = random_table(rng, {name: PRIMITIVES[name] for name in TRANSFORMS}, 12)
    # PyIceberg's Avro decoder rounds a double to a float.
    at = rows.schema.get_field_index("f64")
    rows = rows.set_column(at, rows.field(at), rows["f64"].cast(pa.float32(), safe=False).cast(pa.float64()))
    terms = [choices[turn % len(choices)].format(name) for name, choices in TRANSFORMS.items()]
    table = create(tmp_path / "t", rows, "--partition-by", ", ".join(terms))
    tasks = list(table.scan().plan_files())
    assert sum(task.file.record_count for task in tasks) == rows.num_rows
    for task in tasks:
        stored = pq.ParquetFile(task.file.file_path).read()
        for at, field in enumerate(table.spec().fields):
            source = table.schema().find_field(field.source_id)
            expected = field.transform.transform(source.field_type)(plain(stored[source.name][0]))
            found = task.file.partition[at]
            if str(field.transform).startswith("truncate") and source.name in ("i32", "i64") and expected is not None:
                # As in Iceberg's Java library, the least integers wrap around.
                assert (found - expected) % 2 ** int(source.name[1:]) == 0
            else:
                assert repr(getattr(found, "bytes", found)) == repr(expected), field.name


def test_types_that_spark_lacks(rng, tmp_path):
    rows = random_table(rng, {name: PRIMITIVES[name] for name in ("time_us", "fixed20", "local_ns", "guid")}, 300)
    table = create(tmp_path / "t", rows, "--format-version", 3, "--partition-by", "bucket(3, guid), year(local_ns)")
    assert_same_rows(table.scan().to_arrow(), rows, order_by="id")
    found = duckdb_connection("iceberg").sql(f"SELECT id, time_us, local_ns FROM iceberg_scan('{tmp_path / 't'}')")
    assert_same_rows(found.to_arrow_table(), rows.select(["id", "time_us", "local_ns"]), order_by="id")


def test_version_1_takes_writes_and_an_upgrade(spark, warehouse, tmp_path):
    path, file = warehouse / "first_version", tmp_path / "rows.csv"
    file.write_text("id,note\n7,x\n8,y\n")
    spark.sql(
        "CREATE TABLE lake.first_version USING iceberg PARTITIONED BY (bucket(2, id)) "
        "TBLPROPERTIES ('format-version' = '1') AS SELECT id, string(id) AS note FROM range(4)"
    )

    def ids():
        return sorted(row.id for row in spark.sql("SELECT id FROM lake.first_version").collect())

    lakekit.run("append", path, file)
    lakekit.run("delete", path, "--where", "id = 1")
    assert ids() == sorted(StaticTable.from_metadata(str(path)).scan().to_arrow()["id"].to_pylist()) == [0, 2, 3, 7, 8]
    lakekit.run("alter", path, "--format-version", 3, "--set-property", "write.delete.mode=merge-on-read")
    lakekit.run("delete", path, "--where", "id = 2")
    spark.sql("INSERT INTO lake.first_version VALUES (9, 'z')")
    assert ids() == [0, 3, 7, 8, 9]


def test_defaults_refs_and_nested_changes(spark, warehouse, tmp_path):
    path, file = warehouse / "altered", tmp_path / "rows.jsonl"
    file.write_text('{"id": 1, "s": {"a": 5}}\n')
    schema = 'id int not null, s struct<a: int not null>, "odd name" string'
    lakekit.run(
        "create", path, "--schema", schema, "--format-version", 3, "--partition-by", '"odd name"', "--from", file
    )
    defaults = ["d decimal(5, 2) default 1.50", "f float default 2", "t timestamptz default '2026-01-31T12:00:00Z'"]
    alterations = [word for column in [*defaults, "s.b string default 'x'"] for word in ("--add-column", column)]
    lakekit.run("alter", path, *alterations, "--widen-column", "s.a=long", "--make-optional", "id")
    lakekit.run("alter", path, "--create-tag", "first", "--create-branch", "audit")
    lakekit.run("append", path, file, "--branch", "audit")
    rows = spark.sql("SELECT id, s.a, s.b, string(d), f, string(t) FROM lake.altered VERSION AS OF 'audit'").collect()
    assert [tuple(row) for row in rows] == [(1, 5, "x", "1.50", 2.0, "2026-01-31 12:00:00")] * 2
    assert spark.sql("SELECT * FROM lake.altered VERSION AS OF 'first'").count() == 1
    for listing in ("files", "partitions", "manifests", "entries", "history"):
        assert len(spark.sql(f"SELECT * FROM lake.altered.{listing}").collect()) == 1


def test_duckdb_tells_the_vectors_of_one_commit_apart(tmp_path):
    """It takes a Puffin file's first blob for all, if that is most of the file and the file is not new."""
    path, ids = tmp_path / "t", range(20_010)
    rows = pa.table({"id": ids, "gone": [at % 3 == 0 if at < 20_000 else at == 20_005 for at in ids]})
    create(path, rows, "--format-version", 3, "--partition-by", "truncate(20000, id)")
    lakekit.run("delete", path, "--where", "gone = TRUE")
    for file in path.rglob("*.puffin"):
        os.utime(file, (1e9, 1e9))
    found = duckdb_connection("iceberg").sql(f"SELECT * FROM iceberg_scan('{path}')").to_arrow_table()
    assert_same_rows(found, rows.filter(pc.invert(rows["gone"])), order_by="id")
