"""Random filters, each with the rows that it keeps, worked out value by value in Python.

Their SQL means the same to lakekit and to Spark.
"""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from interop.oracle.literals import comparable_values, has_literal, literal

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
KINDS = [*COMPARISONS, "=", "IN", "BETWEEN", "LIKE", "NULL"]


@dataclass
class Filter:
    sql: str
    truth: pa.Array
    """True, false or null for each row."""


def random_filter(rng: Random, table: pa.Table, depth: int = 2) -> Filter:
    shape = rng.choice(["test", "test", "test", "AND", "OR", "NOT"]) if depth else "test"
    if shape == "test":
        return random_test(rng, *rng.choice(list(leaves(table))), rng.choice(KINDS))
    left = random_filter(rng, table, depth - 1)
    if shape == "NOT":
        return Filter(f"NOT ({left.sql})", pc.invert(left.truth))
    right = random_filter(rng, table, depth - 1)
    combine = pc.and_kleene if shape == "AND" else pc.or_kleene
    return Filter(f"({left.sql}) {shape} ({right.sql})", combine(left.truth, right.truth))


def leaves(table: pa.Table) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """The columns that a filter can compare, by their dotted names."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return ((field.name, table[field.name]) for field in table.schema if has_literal(field.type))


def random_test(rng: Random, name: str, column: pa.ChunkedArray, kind: str) -> Filter:
    values = comparable_values(column)
    # Literals come from the column, so that they fall on the very bounds that pruning relies on.
    usable = [value for value in values if value is not None and (not isinstance(value, float) or math.isfinite(value))]
    if kind == "NULL" or not usable:
        missing = column.combine_chunks().is_null()
        return rng.choice([Filter(f"{name} IS NULL", missing), Filter(f"{name} IS NOT NULL", pc.invert(missing))])

    def test(sql: str, holds: Callable[[Any], bool]) -> Filter:
        # Literals are finite, so NaN, which is above every number, behaves as infinity does.
        truth = [None if value is None else holds(value if value == value else math.inf) for value in values]
        return Filter(f"{name} {sql}", pa.array(truth, pa.bool_()))

    picks = rng.choices(usable, k=3)
    if kind == "IN":
        return test(f"IN ({', '.join(literal(pick, column.type) for pick in picks)})", lambda value: value in picks)
    if kind == "LIKE" and isinstance(picks[0], str):
        prefix = picks[0][: rng.randint(1, 4)]
        if prefix.isalnum():
            return test(f"LIKE '{prefix}%'", lambda value: value.startswith(prefix))
    if kind in COMPARISONS:
        return test(f"{kind} {literal(picks[0], column.type)}", lambda value: COMPARISONS[kind](value, picks[0]))
    low, high = sorted(picks[:2])
    bounds = f"{literal(low, column.type)} AND {literal(high, column.type)}"
    return test(f"BETWEEN {bounds}", lambda value: low <= value <= high)
