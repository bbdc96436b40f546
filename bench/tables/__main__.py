"""Makes the named tables that are not there yet: python -m bench.tables FOLDER NAME..."""

import sys
from functools import partial
from pathlib import Path

from bench.tables.equality import make_equality
from bench.tables.events import make_cold, make_lookup, make_nested
from bench.tables.lineitem import (
    link_full,
    make_delta,
    make_full,
    make_one_group,
    make_source,
    make_tenth,
    make_text,
    make_vectors,
)
from bench.tables.many_files import make_delta_files, make_iceberg_files
from bench.tables.orc import make_orc
from bench.tables.shapes import make_long_strings, make_wide
from bench.tables.small_files import make_small_files
from bench.tables.tpch import make_tpch
from bench.tables.workshop import Recipe, Workshop

RECIPES: dict[str, Recipe] = {
    "lineitem.parquet": make_source,
    "full": make_full,
    "one-group.parquet": make_one_group,
    "nested": make_nested,
    "lookup": make_lookup,
    "cold": make_cold,
    "small-files-delta": make_small_files,
    "vectors": make_vectors,
    "equality": make_equality,
    "delta": make_delta,
    "orc": make_orc,
    "tenth.parquet": make_tenth,
    "narrow.parquet": partial(make_wide, columns=100),
    "wide.parquet": partial(make_wide, columns=1000),
    "long-strings.parquet": make_long_strings,
    "lineitem.csv": make_text,
    "lineitem.jsonl": make_text,
    "many-files": partial(make_iceberg_files, files=100_000),
    "many-files-delta": partial(make_delta_files, files=100_000),
    "fewer-files": partial(make_iceberg_files, files=10_000),
    "fewer-files-delta": partial(make_delta_files, files=10_000),
    "tpch-1": partial(make_tpch, scale=1),
    "tpch-10": partial(make_tpch, scale=10),
    "full-x10": partial(link_full, copies=10),
    "one-group-x10.parquet": partial(make_one_group, copies=10),
    "equality-keys-x10": partial(make_equality, keys=1_000_000),
    "equality-10-files": partial(make_equality, files=10),
    "equality-100-files": partial(make_equality, keys=1_000_000, files=100),
}

with Workshop(Path(sys.argv[1]), RECIPES) as shop:
    for name in sys.argv[2:]:
        shop.ensure(name)
