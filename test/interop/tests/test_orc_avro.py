"""Iceberg tables whose data and delete files are ORC or Avro."""

from contextlib import contextmanager
from uuid import uuid4

import pyarrow as pa
import pyarrow.orc as orc
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from interop import lakekit_command as lakekit
from interop.engines.iceberg_commits import java_package, java_table
from interop.generators.arrays import PRIMITIVES, random_table
from interop.generators.iceberg_histories import MERGE_ON_READ
from interop.generators.spark_table import SparkTable
from interop.lakekit_library import change
from interop.oracle.known_rows import check_reads
from interop.oracle.same_rows import assert_same_rows
from interop.oracle.spark_rows import check_filters, check_state

CODECS = {"orc": ["zlib", "snappy", "lzo", "lz4", "zstd", "none"], "avro": ["gzip", "snappy", "zstd", "uncompressed"]}
SMALL_STRIPES = {"write.orc.stripe-size-bytes": 100_000, "orc.row.index.stride": 1000, "orc.compress.size": 4096}
KINDS = "flag i8 i16 i32 i64 f32 f64 dec2 dec9 dec18 dec38 born local_us utc_us words bytes"
COLUMNS = {name: PRIMITIVES[name] for name in KINDS.split()} | {
    "grid": pa.list_(pa.list_(pa.int64())),
    "place": pa.struct({"code": pa.int64(), "in": pa.struct({"city": pa.string(), "ok": pa.bool_()})}),
    "counts": pa.map_(pa.string(), pa.struct({"n": pa.decimal128(20, 2)})),
}


def commit_equality_deletes(table: SparkTable, file_format: str, ids: range) -> None:
    """By Iceberg's own writer."""
    iceberg, gateway = java_package(table.spark), table.spark.sparkContext._gateway
    target = java_table(table.spark, table.path)
    keys = target.schema().select(["id"])
    field_ids = gateway.new_array(gateway.jvm.int, 1)
    field_ids[0] = keys.findField("id").fieldId()
    builder = iceberg.data.GenericFileWriterFactory.Builder(target).equalityFieldIds(field_ids)
    builder.equalityDeleteRowSchema(keys).deleteFileFormat(iceberg.FileFormat.fromString(file_format))
    output = target.io().newOutputFile(f"{table.path}/data/{uuid4()}.{file_format}")
    encrypted = iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(output)
    writer = builder.build().newEqualityDeleteWriter(encrypted, target.spec(), None)
    for value in ids:
        record = iceberg.data.GenericRecord.create(keys)
        record.setField("id", value)
        writer.write(record)
    writer.close()
    target.newRowDelta().addDeletes(writer.toDeleteFile()).commit()


@pytest.mark.parametrize("file_format", CODECS)
def test_spark_table(spark, warehouse, seed, random, file_format):
    # Py4J passes a number as a long only if it is too large for an int.
    table = SparkTable(spark, warehouse / f"iceberg_{file_format}", "iceberg", seed, next_id=2**40)
    formats = {"write.format.default": file_format, "write.delete.format.default": file_format}
    table.create({"format-version": 2, **formats, **MERGE_ON_READ, **SMALL_STRIPES}, count=12_000)
    for codec in CODECS[file_format][1:]:
        table.alter(f"SET TBLPROPERTIES ('write.{file_format}.compression-codec' = '{codec}')")
        table.insert(1500)
    table.sql("DELETE FROM {t} WHERE pmod(id, 7) = 0")
    commit_equality_deletes(table, file_format, range(2**40, table.next_id, 97))
    table.alter(
        "ALTER COLUMN num TYPE bigint",
        "ALTER COLUMN ratio TYPE double",
        "ALTER COLUMN price TYPE decimal(20, 2)",
        "RENAME COLUMN place.city TO town",
        "ADD COLUMN sizes.value.note string",
    )
    check_state(table)
    change(table.path, 'await table.update({ where: "small = 1", set: { kind: "set" } });')
    written = spark.sql(f"SELECT DISTINCT _file FROM {table.name} WHERE kind = 'set'").collect()
    assert {row[0].rsplit(".")[-1] for row in written} == {"parquet"}
    check_state(table)
    check_filters(random, table, 4)


def adopt(folder, schema: pa.Schema, file, rows: int):
    """An Iceberg table of one ORC file that has no field ids."""
    catalog = InMemoryCatalog("local", warehouse=folder.as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", schema)
    with table.transaction() as transaction:
        transaction.set_properties({"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()})
        place = {"file_path": str(file), "file_format": FileFormat.ORC, "partition": Record()}
        sizes = {"record_count": rows, "file_size_in_bytes": file.stat().st_size}
        with transaction.update_snapshot().fast_append() as append:
            append.append_data_file(DataFile.from_args(content=DataFileContent.DATA, **place, **sizes))
    return table.metadata_location


@pytest.mark.parametrize(
    ("version", "codec", "stride", "dictionaries"),
    [("0.11", "uncompressed", 1000, 1), ("0.12", "zstd", 500, 0.5), ("0.12", "lz4", 0, 0)],
)
def test_arrow_orc(rng, random, tmp_path, version, codec, stride, dictionaries):
    rows = random_table(rng, COLUMNS, 30_000)
    file = tmp_path / "rows.orc"
    options = {"row_index_stride": stride or 10**6, "dictionary_key_size_threshold": dictionaries}
    orc.write_table(rows, file, file_version=version, compression=codec, stripe_size=2**19, **options)
    assert orc.ORCFile(file).nstripes > 1
    narrow = {"i8", "i16"}
    schema = pa.schema([field.with_type(pa.int32()) if field.name in narrow else field for field in rows.schema])
    table = adopt(tmp_path, schema, file, rows.num_rows)
    # PyArrow's writer misplaces values under a null struct, so what counts is what its reader finds in the file.
    check_reads(random, table, orc.read_table(file).cast(schema), filters=5)
    script = """
        const report = await table.scan({ where: "id = 20000" }).explain();
        if (report.rowsScanned > most) throw new Error(JSON.stringify(report));
    """
    change(table, script, most=stride or 29_000)


@contextmanager
def java_time_zone(spark, name: str):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(name))
    spark.conf.set("spark.sql.session.timeZone", name)
    try:
        yield
    finally:
        zones.setDefault(before)
        spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Lord_Howe"])
def test_orc_time_zones(spark, tmp_path, seed, zone):
    """A timestamp reads as what the writer's clock showed."""
    at = f"timestamp_micros(pmod(xxhash64(id, {seed}), 5000000000000000) - 3000000000000000)"
    with java_time_zone(spark, zone):
        frame = spark.sql(f"SELECT id, {at} AS at FROM range(0, 3000, 1, 1)")
        frame.write.orc(str(tmp_path / "files"))
        expected = frame.selectExpr("id", "cast(at AS timestamp_ntz) AS at").toArrow()
    table = adopt(tmp_path, expected.schema, next((tmp_path / "files").glob("*.orc")), expected.num_rows)
    assert_same_rows(lakekit.scan(table), expected)
