"""The changes between two states, applied to the rows of the first, must give those of the second."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from interop import lakekit_command as lakekit


def changes(table: Path, *args: object) -> pa.Table:
    return pa.ipc.open_stream(lakekit.run("changes", table, "--format", "arrow", *args)).read_all()


def row_texts(rows: pa.Table, columns: list[str]) -> list[str]:
    return [repr(row) for row in rows.select(columns).to_pylist()]


def check_changes(changed: pa.Table, before: pa.Table, after: pa.Table, columns: list[str]) -> None:
    rows = Counter(row_texts(before, columns))
    for row, kind in zip(row_texts(changed, columns), changed["_change_type"].to_pylist(), strict=True):
        rows[row] += 1 if kind in ("insert", "update_postimage") else -1
        assert rows[row] >= 0, f"{kind} of a row that is not there: {row}"
    assert +rows == Counter(row_texts(after, columns))
