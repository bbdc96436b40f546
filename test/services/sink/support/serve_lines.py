"""Answers each line of JSON on standard input, `[function, options]`, with one."""

import decimal
import json
import sys
import traceback
from collections.abc import Callable


def revive(value: dict) -> object:
    """What JSON cannot spell comes as an object with one key."""
    makers = {"$bytes": bytes.fromhex, "$decimal": decimal.Decimal, "$branch": tuple}
    return next((make(value[tag]) for tag, make in makers.items() if tag in value), value)


def serve(*functions: Callable) -> None:
    by_name = {function.__name__: function for function in functions}
    for line in sys.stdin:
        name, options = json.loads(line, object_hook=revive)
        try:
            reply = {"result": by_name[name](**options)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
