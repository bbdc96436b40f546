"""Every other test trusts this comparison, so it must notice the slips that a reader is likely to make."""

import pyarrow as pa
import pytest

from interop.oracle.same_rows import assert_same_rows

LIST = pa.list_(pa.int32())
MAP = pa.map_(pa.string(), pa.int32())
STRUCT = pa.struct({"x": pa.int32()})


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        (pa.float64(), [0.0, float("nan")], [-0.0, float("nan")]),
        (pa.string(), [""], [None]),
        (pa.int32(), [1, 2], [2, 1]),
        (LIST, [None], [[]]),
        (LIST, [[]], [[None]]),
        (LIST, [[1], [2, 3]], [[1, 2], [3]]),
        (STRUCT, [None], [{"x": None}]),
        (MAP, [{"a": 1}], [{"b": 1}]),
        (MAP, [{"a": 1}], [{"a": None}]),
    ],
)
def test_values_that_differ(kind, one, other):
    def table(values):
        return pa.table({"v": pa.array(values, kind)})

    assert_same_rows(table(one), table(one))
    with pytest.raises(AssertionError):
        assert_same_rows(table(one), table(other))


def test_types_that_differ():
    with pytest.raises(AssertionError, match="type int64, expected int32"):
        assert_same_rows(pa.table({"v": [[1]]}), pa.table({"v": pa.array([[1]], LIST)}))
