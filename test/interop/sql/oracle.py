"""DuckDB behind a pipe: each line in is a JSON list of statements, and each line out the result of the last."""

import datetime
import decimal
import json
import math
import re
import sys

import duckdb

# Python has no dates before the year 1 or after 9999, so those come as DuckDB spells them.
FAR_DATE = re.compile(r"(?P<year>\d{5,}|\d+(?=.{6} \(BC))(?P<day>-\d\d-\d\d)(?P<bc> \(BC\))?(?P<time> [\d:.]+)?")


def plain(value: object) -> object:
    """A value as lakekit's `rows({ json: true })` spells it, but with every exact number as text."""
    if isinstance(value, bool | str) or value is None:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else "NaN" if math.isnan(value) else f"{'-' * (value < 0)}Infinity"
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def spell_far_date(value: object) -> object:
    found = FAR_DATE.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return value
    year = 1 - int(found["year"]) if found["bc"] else int(found["year"])
    return f"{year:{'+05' if year else '04'}}{found['day']}{(found['time'] or '').replace(' ', 'T')}"


def connect(**config: object) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **config})
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def answer_of(result: duckdb.DuckDBPyConnection) -> dict[str, object]:
    types, rows = [str(column[1]) for column in result.description or []], plain(result.fetchall())
    for at in [at for at, name in enumerate(types) if name in ("DATE", "TIMESTAMP")]:
        for row in rows:
            row[at] = spell_far_date(row[at])
    return {"types": types, "rows": rows}


def serve() -> None:
    connection = connect(threads=1)
    for line in sys.stdin:
        try:
            for statement in json.loads(line):
                connection.execute(statement)
            answer = answer_of(connection)
        except (duckdb.Error, OverflowError, ValueError) as error:
            answer = {"error": str(error).split("\n")[0], "kind": type(error).__name__}
            if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                connection = connect(threads=1)
                answer["lost"] = True
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
