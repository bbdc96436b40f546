from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from interop.oracle.known_rows import check_reads

ORDERS = Path(__file__).parents[3] / "demo" / "orders"


def test_demo_table_reads_as_its_data_files(random):
    files = [pq.ParquetFile(file).read() for file in sorted(ORDERS.glob("data/*/*.parquet"))]
    check_reads(random, ORDERS, pa.concat_tables(files, promote_options="default"), order_by="order_id")
