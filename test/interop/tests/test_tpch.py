"""TPC-H's 22 queries on tables from which Spark has deleted rows, against DuckDB's answers on the rest."""

import pyarrow as pa
import pytest

from interop.engines.duckdb_connection import duckdb_connection
from interop.generators.tpch import generate, query_texts
from interop.lakekit_library import call

SCALE = 0.05
DELETES = {"lineitem": "(l_orderkey + l_linenumber) % 11 = 0 AND l_quantity < 25", "orders": "o_orderkey % 13 = 0"}
PROPERTIES = {
    "iceberg": "'format-version' = '2', 'write.delete.mode' = 'merge-on-read'",
    "delta": "'delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true'",
}
SCRIPT = """
const { writeFile } = await import("node:fs/promises");
for (const [at, text] of texts.entries())
  await writeFile(`${folder}/${at + 1}.arrow`, lakekit.query(text, options).encode("arrow"));
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("tpch"), SCALE)


@pytest.fixture(scope="module")
def answers(files) -> list[pa.Table]:
    connection = duckdb_connection("parquet")
    for file in files:
        connection.read_parquet(str(file)).filter(f"NOT ({DELETES.get(file.stem, 'false')})").create(file.stem)
    return [connection.sql(text).to_arrow_table() for text in query_texts()]


@pytest.mark.parametrize("table_format", PROPERTIES)
def test_tpch(spark, warehouse, files, answers, tmp_path, table_format):
    tables = {}
    for file in files:
        folder = tables[file.stem] = warehouse / f"tpch_{table_format}_{file.stem}"
        name = f"lake.{folder.name}" if table_format == "iceberg" else f"delta.`{folder}`"
        spark.sql(f"""CREATE TABLE {name} USING {table_format} TBLPROPERTIES ({PROPERTIES[table_format]})
            AS SELECT * FROM parquet.`{file}`""")
        if file.stem in DELETES:
            spark.sql(f"DELETE FROM {name} WHERE {DELETES[file.stem]}")
    assert all(answer.num_rows > 0 for answer in answers), "an empty answer would prove little"
    for options in [{}, {"memory": 2**20}]:
        call(SCRIPT, texts=query_texts(), options={"tables": tables, **options}, folder=tmp_path)
        for number, theirs in enumerate(answers, 1):
            ours = pa.ipc.open_stream(tmp_path / f"{number}.arrow").read_all()
            assert ours.schema.types == theirs.schema.types, f"query {number}"
            for own, expected in zip(ours.columns, theirs.columns, strict=True):
                wanted = expected.to_pylist()
                is_float = pa.types.is_floating(expected.type)
                assert own.to_pylist() == (pytest.approx(wanted, rel=1e-12) if is_float else wanted), f"query {number}"
