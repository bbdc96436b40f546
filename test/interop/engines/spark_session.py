"""A local Spark that reads and writes Iceberg and Delta."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession


@contextmanager
def spark_session(warehouse: Path, small: bool = False) -> Iterator[SparkSession]:
    """The Iceberg table `lake.NAME` lies in `warehouse/NAME`. Delta tables are named by path."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "4g",
            "spark.driver.extraClassPath": str(Path(os.environ["LAKEKIT_JARS"]) / "*"),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,"
            "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.lake.type": "hadoop",
            "spark.sql.catalog.lake.warehouse": str(warehouse),
            "spark.sql.catalog.lake.cache-enabled": "false",
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "2",
            "spark.databricks.delta.snapshotPartitions": "1",
        }
        if small:
            # On a few rows, compiling costs far more than it saves.
            settings["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms1g"
            settings["spark.sql.codegen.wholeStage"] = "false"
            settings["spark.sql.adaptive.enabled"] = "false"
        # Two cores whatever the machine, since their number decides how many files a table gets.
        spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        try:
            yield spark
        finally:
            spark.stop()
