"""Every codec, on data that drives its decoder down different paths, in pages from tiny to several megabytes."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop import lakekit_command as lakekit
from interop.oracle.same_rows import assert_same_rows

SETTINGS = [
    *[("zstd", level) for level in range(1, 20)],
    ("zstd", -5),
    ("gzip", 1),
    ("gzip", 9),
    ("brotli", 1),
    ("brotli", 9),
    ("snappy", None),
    ("lz4", None),
    ("none", None),
]
VALUE_BYTES = 256


def byte_patterns(rng, size):
    words = [rng.integers(97, 123, length, np.uint8).tobytes() + b" " for length in rng.integers(2, 10, 2000)]
    periods = [rng.bytes(period) * (4096 // period + 1) for period in rng.integers(1, 40, size // 4096 + 1)]
    return {
        "noise": rng.bytes(size),
        "skewed": rng.geometric(0.2, size).astype(np.uint8).tobytes(),
        "prose": b"".join(words[pick % len(words)] for pick in rng.zipf(1.3, size // 3)),
        "zeros": bytes(size),
        # Matches that overlap their own output, at every short distance.
        "periodic": b"".join(periods),
        # Matches that reach far back.
        "echo": rng.bytes(size // 3 + 1) * 3,
        "counter": np.arange(size // 4, dtype="<u4").tobytes(),
    }


@pytest.mark.parametrize(("codec", "level"), SETTINGS)
def test_codec(rng, file, codec, level):
    # High levels are slow to write, so of those only the last gets the largest pages.
    largest = 1 << 19 if level in range(10, 19) else 3 << 20
    for size, page_bytes in [(1 << 14, 1), (1 << 17, 40_000), (largest, 8 << 20)]:
        count = size // VALUE_BYTES
        columns = {
            name: pa.FixedSizeBinaryArray.from_buffers(pa.binary(VALUE_BYTES), count, [None, pa.py_buffer(data)])
            for name, data in byte_patterns(rng, size).items()
        }
        rows = pa.table(columns)
        pq.write_table(
            rows,
            file,
            compression=codec,
            compression_level=level,
            use_dictionary=False,
            data_page_size=page_bytes,
            data_page_version=str(rng.choice(["1.0", "2.0"])),
            write_batch_size=1,
            write_page_checksum=True,
        )
        assert_same_rows(lakekit.scan(file), rows)
