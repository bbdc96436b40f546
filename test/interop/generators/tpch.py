"""TPC-H's data from tpchgen, and its queries from DuckDB's extension."""

import subprocess
import sys
from pathlib import Path

from interop.engines.duckdb_connection import duckdb_connection


def generate(folder: Path, scale: float) -> list[Path]:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "-q", "-s", str(scale), "-o", folder], check=True)
    return sorted(folder.glob("*.parquet"))


def query_texts() -> list[str]:
    texts = duckdb_connection("tpch").sql("SELECT query FROM tpch_queries() ORDER BY query_nr")
    return [text for (text,) in texts.fetchall()]
