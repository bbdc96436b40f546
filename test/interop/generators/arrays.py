"""Seeded random Arrow arrays of any type that Parquet can hold."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from pyarrow import types

PRIMITIVES = {
    "flag": pa.bool_(),
    **{f"i{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": pa.type_for_alias(f"float{bits}") for bits in (16, 32, 64)},
    **{f"dec{digits}": pa.decimal128(digits, digits // 3) for digits in (2, 9, 12, 18, 25, 38)},
    "born": pa.date32(),
    "time_ms": pa.time32("ms"),
    "time_us": pa.time64("us"),
    "time_ns": pa.time64("ns"),
    **{f"local_{unit}": pa.timestamp(unit) for unit in ("ms", "us", "ns")},
    **{f"utc_{unit}": pa.timestamp(unit, "UTC") for unit in ("ms", "us", "ns")},
    "words": pa.string(),
    "bytes": pa.binary(),
    "fixed3": pa.binary(3),
    "fixed20": pa.binary(20),
    "guid": pa.uuid(),
    "nothing": pa.null(),
}
TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
SYLLABLES = ["a", "ka", "lo", "Mi", "zu", " ", "7", "é", "ß", "語", "\uffee", "🙂", "'", "-"]
ODD_FLOATS = [0.0, -0.0, np.nan, np.inf, -np.inf]


def random_table(rng: Generator, columns: dict[str, pa.DataType], rows: int) -> pa.Table:
    """A rising `id` comes first. Each other column is required or optional, by chance."""
    fields = [random_field(rng, name, arrow_type) for name, arrow_type in columns.items()]
    arrays = [random_array(rng, field, rows) for field in fields]
    return pa.table([np.arange(rows), *arrays], pa.schema([pa.field("id", pa.int64(), nullable=False), *fields]))


def random_field(rng: Generator, name: str, arrow_type: pa.DataType) -> pa.Field:
    return pa.field(name, arrow_type, nullable=types.is_null(arrow_type) or rng.random() < 0.75)


def random_nested_type(rng: Generator, depth: int) -> pa.DataType:
    if depth == 0:
        return rng.choice([leaf for leaf in PRIMITIVES.values() if leaf != pa.uuid()])

    def child(name: str) -> pa.Field:
        return random_field(rng, name, random_nested_type(rng, depth - 1 if rng.random() < 0.7 else 0))

    kind = rng.choice(["list", "struct", "map"])
    if kind == "struct":
        return pa.struct([child(f"m{index}") for index in range(rng.integers(1, 4))])
    return pa.list_(child("element")) if kind == "list" else pa.map_(pa.string(), child("value"))


def random_array(rng: Generator, field: pa.Field, length: int) -> pa.Array:
    kind = field.type
    if types.is_null(kind):
        return pa.nulls(length)
    nulls = random_nulls(rng, length) if field.nullable else np.zeros(length, bool)
    if types.is_struct(kind):
        children = [random_array(rng, child, length) for child in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=pa.array(nulls))
    if types.is_nested(kind):
        sizes = np.where(nulls, 0, rng.choice([0, 1, 2, 3, 20], length, p=[0.25, 0.3, 0.25, 0.19, 0.01]))
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        parts = [kind.key_field, kind.item_field] if types.is_map(kind) else [kind.value_field]
        children = [random_array(rng, part, int(offsets[-1])) for part in parts]
        container = pa.MapArray if types.is_map(kind) else pa.ListArray
        return container.from_arrays(offsets, *children, type=kind, mask=pa.array(nulls))
    # Few or many distinct values, scattered or in runs: each gives other dictionary widths and run lengths.
    distinct = int(rng.choice([1, 2, 17, 300, max(1, min(length, 20_000))]))
    picks = rng.integers(distinct, size=length)
    if rng.random() < 0.4:
        picks.sort()
    return random_values(rng, kind, distinct).take(pa.array(picks, mask=nulls))


def random_nulls(rng: Generator, length: int) -> np.ndarray:
    share = rng.choice([0, 0.02, 0.3, 0.9, 1], p=[0.2, 0.3, 0.35, 0.12, 0.03])
    run = rng.choice([1, 1, 100])
    return np.repeat(rng.random(length // run + 1) < share, run)[:length]


def random_values(rng: Generator, kind: pa.DataType, count: int) -> pa.Array:
    """Values without nulls, sorted half of the time so that statistics can prune."""
    if kind == pa.uuid():
        return pa.ExtensionArray.from_storage(kind, random_values(rng, kind.storage_type, count))
    values = python_values(rng, kind, count)
    return pa.array(sorted(values) if rng.random() < 0.5 else values, kind)


def python_values(rng: Generator, kind: pa.DataType, count: int) -> list:
    if types.is_boolean(kind):
        return (rng.random(count) < 0.5).tolist()
    if types.is_integer(kind):
        limits = np.iinfo(str(kind))
        values = rng.integers(limits.min, limits.max, count, limits.dtype, endpoint=True)
        values[2:4] = [limits.min, limits.max][: len(values[2:4])]
        return (values >> int(rng.choice([0, rng.integers(limits.bits)]))).tolist()
    if types.is_floating(kind):
        odd = rng.random(count) < rng.choice([0, 0.1])
        return np.where(odd, rng.choice(ODD_FLOATS, count), rng.normal(0, 1000, count)).tolist()
    if types.is_decimal(kind):
        digits = rng.integers(10, size=(count, kind.precision)).tolist()
        return [Decimal((int(rng.integers(2)), row[rng.integers(len(row)) :], -kind.scale)) for row in digits]
    if types.is_date32(kind):
        return rng.integers(-25_000, 50_000, count).tolist()
    if types.is_time(kind):
        return rng.integers(86_400 * TICKS_PER_SECOND[kind.unit], size=count).tolist()
    if types.is_timestamp(kind):
        ticks = TICKS_PER_SECOND[kind.unit]
        return rng.integers(-2 * 10**9 * ticks, 4 * 10**9 * ticks, count).tolist()
    if types.is_fixed_size_binary(kind):
        return [rng.bytes(kind.byte_width) for _ in range(count)]
    sizes = rng.choice([0, 1, 3, 6, 14, 150], count, p=[0.05, 0.1, 0.3, 0.3, 0.24, 0.01])
    if types.is_binary(kind):
        return [rng.bytes(size) for size in sizes]
    return ["".join(SYLLABLES[pick] for pick in rng.integers(len(SYLLABLES), size=size)) for size in sizes]
