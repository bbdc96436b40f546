"""Variants, shapes and Spark's old calendar, with Spark as the reference."""

import json
import struct
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

from interop import lakekit_command as lakekit
from interop.engines.iceberg_commits import java_package, java_table
from interop.generators.spark_table import SparkTable
from interop.lakekit_library import call
from interop.oracle.same_rows import assert_same_rows

ZONES = ["UTC", "America/Los_Angeles", "Europe/Paris", "Asia/Kolkata", "+05:45", "Asia/Manila"]


def random_json(random: Random, depth: int = 3) -> str:
    kind = random.choice(["leaf", "leaf", "array", "object"] if depth else ["leaf"])
    count = random.choice([0, 1, 3, 300 if depth == 1 else 4])
    if kind == "array":
        return "[" + ",".join(random_json(random, depth - 1) for _ in range(count)) + "]"
    if kind == "object":
        keys = random.sample(["a", "b", "B", "", "é", "語", *(f"k{index}" for index in range(count))], count)
        return "{" + ",".join(f'"{key}":{random_json(random, depth - 1)}' for key in keys) + "}"
    digits = str(random.randrange(10 ** random.choice([1, 3, 9, 18, 19, 30])))
    text = json.dumps('x"\n🙂' * random.choice([0, 1, 20]))
    return random.choice(["null", "true", "false", digits, f"-{digits}1".replace("-0", "-"), f"{digits}.025", text])


def exact(text: str | None):
    return text and json.loads(text, parse_float=Decimal)


def printed(table: SparkTable) -> dict:
    rows = map(exact, lakekit.run("scan", table.path, "--format", "jsonl").decode().splitlines())
    return {int(row["id"]): row["v"] for row in rows}


def by_spark(table: SparkTable, expression: str = "to_json(v)") -> dict:
    return {row[0]: exact(row[1]) for row in table.spark.sql(f"SELECT id, {expression} FROM {table.name}").collect()}


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_variants(spark, warehouse, tmp_path, seed, random, table_format):
    table = SparkTable(spark, warehouse / f"variants_{table_format}", table_format, seed)
    texts = [f'{{"b":{index},"a":{random_json(random)}}}' if index % 2 else random_json(random) for index in range(200)]
    source = tmp_path / "rows.jsonl"
    source.write_text("".join(f'{{"id":{index},"v":{text}}}\n' for index, text in enumerate(texts)))
    version = ["--format-version", 3] if table_format == "iceberg" else []
    lakekit.run("create", table.path, "--schema", "id int, v variant", "--table-format", table_format, *version)
    lakekit.run("append", table.path, source)
    expected = dict(enumerate(map(exact, texts)))
    assert by_spark(table) == printed(table) == expected
    # Spark finds a key by binary search, so this fails if keys are out of order.
    found = by_spark(table, "to_json(try_variant_get(v, '$.b'))")
    assert found == {key: value.get("b") if isinstance(value, dict) else None for key, value in expected.items()}

    if table_format == "delta":
        table.alter("SET TBLPROPERTIES ('delta.enableVariantShredding' = 'true')")
    formats = ["parquet", "avro"] if table_format == "iceberg" else ["parquet"]
    for step, file_format in enumerate(formats, 1):
        if table_format == "iceberg":
            shreds = "'write.parquet.shred-variants' = 'true'"
            table.alter(f"SET TBLPROPERTIES ('write.format.default' = '{file_format}', {shreds})")
        table.sql(f"INSERT INTO {{t}} SELECT id + {step * 200}, v FROM {{t}} WHERE id < 200 AND id % 2 = 1")
        expected |= {key + step * 200: expected[key] for key in range(1, 200, 2)}
    if table_format == "iceberg":
        # Spark cannot write a variant to ORC.
        rows = lakekit.scan(table.path, "--where", "id < 200")
        orc.write_table(rows, tmp_path / "rows.orc")
        table.sql("DELETE FROM {t} WHERE id < 200")
        names = [{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["v"]}]
        table.alter(f"SET TBLPROPERTIES ('schema.name-mapping.default' = '{json.dumps(names)}')")
        target = java_table(spark, table.path)
        entry = java_package(spark).DataFiles.builder(target.spec()).withPath(str(tmp_path / "rows.orc"))
        entry.withFileSizeInBytes((tmp_path / "rows.orc").stat().st_size).withRecordCount(200)
        target.newAppend().appendFile(entry.build()).commit()
    assert printed(table) == expected


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_shapes(spark, warehouse, seed, table_format):
    table = SparkTable(spark, warehouse / f"shapes_{table_format}", table_format, seed)
    point = struct.pack("<BIdd", 1, 1, 30.5, -10.25)
    script = """
        const schema = "id int, flat geometry('EPSG:3857'), round geography";
        const shape = Buffer.from(hex, "hex");
        const formatVersion = tableFormat === "iceberg" ? 3 : undefined;
        const from = [{ id: 0, flat: shape, round: shape }, { id: 1 }];
        await lakekit.createTable(path, { schema, tableFormat, formatVersion, from });
    """
    call(script, path=table.path, hex=point.hex(), tableFormat=table_format)
    if table_format == "iceberg":
        spark.conf.set("spark.sql.geospatial.enabled", "true")
        table.sql("INSERT OVERWRITE {t} SELECT * FROM {t}")
        query = f"SELECT st_asbinary(flat), st_srid(flat), st_asbinary(round), st_srid(round) FROM {table.name}"
        assert {tuple(row) for row in spark.sql(query).collect()} == {(point, 3857, point, 4326), (None,) * 4}
    else:
        # Spark has no shapes in Delta yet, but Delta's own kernel does.
        kernel = spark._jvm.io.delta.kernel
        engine = kernel.defaults.engine.DefaultEngine.create(spark._jsc.hadoopConfiguration())
        schema = kernel.Table.forPath(engine, str(table.path)).getLatestSnapshot(engine).getSchema()
        types = [schema.get(name).getDataType().simpleString() for name in ("flat", "round")]
        assert types == ["geometry(EPSG:3857)", "geography(OGC:CRS84, spherical)"]
        assert pq.read_table(next(table.path.glob("*.parquet")))["flat"].to_pylist() == [point, None]
    rows = lakekit.scan(table.path).sort_by("id")
    assert rows["flat"].to_pylist() == rows["round"].to_pylist() == [point, None]
    assert b"EPSG:3857" in rows.schema.field("flat").metadata[b"ARROW:extension:metadata"]


