"""Seeded choices among the ways in which PyArrow can lay a Parquet file out."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
PHYSICAL_TYPES_BY_ENCODING = {
    "PLAIN": {"BOOLEAN", "INT32", "INT64", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"},
    "RLE": {"BOOLEAN"},
    "DELTA_BINARY_PACKED": {"INT32", "INT64"},
    "DELTA_LENGTH_BYTE_ARRAY": {"BYTE_ARRAY"},
    "DELTA_BYTE_ARRAY": {"BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"},
    "BYTE_STREAM_SPLIT": {"INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"},
}
ENCODINGS = [*PHYSICAL_TYPES_BY_ENCODING, "RLE_DICTIONARY"]


def random_options(rng: Generator, table: pa.Table, encoding: str | None = None) -> dict[str, Any]:
    """Arguments for `write_table`. Columns that can take `encoding` get it, and the others a random one."""
    decimals_as_integers = rng.random() < 0.5
    physical = physical_types(table, decimals_as_integers)
    encodings = {}
    for path, physical_type in physical.items():
        allowed = [name for name, takes in PHYSICAL_TYPES_BY_ENCODING.items() if physical_type in takes]
        allowed += ["RLE_DICTIONARY"] * 2
        encodings[path] = encoding if encoding in allowed else str(rng.choice(allowed))
    return {
        "compression": str(rng.choice(CODECS)),
        "data_page_version": str(rng.choice(["1.0", "2.0"])),
        "data_page_size": int(rng.choice([64, 2000, 1 << 20])),
        "write_batch_size": int(rng.choice([7, 100, 1024])),
        "row_group_size": max(1, table.num_rows // int(rng.choice([1, 2, 7])) + 1),
        "use_dictionary": [path for path, name in encodings.items() if name == "RLE_DICTIONARY"],
        "column_encoding": {path: name for path, name in encodings.items() if name != "RLE_DICTIONARY"},
        # The small limit makes a dictionary overflow, so that the rest of its column falls back to plain pages.
        "dictionary_pagesize_limit": int(rng.choice([500, 1 << 20])),
        "store_decimal_as_integer": decimals_as_integers,
        "write_statistics": rng.random() < 0.85,
        "write_page_index": rng.random() < 0.6,
        "write_page_checksum": rng.random() < 0.5,
        "bloom_filter_options": {
            path: {"ndv": max(1, table.num_rows)}
            for path, physical_type in physical.items()
            if physical_type != "BOOLEAN" and rng.random() < 0.3
        },
        "store_schema": rng.random() < 0.5,
    }


def physical_types(table: pa.Table, decimals_as_integers: bool) -> dict[str, str]:
    sink = pa.BufferOutputStream()
    pq.write_table(table.schema.empty_table(), sink, store_decimal_as_integer=decimals_as_integers)
    return {column.path: column.physical_type for column in pq.ParquetFile(sink.getvalue()).schema}
