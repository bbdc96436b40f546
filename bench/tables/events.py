"""The tables of invented events. Values are hashes of the id, so they are the same on every machine."""

from pathlib import Path

from bench.tables.workshop import Workshop

FLAT = [
    "id",
    "timestamp_micros(1767225600000000 + id * 1000000 + pmod(hash(id, 1), 1000000)) AS ts",
    "elt(1 + pmod(hash(id, 2), 5), 'view', 'click', 'search', 'cart', 'purchase') AS kind",
    "if(pmod(hash(id, 3), 5) = 0, NULL, pmod(hash(id, 4), 100000) / 100) AS amount",
]
NESTED = [
    """if(pmod(hash(id, 5), 10) = 0, NULL, named_struct(
        'os', elt(1 + pmod(hash(id, 6), 4), 'linux', 'android', 'ios', 'windows'),
        'build', if(pmod(hash(id, 7), 8) = 0, NULL, pmod(hash(id, 8), 5000)),
        'visit', hex(xxhash64(id)))) AS device""",
    """if(pmod(hash(id, 9), 10) = 0, NULL, transform(slice(array(1, 2, 3, 4, 5), 1, pmod(hash(id, 10), 6)),
        i -> if(pmod(hash(id, i, 11), 20) = 0, NULL, concat('tag-', pmod(hash(id, i, 12), 300))))) AS tags""",
    """if(pmod(hash(id, 13), 10) = 0, NULL, map_from_entries(transform(
        slice(array('width', 'height', 'depth', 'scroll'), 1, pmod(hash(id, 14), 5)),
        k -> struct(k, if(pmod(hash(id, k), 20) = 0, NULL, pmod(xxhash64(id, k), 4000)))))) AS measures""",
]


def make_nested(shop: Workshop, path: Path) -> None:
    shop.spark.range(2_000_000).selectExpr(*FLAT, *NESTED).writeTo(f"lake.`{path.name}`").create()


def make_cold(shop: Workshop, path: Path) -> None:
    shop.spark.range(1000, numPartitions=1).selectExpr(*FLAT).writeTo(f"lake.`{path.name}`").create()


def make_lookup(shop: Workshop, path: Path) -> None:
    """Iceberg looks at a file's size every 1,000 rows, so a target of one byte gives 500 files a commit."""
    for commit in range(10):
        rows = shop.spark.range(commit * 500_000, (commit + 1) * 500_000).selectExpr(*FLAT)
        writer = rows.writeTo(f"lake.`{path.name}`").option("target-file-size-bytes", "1")
        if commit == 0:
            writer.create()
        else:
            writer.append()