def test_old_calendar(spark, tmp_path, seed):
    """Every day near a change of the calendars' difference, and random times, in each of Spark's encodings."""
    starts = ", ".join(f"DATE '{year:04}-02-25'" for year in range(100, 1600, 100))
    day = f"if(id < 192, element_at(array({starts}, DATE '1582-10-02'), int(id / 12) + 1) + int(id % 12), "
    day += f"DATE '0001-01-01' + int(pmod(hash(id, {seed}), 720000)))"
    at = f"timestamp_micros(unix_date(day) * 86400000000 + pmod(xxhash64(id, {seed}), 86400000000))"
    rows = spark.sql(f"SELECT id, day, {at} AS at FROM (SELECT id, {day} AS day FROM range(0, 1000, 1, 1))")
    settings = {"datetimeRebaseModeInWrite": "LEGACY", "int96RebaseModeInWrite": "LEGACY"}
    try:
        for step, zone in enumerate(ZONES):
            encoding = ["TIMESTAMP_MICROS", "INT96", "TIMESTAMP_MILLIS"][step % 3]
            for name, value in (settings | {"outputTimestampType": encoding}).items():
                spark.conf.set(f"spark.sql.parquet.{name}", value)
            spark.conf.set("spark.sql.session.timeZone", zone)
            rows.write.parquet(str(tmp_path / str(step)))
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        for name in (*settings, "outputTimestampType"):
            spark.conf.unset(f"spark.sql.parquet.{name}")
    with pytest.raises(AssertionError, match="Asia/Manila, have since been revised"):
        lakekit.scan(tmp_path / str(len(ZONES) - 1))
    for step in range(len(ZONES) - 1):
        expected = spark.read.parquet(str(tmp_path / str(step))).where("day < DATE '1300-03-01' OR at > '1582-10-04'")
        result = lakekit.scan(tmp_path / str(step), "--where", "day < DATE '1300-03-01' OR at > '1582-10-04'")
        in_micros = result.set_column(2, "at", result["at"].cast(pa.timestamp("us", "UTC")))
        assert_same_rows(in_micros, expected.toArrow(), order_by="id")
