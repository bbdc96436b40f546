"""Columns whose meaning is not in their Parquet type keep it, or are refused."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from interop.lakekit_command import run, scan

PERIOD = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}


def refused(pattern: str, *args: object) -> None:
    with pytest.raises(AssertionError, match=pattern):
        run(*args)


def with_index(name: str | None, start: int, stop: int, step: int) -> pa.Table:
    """Three rows, with the notes that pandas leaves for a RangeIndex."""
    index = {"kind": "range", "name": name, "start": start, "stop": stop, "step": step}
    return pa.table({"item": ["bolt", "nut", "pin"]}, metadata={"pandas": json.dumps({"index_columns": [index]})})


@pytest.mark.parametrize(
    ("values", "kind", "unit"),
    [
        ([90], pa.duration("s"), "seconds"),
        ([[90]], pa.list_(pa.duration("ms")), "milliseconds"),
        ([{"a": 1, "b": 90}], pa.struct({"a": pa.int64(), "b": pa.duration("us")}), "microseconds"),
        ([[("k", 90)]], pa.map_(pa.string(), pa.duration("ns")), "nanoseconds"),
    ],
)
def test_a_duration_does_not_enter_a_table(file: Path, values: list, kind: pa.DataType, unit: str) -> None:
    pq.write_table(pa.table({"id": [1], "wait": pa.array(values, kind)}), file)
    table = file.with_name("table")
    refused(f"duration in {unit}", "create", table, "--from", file)
    refused(f"duration in {unit}", "copy", file, table)
    assert "90" in str(scan(file)["wait"].to_pylist())
    run("copy", file, table, "--select", "id")


def test_durations_in_two_units_are_not_mixed(tmp_path: Path) -> None:
    for unit, value in [("s", 90), ("ms", 90_000)]:
        pq.write_table(
            pa.table({"id": [1], "wait": pa.array([value], pa.duration(unit))}), tmp_path / f"{unit}.parquet"
        )
    refused("units that differ", "scan", tmp_path)
    refused("units that differ", "count", tmp_path, "--where", "wait > 100")
    assert scan(tmp_path, "--select", "id").num_rows == 2


def test_an_interval_does_not_enter_a_table(file: Path) -> None:
    duckdb.sql(f"COPY (SELECT INTERVAL 90 SECONDS AS wait) TO '{file}'")
    refused("duration in months, days", "create", file.with_name("table"), "--from", file)


def test_periods_are_refused(file: Path) -> None:
    months = pa.table([[662]], schema=pa.schema([pa.field("month", pa.int64(), metadata=PERIOD)]))
    pq.write_table(months, file)
    feather.write_feather(months, file.with_suffix(".feather"))
    refused("month.*period", "scan", file)
    for source in [file, file.with_suffix(".feather")]:
        refused("month.*period", "create", file.with_name("table"), "--from", source)


def test_a_named_range_index_is_a_column(tmp_path: Path) -> None:
    folder = tmp_path / "parts"
    folder.mkdir()
    files = [folder / "a.parquet", folder / "b.parquet"]
    pq.write_table(with_index("order", 2**53, 2**53 + 3, 1), files[0], row_group_size=2)
    pq.write_table(with_index("order", 10, 1, -4), files[1])
    run("create", tmp_path / "loaded", "--from", *files)
    run("copy", folder, tmp_path / "copied")
    for name in ["parts", "loaded", "copied"]:
        assert scan(tmp_path / name)["order"].to_pylist() == [2**53, 2**53 + 1, 2**53 + 2, 10, 6, 2]
    assert scan(folder, "--where", f'"order" IN (6, {2**53 + 2})')["item"].to_pylist() == ["pin", "nut"]
    feather.write_feather(with_index("order", 0, 3, 1), tmp_path / "a.feather")
    refused("reset_index", "create", tmp_path / "other", "--from", tmp_path / "a.feather")


@pytest.mark.parametrize("table", [with_index(None, 0, 3, 1), with_index("item", 0, 3, 1), with_index("n", 0, 9, 1)])
def test_an_index_that_is_unnamed_stored_or_stale_is_no_column(file: Path, table: pa.Table) -> None:
    pq.write_table(table, file)
    assert scan(file).column_names == ["item"]


def test_variants_read_from_a_folder(tmp_path: Path) -> None:
    for name, value in [("a", "{'n': 3}"), ("b", "[1, 2]")]:
        duckdb.sql(f"COPY (SELECT ({value})::VARIANT AS v) TO '{tmp_path / name}.parquet'")
    assert [json.loads(line) for line in run("scan", tmp_path).splitlines()] == [{"v": {"n": 3}}, {"v": [1, 2]}]
