"""Runs one Python peer: python -m bench.runners.peer PACKAGE time|rows JOB."""

import json
import resource
import sys
import time
from dataclasses import fields
from importlib import import_module

import pyarrow as pa

from bench.peers.job import Job
from bench.runners.sample import print_sample


def main(package: str, action: str, request: str) -> None:
    read = import_module(f"bench.peers.{package}").read
    given = json.loads(request)
    job = Job(**{field.name: given.get(field.name) for field in fields(Job)})
    if action == "rows":
        batches = iter(read(job))
        first = next(batches)
        with pa.ipc.new_stream(sys.stdout.buffer, first.schema) as stream:
            stream.write_batch(first)
            for batch in batches:
                stream.write_batch(batch)
        return
    for _ in range(given["warmUps"] + given["runs"]):
        start = time.perf_counter()
        rows = sum(batch.num_rows for batch in read(job))
        print_sample(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF), rows)


try:
    main(*sys.argv[1:])
except Exception as error:
    # The last line on stderr becomes the report's note.
    sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
