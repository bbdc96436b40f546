"""The lakekit command, run as a user would run it."""

import os
import shlex
import subprocess
from pathlib import Path

import pyarrow as pa

COMMAND = Path(__file__).parents[2] / "bin" / "lakekit.js"


def run(*args: object) -> bytes:
    command = [os.environ.get("LAKEKIT_NODE", "node"), str(COMMAND), *map(str, args)]
    # pytest shows this when the test fails, and keeps the table, so the failure can be repeated by hand.
    print(shlex.join(command))
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=120)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def scan(table: Path, *args: object) -> pa.Table:
    """The result keeps the stream's batches, and has passed PyArrow's full validation."""
    result = pa.ipc.open_stream(run("scan", table, "--format", "arrow", *args)).read_all()
    result.validate(full=True)
    return result


def count(table: Path, *args: object) -> int:
    return int(run("count", table, *args))
