"""The line that a runner prints after each run, for bench/measure.js."""

import json
import sys
from resource import struct_rusage

RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def print_sample(seconds: float, usage: struct_rusage, rows: int | None = None) -> None:
    print(json.dumps({"ms": seconds * 1000, "peakBytes": usage.ru_maxrss * RSS_UNIT, "rows": rows}), flush=True)
