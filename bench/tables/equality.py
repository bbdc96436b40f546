"""Lineitem with equality deletes, which Spark reads but does not write."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.tables.lineitem import link_full
from bench.tables.workshop import Workshop
from interop.engines.iceberg_commits import commit_equality_deletes

MATCHING_KEYS = 100_000


def make_equality(shop: Workshop, path: Path, keys: int = MATCHING_KEYS, files: int = 1) -> None:
    """Commits each delete file on its own, as a stream of changes would."""
    link_full(shop, path)
    for part in np.array_split(order_keys(shop, keys), files):
        commit_equality_deletes(shop.spark, path, pa.table({"l_orderkey": part}))


def order_keys(shop: Workshop, count: int) -> np.ndarray:
    """Keys past the first 100,000 fall in the gaps between orders, so every such table keeps the same rows."""
    random = np.random.default_rng(1)
    used = np.unique(pq.read_table(shop.ensure("lineitem.parquet"), columns=["l_orderkey"]).column(0).to_numpy())
    matching = random.choice(used, MATCHING_KEYS, replace=False)
    gaps = random.choice(np.setdiff1d(np.arange(used[-1]), used), count - MATCHING_KEYS, replace=False)
    return random.permutation(np.concatenate([matching, gaps]))
