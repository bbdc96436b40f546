"""Files by DuckDB and Polars, whose encoders make other choices than PyArrow's."""

import polars as pl
import pyarrow as pa
import pytest

from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.arrays import PRIMITIVES, random_table
from interop.oracle.known_rows import check_reads

KINDS = "flag i8 i16 i32 i64 u8 u32 u64 f32 f64 dec2 dec9 dec18 dec38 born local_us local_ns utc_us words bytes"
COLUMNS = {name: PRIMITIVES[name] for name in KINDS.split()} | {
    "grid": pa.list_(pa.list_(pa.int32())),
    "parts": pa.list_(pa.struct({"label": pa.string(), "weight": pa.float64()})),
    "place": pa.struct({"code": pa.int64(), "tags": pa.list_(pa.string())}),
}


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zstd", "lz4_raw"])
def test_duckdb(rng, random, file, codec, version):
    with duckdb_connection("parquet") as connection:
        connection.register("source", random_table(rng, COLUMNS, 10_000))
        query = "SELECT *, if(id % 5 = 0, NULL, MAP {'a': i32, 'b': NULL}) AS counts FROM source"
        options = f"COMPRESSION {codec}, PARQUET_VERSION {version}, ROW_GROUP_SIZE 4096"
        connection.execute(f"COPY ({query}) TO '{file}' ({options})")
        # Its dictionaries merge -0 with 0, so the rows that went in are not quite the file's.
        rows = connection.read_parquet(str(file)).to_arrow_table()
    check_reads(random, file, rows, filters=3)


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zstd", "lz4", "gzip", "brotli"])
def test_polars(rng, random, file, codec):
    rows = random_table(rng, COLUMNS, 10_000)
    frame = pl.from_arrow(rows)
    frame.write_parquet(file, compression=codec, row_group_size=4000, data_page_size=int(rng.choice([500, 1 << 20])))
    check_reads(random, file, rows, filters=3)
