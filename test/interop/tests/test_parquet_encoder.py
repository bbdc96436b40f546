"""lakekit's Parquet files, as PyArrow and DuckDB see them."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import types

from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.arrays import PRIMITIVES, random_array, random_nested_type, random_table
from interop.lakekit_command import run, scan
from interop.oracle.same_rows import assert_same_rows

ROWS = 45_000
BALLAST = 200


def with_ballast(table: pa.Table) -> pa.Table:
    return table.append_column("ballast", pa.repeat("x" * BALLAST, table.num_rows))


def write_arrow(table: pa.Table, path: Path, compression: str | None = None) -> Path:
    with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=17_001)
    return path


def data_file(table: Path) -> Path:
    [file] = table.glob("data/**/*.parquet")
    return file


def read_back(file: Path) -> pa.Table:
    table = pq.read_table(file, page_checksum_verification=True)
    table.validate(full=True)
    return table


def container(kind: str, name: str, optional: bool, child: pa.Field) -> pa.Field:
    inner = {
        "list": pa.list_(child.with_name("element")),
        "map": pa.map_(pa.string(), child.with_name("value")),
        "struct": pa.struct([child.with_name("member")]),
    }
    return pa.field(name, inner[kind], nullable=optional)


def nestings() -> Iterator[pa.Field]:
    """Each container, optional and required, around a leaf and around each other such container."""
    layers = list(product(["list", "map", "struct"], [True, False]))
    for number, (outer, inner, optional) in enumerate(product(layers, [None, *layers], [True, False])):
        child = pa.field("", pa.int32(), nullable=optional)
        if inner:
            child = container(inner[0], "", inner[1], child)
        yield container(outer[0], f"c{number}", outer[1], child)


def loosened(field: pa.Field) -> pa.Field:
    kind = field.type
    if types.is_struct(kind):
        kind = pa.struct([loosened(child) for child in kind])
    elif types.is_map(kind):
        kind = pa.map_(kind.key_field, loosened(kind.item_field))
    elif types.is_list(kind):
        kind = pa.list_(loosened(kind.value_field))
    return pa.field(field.name, kind)


def expected_nodes(field: pa.Field, definition: int = 0, repetition: int = 0) -> Iterator[tuple]:
    """By the format's rules: each node's repetition and name, and a leaf's greatest levels."""
    kind = field.type
    definition += field.nullable
    own = ("optional" if field.nullable else "required", field.name)
    if not types.is_nested(kind):
        yield (*own, definition, repetition)
        return
    yield own
    children = [kind.key_field, kind.item_field] if types.is_map(kind) else [kind.field(0)]
    repeated = not types.is_struct(kind)
    if repeated:
        yield ("repeated", "key_value" if types.is_map(kind) else "list")
    for child in children:
        yield from expected_nodes(child, definition + repeated, repetition + repeated)


def stored_nodes(schema: pq.ParquetSchema) -> Iterator[tuple]:
    leaves = iter(schema)
    for repetition, physical, name in re.findall(r"(\w+) (\S+) field_id=\S+ (\w+)", str(schema))[1:]:
        leaf = None if physical == "group" else next(leaves)
        yield (repetition, name, *([leaf.max_definition_level, leaf.max_repetition_level] if leaf else []))


def test_levels_follow_the_table_and_not_the_input(tmp_path, rng):
    schema = pa.schema(nestings())
    rows = pa.table([random_array(rng, field, 6_000) for field in schema], schema)
    assert rows.nbytes > 12 * 2**20, "too small for the parallel encoder"
    shape = write_arrow(rows.slice(0, 0), tmp_path / "shape.arrow")
    source = write_arrow(rows.cast(pa.schema(map(loosened, schema))), tmp_path / "rows.arrow")
    files = []
    for threads in (1, 2):
        table = tmp_path / f"table{threads}"
        run("create", table, "--from", shape)
        run("append", table, source, "--threads", threads)
        files.append(data_file(table))
        stored = pq.read_metadata(files[-1]).schema
        assert list(stored_nodes(stored)) == [node for field in schema for node in expected_nodes(field)]
        assert_same_rows(read_back(files[-1]), rows)
    assert files[0].read_bytes() == files[1].read_bytes()
    ids = re.findall(r"(?:optional|required) \S+ field_id=(\S+)", str(stored))[1:]
    assert sorted(map(int, ids)) == list(range(1, len(ids) + 1))


def test_a_required_input_fills_optional_nodes(tmp_path):
    tight = pa.schema([pa.field("x", pa.list_(pa.field("element", pa.int32(), nullable=False)), nullable=False)])
    run("create", tmp_path / "t", "--schema", "x list<int>")
    run("append", tmp_path / "t", write_arrow(pa.table({"x": [[], [1, 2]]}, tight), tmp_path / "rows.arrow"))
    file = pq.ParquetFile(data_file(tmp_path / "t"))
    assert list(stored_nodes(file.schema)) == [("optional", "x"), ("repeated", "list"), ("optional", "element", 3, 1)]
    assert file.read()["x"].to_pylist() == [[], [1, 2]]


