"""A table that Spark builds up statement by statement, from rows that are hashes of their id and a seed."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

# `#` stands for the column's own hash. Values lie on both sides of zero and of 1970, where transforms round down.
COLUMNS = {
    "flag": "pmod(#, 2) = 0",
    "small": "int(pmod(#, 7) - 3)",
    "num": "int(pmod(#, 2000) - 1000)",
    "big": "#",
    "ratio": "float((pmod(#, 4000) - 2000) / 7)",
    "score": "double(pmod(#, 1000000) - 500000) / 3",
    "price": "cast((pmod(#, 20000) - 10000) / 100 AS decimal(9, 2))",
    "huge": "cast(cast(# AS decimal(20, 0)) * 1000.00001 AS decimal(30, 5))",
    "born": "date_from_unix_date(int(pmod(#, 100) - 50))",
    "seen": "timestamp_micros(pmod(#, 20000000000) - 10000000000)",
    "wall": "cast(timestamp_micros(pmod(#, 400000000000) - 200000000000) AS timestamp_ntz)",
    "kind": "elt(1 + int(pmod(#, 6)), 'plain', 'a b', 'x/y=z', '100%', 'é語', '🙂 face')",
    "label": "concat(elt(1 + int(pmod(#, 3)), 'a long shared prefix, past sixteen: ', 'é語🙂', 'k'), pmod(#, 500))",
    "blob": "unhex(concat('f', hex(pmod(#, 3)), lpad(hex(pmod(#, 50)), 2, '0')))",
    "place": "named_struct('code', int(pmod(#, 100)), 'city', if(pmod(#, 4) = 0, NULL, concat('c', pmod(#, 9))))",
    "tags": "slice(array(concat('t', pmod(#, 5)), NULL, 'last'), 1, int(pmod(#, 4)))",
    "parts": "slice(array(named_struct('n', int(pmod(#, 9)), 'unit', 'kg'), NULL), 1, int(pmod(#, 3)))",
    "sizes": "map_filter(map('w', named_struct('v', int(pmod(#, 50))), 'h', NULL), (k, v) -> pmod(hash(#, k), 3) > 0)",
}


@dataclass
class SparkTable:
    spark: SparkSession
    path: Path
    format: str
    seed: int
    next_id: int = 0

    @property
    def name(self) -> str:
        return f"lake.{self.path.name}" if self.format == "iceberg" else f"delta.`{self.path}`"

    def sql(self, *statements: str) -> None:
        """`{t}` stands for the table."""
        for statement in statements:
            self.spark.sql(statement.replace("{t}", self.name))

    def alter(self, *changes: str) -> None:
        self.sql(*(f"ALTER TABLE {{t}} {change}" for change in changes))

    def create(self, properties: dict[str, object], partitions: str = "", count: int = 200, **extra: str) -> None:
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        clauses = (f"PARTITIONED BY ({partitions}) " if partitions else "") + (pairs and f"TBLPROPERTIES ({pairs})")
        self.sql(f"CREATE TABLE {{t}} USING {self.format} {clauses} AS {self.new_rows(count, extra)}")

    def insert(self, count: int = 200, into: str = "", **changes: str | None) -> None:
        """`changes` give further columns or other expressions, or leave a column out with None."""
        self.sql(f"INSERT INTO {{t}}{into} BY NAME {self.new_rows(count, changes)}")

    def new_rows(self, count: int, changes: dict[str, str | None]) -> str:
        values = []
        for name, expression in (COLUMNS | changes).items():
            if expression is not None:
                value = expression.replace("#", f"xxhash64(id, '{name}', {self.seed})")
                values.append(f"if(pmod(hash(id, '{name}', {self.seed}), 10) = 0, NULL, {value}) AS {name}")
        self.next_id += count
        return f"SELECT id, {', '.join(values)} FROM range({self.next_id - count}, {self.next_id}, 1, 1)"
