"""Commits that Spark's SQL cannot make, through Iceberg's Java library."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession


def java_package(spark: SparkSession) -> Any:
    return spark._jvm.org.apache.iceberg


def java_table(spark: SparkSession, path: Path) -> Any:
    return java_package(spark).spark.Spark3Util.loadIcebergTable(spark._jsparkSession, f"lake.`{path.name}`")


def commit_data_file(spark: SparkSession, path: Path, file: Path) -> None:
    """Adds a Parquet file, as it is, to an unpartitioned table."""
    table = java_table(spark, path)
    table.newAppend().appendFile(describe(java_package(spark).DataFiles.builder(table.spec()), file)).commit()


def commit_equality_deletes(spark: SparkSession, path: Path, keys: pa.Table) -> None:
    """Deletes from an unpartitioned table the rows that equal a row of `keys`."""
    table = java_table(spark, path)
    gateway = spark.sparkContext._gateway
    ids = gateway.new_array(gateway.jvm.int, keys.num_columns)
    fields = []
    for index, field in enumerate(keys.schema):
        ids[index] = table.schema().findField(field.name).fieldId()
        fields.append(field.with_metadata({"PARQUET:field_id": str(ids[index])}))
    file = path / "data" / f"{uuid4()}-equality-deletes.parquet"
    pq.write_table(pa.table(keys.columns, pa.schema(fields)), file, compression="zstd")
    builder = java_package(spark).FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
    table.newRowDelta().addDeletes(describe(builder, file)).commit()


def describe(builder: Any, file: Path) -> Any:
    builder.withPath(str(file)).withFileSizeInBytes(file.stat().st_size)
    return builder.withRecordCount(pq.read_metadata(file).num_rows).build()
