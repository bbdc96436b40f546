"""Column values as Python values that compare as SQL's do, and as SQL literals."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

WITH_LITERAL = [
    types.is_boolean,
    types.is_integer,
    types.is_float32,
    types.is_float64,
    types.is_decimal,
    types.is_date32,
    types.is_timestamp,
    types.is_string,
    types.is_large_string,
    types.is_binary,
    types.is_large_binary,
    types.is_fixed_size_binary,
]


def has_literal(arrow_type: pa.DataType) -> bool:
    return any(is_kind(arrow_type) for is_kind in WITH_LITERAL)


def comparable_values(column: pa.ChunkedArray) -> list[Any]:
    """Timestamps become integers, as Python's have no nanoseconds. Code point order is UTF-8's byte order."""
    return (column.cast(pa.int64()) if types.is_timestamp(column.type) else column).to_pylist()


def literal(value: Any, arrow_type: pa.DataType) -> str:
    if types.is_timestamp(arrow_type):
        return f"TIMESTAMP '{np.datetime64(value, arrow_type.unit)}'"
    if types.is_date32(arrow_type):
        return f"DATE '{value.isoformat()}'"
    if types.is_decimal(arrow_type):
        return f"{value:f}"
    if isinstance(value, float):
        return f"{value:.17e}"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper()
