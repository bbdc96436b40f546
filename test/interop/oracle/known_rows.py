"""Checks of a table or file whose rows are known beforehand."""

from pathlib import Path
from random import Random

import pyarrow as pa

from interop import lakekit_command as lakekit
from interop.oracle.filters import random_filter
from interop.oracle.same_rows import assert_same_rows


def check_reads(random: Random, path: Path, rows: pa.Table, filters: int = 2, order_by: str | None = None) -> None:
    """Reads everything, then through random filters, projections and batch sizes."""
    assert_same_rows(lakekit.scan(path), rows, order_by)
    for attempt in range(filters):
        where = random_filter(random, rows)
        kept = rows.filter(where.truth)
        columns = random.sample(rows.column_names, random.randint(1, rows.num_columns))
        if order_by and order_by not in columns:
            columns.append(order_by)
        # Tiny batches of a large file would only be slow.
        batch_size = max(random.choice([1, 7, 100, 4096, 65_536]), rows.num_rows // 200)
        options = ["--select", ",".join(columns), "--batch-size", batch_size, "--threads", random.choice([1, 2, 3])]
        result = lakekit.scan(path, "--where", where.sql, *options)
        assert_same_rows(result, kept.select(columns), order_by)
        assert all(batch.num_rows <= batch_size for batch in result.to_batches())
        if attempt == 0:
            assert lakekit.count(path, "--where", where.sql) == kept.num_rows
