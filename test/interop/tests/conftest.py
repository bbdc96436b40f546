"""Fixtures. Each test's randomness comes from its name and --seed, so it is the same alone as in a full run."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
import pytest
from pyspark.sql import SparkSession

from interop.engines.spark_session import spark_session

pytest.register_assert_rewrite("interop.oracle.known_rows", "interop.oracle.mirrors", "interop.oracle.spark_rows")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--seed", type=int, default=0, help="varies the random files and filters")


@pytest.fixture
def seed(request: pytest.FixtureRequest) -> int:
    return zlib.crc32(f"{request.config.getoption('seed')} {request.node.name}".encode())


@pytest.fixture
def rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed)


@pytest.fixture
def random(seed: int) -> Random:
    return Random(seed)


@pytest.fixture
def file(tmp_path: Path) -> Path:
    return tmp_path / "data.parquet"


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(warehouse: Path) -> Iterator[SparkSession]:
    with spark_session(warehouse, small=True) as session:
        yield session