def test_scan_writes_every_type(tmp_path, file, rng):
    nested = {f"n{index}": random_nested_type(rng, 3) for index in range(8)}
    rows = with_ballast(random_table(rng, PRIMITIVES | nested, ROWS))
    pq.write_table(rows, file)
    serial, parallel = (run("scan", file, "--format", "parquet", "--threads", threads) for threads in (1, 2))
    assert serial == parallel
    (tmp_path / "out.parquet").write_bytes(serial)
    assert_same_rows(read_back(tmp_path / "out.parquet"), rows)

    differing = "SELECT count(*) FROM (FROM read_parquet($1) EXCEPT ALL FROM read_parquet($2))"
    assert duckdb_connection("parquet").execute(differing, [str(tmp_path / "out.parquet"), str(file)]).fetchone() == (
        0,
    )


def test_statistics_match_pyarrows(tmp_path, file, rng):
    rows = random_table(rng, PRIMITIVES, 5_000)
    pq.write_table(rows, file, store_decimal_as_integer=True)
    run("scan", file, "-o", tmp_path / "out.parquet")
    ours, theirs = (pq.read_metadata(path).row_group(0) for path in (tmp_path / "out.parquet", file))
    for index, field in enumerate(rows.schema):
        chunk, wanted = ours.column(index), theirs.column(index).statistics
        assert chunk.has_offset_index, field.name
        if wanted is None:
            continue
        got = chunk.statistics
        assert got.null_count == wanted.null_count, field.name
        if not wanted.has_min_max:
            continue
        if types.is_floating(field.type) and pc.any(pc.is_nan(rows[field.name].cast(pa.float64()))).as_py():
            assert not got.has_min_max or (got.min_raw, got.max_raw) == (wanted.min_raw, wanted.max_raw), field.name
            continue
        assert chunk.has_column_index, field.name
        if chunk.physical_type == "BYTE_ARRAY":
            # Long bounds are cut, outwards.
            assert wanted.min_raw.startswith(got.min_raw), field.name
            assert got.max_raw >= wanted.max_raw, field.name
            assert len(wanted.max_raw) > 16 or got.max_raw == wanted.max_raw, field.name
        else:
            assert (got.min_raw, got.max_raw) == (wanted.min_raw, wanted.max_raw), field.name


def compressible_values(rng: np.random.Generator) -> list[bytes]:
    """Noise, runs, skewed bytes and near and far repeats, in sizes around the limits of blocks and tables."""
    sizes = [*range(20), 63, 255, 256, 1023, 1025, 16_383, 16_385, 65_536, 131_071, 131_073, 400_000]
    values = []
    for size in sizes:
        skewed = rng.geometric(rng.choice([0.02, 0.3, 0.95]), size).astype(np.uint8).tobytes()
        words = [rng.bytes(length) for length in rng.integers(1, 40, 200)]
        phrases = b"".join(words[pick] for pick in rng.integers(200, size=size // 10))[:size]
        values += [rng.bytes(size), bytes(size), skewed, phrases, (rng.bytes(size // 3 + 1) * 3)[:size]]
    return values


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "uncompressed"])
def test_codecs(tmp_path, rng, codec):
    values = compressible_values(rng)
    # A column for each value puts it in a page of its own.
    singles = pa.table({f"v{index}": pa.array([value], pa.binary()) for index, value in enumerate(values)})
    kinds = {name: PRIMITIVES[name] for name in ("flag", "i32", "i64", "f64", "dec9", "dec38", "born", "words")}
    for name, rows in {"singles": singles, "mixed": random_table(rng, kinds, ROWS)}.items():
        source = write_arrow(rows, tmp_path / f"{name}.feather", "lz4" if name == "mixed" else "zstd")
        run("create", tmp_path / name, "--from", source, "--property", f"write.parquet.compression-codec={codec}")
        file = data_file(tmp_path / name)
        assert pq.read_metadata(file).row_group(0).column(0).compression == codec.upper()
        assert_same_rows(read_back(file), rows)
        assert_same_rows(duckdb_connection("parquet").read_parquet(str(file)).to_arrow_table(), rows)


def test_a_dictionary_falls_back_and_pages_are_indexed_and_checksummed(tmp_path, file):
    count = 400_000
    late = np.where(np.arange(count) < 100_000, 7, np.arange(count))
    rows = pa.table({"id": np.arange(count), "few": np.arange(count) % 5, "late": late})
    pq.write_table(rows, file)
    out = tmp_path / "out.parquet"
    run("scan", file, "-o", out)
    assert_same_rows(read_back(out), rows)
    group = pq.read_metadata(out).row_group(0)
    assert [group.column(index).has_dictionary_page for index in range(3)] == [False, True, True]
    assert_same_rows(scan(out, "--where", "id BETWEEN 239999 AND 240000"), rows.slice(239_999, 2))

    damaged = bytearray(out.read_bytes())
    damaged[group.column(0).data_page_offset + 100] ^= 1
    with pytest.raises(OSError, match="checksum"):
        pq.read_table(pa.BufferReader(bytes(damaged)), page_checksum_verification=True)
