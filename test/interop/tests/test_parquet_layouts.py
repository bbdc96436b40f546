"""Files by PyArrow must read back as the rows that went in, whatever their types and layout."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import lakekit_command as lakekit
from interop.generators.arrays import PRIMITIVES, random_nested_type, random_table
from interop.generators.parquet_options import ENCODINGS, random_options
from interop.oracle.filters import random_test
from interop.oracle.known_rows import check_reads
from interop.oracle.same_rows import assert_same_rows

PAGE_VERSIONS = ["1.0", "2.0"]


def chunks(file):
    group = pq.read_metadata(file).row_group(0)
    return [group.column(index) for index in range(group.num_columns)]


@pytest.mark.parametrize("page_version", PAGE_VERSIONS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_type_in_every_encoding(rng, random, file, encoding, page_version):
    rows = random_table(rng, PRIMITIVES, 3000)
    pq.write_table(rows, file, **random_options(rng, rows, encoding) | {"data_page_version": page_version})
    assert any(encoding in chunk.encodings for chunk in chunks(file))
    check_reads(random, file, rows, filters=4)


@pytest.mark.parametrize("case", range(16))
def test_random_nesting(rng, random, file, case):
    columns = {f"n{index}": random_nested_type(rng, 1 + index % 4) for index in range(8)}
    rows = random_table(rng, columns, int(rng.integers(200, 2000)))
    pq.write_table(rows, file, **random_options(rng, rows))
    check_reads(random, file, rows)


@pytest.mark.parametrize("length", [0, 1, 8, 9, 129])
def test_short_files(rng, random, file, length):
    rows = random_table(rng, PRIMITIVES | {"nest": random_nested_type(rng, 3)}, length)
    pq.write_table(rows, file, **random_options(rng, rows))
    check_reads(random, file, rows, filters=1)


@pytest.mark.parametrize("page_version", PAGE_VERSIONS)
def test_dictionary_that_overflows(rng, random, file, page_version):
    numbers = np.concatenate([rng.integers(20, size=5000), rng.integers(10**12, size=5000)])
    numbers = pa.array(numbers, mask=rng.random(10_000) < 0.1)
    rows = pa.table({"number": numbers, "text": numbers.cast(pa.string())})
    pq.write_table(rows, file, dictionary_pagesize_limit=2000, data_page_size=1000, data_page_version=page_version)
    check_reads(random, file, rows, filters=4)
    # This value lies past the overflow, so the dictionary alone would rule it out.
    last = numbers.drop_null()[-1]
    assert lakekit.count(file, "--where", f"text = '{last}'") == numbers.to_pylist().count(last.as_py())


@pytest.mark.parametrize("dictionary", [True, False])
def test_int96(rng, random, file, dictionary):
    rows = random_table(rng, {"stamp": pa.timestamp("us"), "stamps": pa.list_(pa.timestamp("us"))}, 3000)
    pq.write_table(rows, file, use_deprecated_int96_timestamps=True, use_dictionary=dictionary)
    assert chunks(file)[1].physical_type == "INT96"
    check_reads(random, file, rows)


def test_bloom_filters_hide_no_value(rng, random, file):
    kinds = ["i8", "u32", "i64", "u64", "f32", "f64", "dec9", "dec25", "born", "utc_us", "words", "fixed3"]
    rows = random_table(rng, {name: PRIMITIVES[name] for name in kinds}, 4000)
    blooms = {name: {"ndv": 500} for name in kinds}
    pq.write_table(rows, file, row_group_size=500, use_dictionary=False, bloom_filter_options=blooms)
    for name in kinds:
        where = random_test(random, name, rows[name], "IN")
        assert_same_rows(lakekit.scan(file, "--where", where.sql), rows.filter(where.truth))


def test_one_member_of_a_struct(rng, file):
    inner = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})
    rows = random_table(rng, {"outer": pa.struct({"a": pa.string(), "inner": inner})}, 2000)
    pq.write_table(rows, file, **random_options(rng, rows))
    pruned = pa.struct({"inner": pa.struct({"tags": pa.list_(pa.string())})})
    expected = pa.table({"outer": pa.array(rows["outer"].to_pylist(), pruned)})
    assert_same_rows(lakekit.scan(file, "--select", "outer.inner.tags"), expected)


@pytest.mark.parametrize(("codec", "page_index"), [("zstd", True), ("snappy", False), ("none", True)])
def test_one_large_row_group_on_workers(rng, random, file, codec, page_index):
    columns = {name: PRIMITIVES[name] for name in ["flag", "i32", "f64", "dec18", "utc_us", "words"]}
    columns |= {"tags": pa.list_(pa.string()), "nest": random_nested_type(rng, 2)}
    rows = random_table(rng, columns, 400_000)
    noise = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(24), len(rows), [None, pa.py_buffer(rng.bytes(24 * len(rows)))]
    )
    rows = rows.append_column("noise", noise)
    pq.write_table(rows, file, row_group_size=len(rows), compression=codec, write_page_index=page_index)
    assert file.stat().st_size > 8 << 20
    for threads in (1, 3):
        assert_same_rows(lakekit.scan(file, "--threads", threads), rows)
    assert_same_rows(lakekit.scan(file, "--threads", 2, "--limit", 250_001), rows[:250_001])
    check_reads(random, file, rows, filters=3)
