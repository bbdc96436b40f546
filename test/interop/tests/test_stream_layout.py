"""A stream's layout follows the table's schema and --large-lists, whatever was deleted or the file stored."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import lakekit_command as lakekit
from interop.engines.iceberg_commits import commit_data_file, commit_equality_deletes
from interop.oracle.same_rows import assert_same_rows

BATCH = 16
IDS = range(0, 6 * BATCH, 2)
DELETED = {
    "first_row": IDS[:1],
    "row_of_second_batch": IDS[BATCH + 3 : BATCH + 4],
    "no_match": [],
    "first_batch": IDS[:BATCH],
    "all_rows": IDS,
    "empty_file": IDS,
}
# The list types stored in the file, outer and inner, and the one that lakekit is asked for.
LAYOUTS = {
    "list": (pa.list_, pa.list_, pa.list_),
    "large": (pa.large_list, pa.large_list, pa.large_list),
    "mixed": (pa.large_list, pa.list_, pa.list_),
}


def schema_with(outer, inner):
    def field(name, kind, field_id):
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})

    grid = outer(field("element", inner(field("element", pa.int32(), 5)), 4))
    return pa.schema([field("id", pa.int64(), 1), field("grid", grid, 2), field("note", pa.string(), 3)])


def field_ids(fields):
    return [
        (field.metadata[b"PARQUET:field_id"], field_ids(map(field.type.field, range(field.type.num_fields))))
        for field in fields
    ]


def rows_of(ids, schema):
    grids = [None, [], [None], [[]], [[1, None], [2]]]
    return pa.Table.from_pylist([{"id": n, "grid": grids[n % 5], "note": f"row {n}"} for n in ids], schema)


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request):
    return request.param


@pytest.fixture(scope="module", params=DELETED)
def scenario(request):
    return request.param


@pytest.fixture(scope="module")
def table(spark, warehouse, layout, scenario):
    path = warehouse / f"{layout}_{scenario}"
    spark.sql(f"""
        CREATE OR REPLACE TABLE lake.{path.name} (id bigint, grid array<array<int>>, note string)
        TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')""")
    file = path / "data" / "rows.parquet"
    file.parent.mkdir(exist_ok=True)
    pq.write_table(rows_of([] if scenario == "empty_file" else IDS, schema_with(*LAYOUTS[layout][:2])), file)
    commit_data_file(spark, path, file)
    if scenario in ("no_match", "empty_file"):
        commit_equality_deletes(spark, path, pa.table({"id": [3]}))
    else:
        # The sum hides the predicate from Iceberg, which might otherwise drop the whole file.
        spark.sql(f"DELETE FROM lake.{path.name} WHERE id + 0 IN ({', '.join(map(str, DELETED[scenario]))})")
        assert list(path.glob("data/*.puffin"))
    return path


@pytest.mark.parametrize("columns", ["id,grid,note", "grid"])
def test_one_schema_for_the_stream(table, layout, scenario, columns):
    wanted = LAYOUTS[layout][2]
    expected = rows_of([n for n in IDS if n not in DELETED[scenario]], schema_with(wanted, wanted))
    expected = expected.select(columns.split(","))
    flags = ["--large-lists"] if wanted is pa.large_list else []
    result = lakekit.scan(table, "--select", columns, "--batch-size", BATCH, *flags)
    assert result.schema == expected.schema
    assert field_ids(result.schema) == field_ids(expected.schema)
    assert_same_rows(result, expected)
