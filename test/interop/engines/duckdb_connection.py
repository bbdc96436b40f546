"""DuckDB with extensions from their pinned wheels, never from the network."""

import sysconfig

import duckdb

EXTENSIONS = {"iceberg": ["avro", "iceberg"], "delta": ["delta"], "parquet": [], "tpch": ["tpch"]}


def extension_files(table_format: str) -> list[str]:
    packages = sysconfig.get_path("purelib")
    return [
        f"{packages}/duckdb_extension_{name}/extensions/v{duckdb.__version__}/{name}.duckdb_extension"
        for name in EXTENSIONS[table_format]
    ]


def duckdb_connection(table_format: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for file in extension_files(table_format):
        connection.load_extension(file)
    return connection
