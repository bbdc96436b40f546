"""Reads the sink's tables with other engines."""

import json
from pathlib import Path

from serve_lines import serve

from interop.engines.duckdb_connection import duckdb_connection


def rows(path: str, format: str, select: str = "*", order: str = "ALL") -> list:
    with duckdb_connection(format) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        query = f"SELECT to_json(r) FROM (SELECT {select} FROM {format}_scan('{path}') ORDER BY {order}) r"
        return [json.loads(text) for (text,) in connection.execute(query).fetchall()]


def columns(path: str, format: str) -> list:
    with duckdb_connection(format) as connection:
        described = connection.execute(f"DESCRIBE SELECT * FROM {format}_scan('{path}')").fetchall()
        return [f"{name} {kind}" for name, kind, *_ in described]


def catalog_rows(name: str, properties: dict) -> list:
    """By PyIceberg, from a REST catalog."""
    from pyiceberg.catalog import load_catalog

    return load_catalog("test", **properties).load_table(name).scan().to_arrow().sort_by("id").to_pylist()


def totals(path: str, column: str) -> list:
    """By PyIceberg: the number of rows, and a column's sum."""
    from pyiceberg.table import StaticTable

    version = Path(path, "metadata/version-hint.text").read_text().strip()
    table = StaticTable.from_metadata(f"{path}/metadata/v{version}.metadata.json")
    values = table.scan(selected_fields=(column,)).to_arrow()[column].to_numpy()
    return [len(values), int(values.sum())]


serve(rows, columns, catalog_rows, totals)
