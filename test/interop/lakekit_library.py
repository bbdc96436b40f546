"""The lakekit library, called from a short script as a user would call it."""

import json
import os
import subprocess
from pathlib import Path

LIBRARY = (Path(__file__).parents[2] / "dist" / "index.js").as_uri()


def call(script: str, **values: object) -> None:
    """The script sees the library as `lakekit`, and each value as a constant."""
    constants = "".join(f"const {name} = {json.dumps(value, default=str)};\n" for name, value in values.items())
    source = f"import * as lakekit from {json.dumps(LIBRARY)};\n{constants}{script}"
    print(source)
    command = [os.environ.get("LAKEKIT_NODE", "node"), "--input-type=module"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


def change(path: Path, script: str, **values: object) -> None:
    """The script also sees the opened `table`. A warning fails it."""
    opening = "const table = await lakekit.openTable(path, { onWarning(text) { throw new Error(text); } });\n"
    call(opening + script, path=path, **values)
