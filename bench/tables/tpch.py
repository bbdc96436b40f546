"""The eight tables of TPC-H as Parquet, and the texts of its 22 queries."""

import json
from pathlib import Path

from bench.tables.workshop import Workshop
from interop.generators.tpch import generate, query_texts


def make_tpch(shop: Workshop, path: Path, scale: int) -> None:
    generate(path, scale)
    (path / "queries.json").write_text(json.dumps(query_texts()))
