"""A table that lakekit and Spark change at random, beside a simple model of the rows that it must hold."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator
from pyspark.sql import SparkSession

from interop import lakekit_command as lakekit
from interop.generators.arrays import PRIMITIVES, random_array, random_field
from interop.oracle.filters import random_filter
from interop.oracle.literals import comparable_values, literal

KINDS = "flag i32 i64 f32 f64 dec9 dec18 dec38 born local_us utc_us words bytes"
COLUMNS = {name: PRIMITIVES[name] for name in KINDS.split()} | {
    "tags": pa.list_(pa.string()),
    "place": pa.struct({"code": pa.int64(), "city": pa.string(), "marks": pa.list_(pa.int32())}),
    "counts": pa.map_(pa.string(), pa.int32()),
}
PARTITIONINGS = [
    "",
    "flag, bucket(3, id)",
    "year(born), truncate(1, words)",
    "month(utc_us)",
    "day(local_us), place.code",
    "hour(utc_us), bucket(2, dec18)",
    "truncate(1000000, dec9), bucket(2, words), bucket(2, born)",
    "truncate(1000, i64), truncate(1, bytes), bucket(2, utc_us)",
    "dec38, born, local_us",
    "words, i32, bytes",
]


def with_unique_keys(array: pa.Array) -> pa.Array:
    """Spark refuses a map with a repeated key."""
    if not pa.types.is_map(array.type):
        return array
    return pa.array([pairs and list(dict(pairs).items()) for pairs in array.to_pylist()], array.type)


@dataclass
class ModelledTable:
    spark: SparkSession
    path: Path
    format: str
    rng: Generator
    random: Random
    rows: pa.Table = None
    # The rows of each snapshot or version, oldest first.
    states: dict[int, pa.Table] = field(default_factory=dict)
    # Only these are altered, so the others can be compared between states.
    spares: list[str] = field(default_factory=list)
    next_id: int = 0
    next_name: int = 0

    @property
    def name(self) -> str:
        return f"lake.{self.path.name}" if self.format == "iceberg" else f"delta.`{self.path}`"

    def run(self, command: str, *args: object) -> str:
        return lakekit.run(command, self.path, *args).decode()

    def file_of(self, rows: pa.Table) -> Path:
        file = self.path.with_name(f"{self.path.name}-input.parquet")
        pq.write_table(rows, file)
        return file

    def new_rows(self, ids: list[int] | None = None, count: int = 24) -> pa.Table:
        if ids is None:
            ids = list(range(self.next_id, self.next_id + count))
            self.next_id += count
        arrays = [
            pa.array(ids, pa.int64()) if column.name == "id" else random_array(self.rng, column, len(ids))
            for column in self.rows.schema
        ]
        return pa.table([with_unique_keys(array) for array in arrays], self.rows.schema)

    def note_state(self) -> None:
        info = json.loads(self.run("info", "--format", "jsonl"))
        self.states.setdefault(info["snapshot_id" if self.format == "iceberg" else "version"], self.rows)

    def create(self, *options: object, columns: dict[str, pa.DataType] = COLUMNS) -> None:
        fields = [random_field(self.rng, name, arrow_type) for name, arrow_type in columns.items()]
        self.rows = pa.schema([pa.field("id", pa.int64(), nullable=False), *fields]).empty_table()
        self.rows = self.new_rows()
        self.run("create", "--from", self.file_of(self.rows), "--table-format", self.format, *options)
        self.note_state()

    def play(self, steps: list[str]) -> None:
        for step in steps:
            print(f"-- {step}")
            getattr(self, step)()
            self.note_state()

    def some_rows(self) -> tuple[str, pa.Array]:
        """A filter that keeps most rows alive, and the rows for which it is true."""
        where = random_filter(self.random, self.rows, 1)
        ids = self.random.sample(range(self.next_id), self.next_id // 2)
        chosen = pc.and_kleene(where.truth, pc.is_in(self.rows["id"], pa.array(ids, pa.int64())))
        return f"({where.sql}) AND id IN ({', '.join(map(str, ids))})", chosen.fill_null(False)

    def some_ids(self) -> tuple[int, str, pa.Array]:
        low = self.random.randrange(self.next_id - 8)
        inside = pc.and_(pc.greater_equal(self.rows["id"], low), pc.less(self.rows["id"], low + 8))
        return low, f"id >= {low} AND id < {low + 8}", inside

    def replace(self, gone: pa.Array, *added: pa.Table) -> None:
        self.rows = pa.concat_tables([self.rows.filter(pc.invert(gone)), *added]).combine_chunks()

    def append(self) -> None:
        rows = self.new_rows()
        self.run("append", self.file_of(rows))
        self.rows = pa.concat_tables([self.rows, rows]).combine_chunks()

    def overwrite(self) -> None:
        low, where, inside = self.some_ids()
        rows = self.new_rows(list(range(low, low + 5)))
        self.run("overwrite", self.file_of(rows), "--where", where)
        self.replace(inside, rows)

    def delete(self) -> None:
        where, chosen = self.some_rows()
        assert f"{pc.sum(chosen).as_py() or 0} row" in self.run("delete", "--where", where)
        self.replace(chosen)

    def assign(self, chosen: pa.Array, name: str, value: pa.Scalar) -> None:
        changed = self.rows.filter(chosen)
        at = changed.schema.get_field_index(name)
        self.replace(chosen, changed.set_column(at, changed.field(at), pa.repeat(value, changed.num_rows)))

    def update(self) -> None:
        where, chosen = self.some_rows()
        column = self.rows.field(self.random.choice(["i64", "dec18", "utc_us", "words", "flag"])).with_nullable(False)
        values = pa.chunked_array([random_array(self.rng, column, 1)])
        text = literal(comparable_values(values)[0], column.type)
        self.run("update", "--set", f"{column.name} = {text}", "--where", where)
        self.assign(chosen, column.name, values[0])

    def upsert(self) -> None:
        """The input lacks some optional columns, which keep their values."""
        stored = self.rows.take(self.random.sample(range(self.rows.num_rows), min(6, self.rows.num_rows)))
        rows = pa.concat_tables([self.new_rows(stored["id"].to_pylist()), self.new_rows(count=3)])
        lacking = [column for column in rows.schema if column.nullable and self.random.random() < 0.3]
        self.run("upsert", self.file_of(rows.drop_columns([column.name for column in lacking])), "--key", "id")
        for column in lacking:
            kept = pa.chunked_array([*stored[column.name].chunks, pa.nulls(3, column.type)])
            rows = rows.set_column(rows.schema.get_field_index(column.name), column, kept)
        self.replace(pc.is_in(self.rows["id"], stored["id"].combine_chunks()), rows)

    def fresh_name(self) -> str:
        self.next_name += 1
        self.spares.append(f"spare{self.next_name}")
        return self.spares[-1]

    def evolve(self) -> None:
        self.rows = self.rows.append_column(self.fresh_name(), pa.nulls(self.rows.num_rows, pa.int32()))
        rows = self.new_rows()
        self.run("append", self.file_of(rows), "--evolve")
        self.rows = pa.concat_tables([self.rows, rows]).combine_chunks()

    def widen(self) -> None:
        name = self.spares[-1]
        self.run("alter", "--widen-column", f"{name}=long")
        self.rows = self.rows.set_column(self.rows.schema.get_field_index(name), name, self.rows[name].cast(pa.int64()))

    def rename(self) -> None:
        old, new = self.spares.pop(), self.fresh_name()
        self.run("alter", "--rename-column", f"{old}={new}", "--move-column", f"{new}=id")
        names = [name for name in self.rows.column_names if name not in ("id", old)]
        self.rows = self.rows.rename_columns({old: new}).select(["id", new, *names])

    def readd(self) -> None:
        """The old values must not come back under the old name."""
        name = self.spares[-1]
        self.run("alter", "--drop-column", name, "--add-column", f"{name} int")
        self.rows = self.rows.drop_columns(name).append_column(name, pa.nulls(self.rows.num_rows, pa.int32()))

    def repartition(self) -> None:
        self.run("alter", "--partition-by", self.random.choice(PARTITIONINGS))

    def upgrade(self) -> None:
        self.run("alter", "--format-version", 3)

    def compact(self) -> None:
        self.run("compact", *self.random.choice([[], ["--sort-by", "words DESC, f64"], ["--where", "id > 30"]]))

    def undo(self) -> None:
        before = self.rows
        command = self.run("delete", "--where", f"id <= {pc.min(before['id'])}").splitlines()[-1]
        self.replace(pc.equal(before["id"], pc.min(before["id"])))
        self.note_state()
        self.run("alter", *command[command.index("--rollback") :].split())
        self.rows = before

    def expire(self) -> None:
        keep = max(2, len(self.states) - 3)
        self.run("expire", "--older-than", "0s", "--keep-last", keep)
        self.run("clean", "--older-than", "0s", "--force")

    def spark_insert(self) -> None:
        rows = self.new_rows()
        self.spark.read.parquet(str(self.file_of(rows))).createOrReplaceTempView("incoming")
        self.spark.sql(f"INSERT INTO {self.name} BY NAME SELECT * FROM incoming")
        self.rows = pa.concat_tables([self.rows, rows]).combine_chunks()

    def spark_delete(self) -> None:
        _, where, inside = self.some_ids()
        self.spark.sql(f"DELETE FROM {self.name} WHERE {where}")
        self.replace(inside)

    def spark_update(self) -> None:
        _, where, inside = self.some_ids()
        self.spark.sql(f"UPDATE {self.name} SET i64 = 7 WHERE {where}")
        self.assign(inside, "i64", pa.scalar(np.int64(7)))

    def spark_compact(self) -> None:
        call = f"CALL lake.system.rewrite_data_files('{self.path.name}', options => map('rewrite-all', 'true'))"
        self.spark.sql(call if self.format == "iceberg" else f"OPTIMIZE {self.name}")
