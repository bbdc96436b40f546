"""What every table recipe works with."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from pyspark.sql import SparkSession

from interop.engines.spark_session import spark_session

Recipe = Callable[["Workshop", Path], None]


class Workshop(ExitStack):
    """Makes each table once, and starts Spark only for a recipe that asks for it."""

    def __init__(self, folder: Path, recipes: Mapping[str, Recipe]) -> None:
        super().__init__()
        self.folder = folder
        self.recipes = recipes

    @cached_property
    def spark(self) -> SparkSession:
        return self.enter_context(spark_session(self.folder))

    def ensure(self, name: str) -> Path:
        path = self.folder / name
        # Tables record where they lie, so they are made in place and stamped once whole.
        stamp = self.folder / ".made" / name
        if not (stamp.exists() and path.exists()):
            print(f"Making {path}", flush=True)
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.unlink(missing_ok=True)
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            self.recipes[name](self, path)
            stamp.touch()
        return path
