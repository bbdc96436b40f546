"""Compares lakekit's result with another engine's: names, types and every value, floats bit for bit."""

import pyarrow as pa
import pyarrow.compute as pc

FLOAT_BITS = {16: pa.uint16(), 32: pa.uint32(), 64: pa.uint64()}
CONTRACT_TYPES = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
}


def assert_same_rows(actual: pa.Table, expected: pa.Table, order_by: str | None = None) -> None:
    """Without `order_by`, a unique column, the rows must also come in the same order."""
    assert actual.column_names == expected.column_names, f"{actual.column_names}, expected {expected.column_names}"
    assert actual.num_rows == expected.num_rows, f"{actual.num_rows} rows, expected {expected.num_rows}"
    if order_by:
        actual, expected = actual.sort_by(order_by), expected.sort_by(order_by)
    for name in expected.column_names:
        assert_same_values(actual[name].combine_chunks(), expected[name].combine_chunks(), name)


def assert_same_values(actual: pa.Array, expected: pa.Array, path: str) -> None:
    expected = in_contract_layout(expected)
    wrong_type = f"{path}: type {actual.type}, expected {expected.type}"
    if not pa.types.is_nested(expected.type):
        assert actual.type == expected.type, wrong_type
        assert_equal(actual, expected, path)
        return
    assert_equal(actual.is_null(), expected.is_null(), f"{path} is null")
    # What lies beneath a null is not part of the value.
    actual, expected = actual.drop_null(), expected.drop_null()
    if pa.types.is_struct(expected.type):
        assert pa.types.is_struct(actual.type), wrong_type
        assert actual.type.names == expected.type.names, wrong_type
        for name in expected.type.names:
            assert_same_values(actual.field(name), expected.field(name), f"{path}.{name}")
        return
    assert pa.types.is_map(actual.type) == pa.types.is_map(expected.type), wrong_type
    lengths = [pc.pairwise_diff(array.offsets.cast(pa.int64()))[1:] for array in (actual, expected) if len(array)]
    if lengths:
        assert_equal(*lengths, f"length of {path}")
    for got, wanted in zip(members(actual), members(expected), strict=True):
        assert_same_values(got, wanted, f"{path}[]")


def members(array: pa.Array) -> list[pa.Array]:
    """A list's elements, or a map's keys and values."""
    start, end = (array.offsets[0].as_py(), array.offsets[-1].as_py()) if len(array) else (0, 0)
    values = array.values[start:end]
    return values.flatten() if pa.types.is_map(array.type) else [values]


def in_contract_layout(array: pa.Array) -> pa.Array:
    """Other engines choose their own layouts for the same values, where lakekit promises one."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_timestamp(array.type) and array.type.tz:
        return array.cast(pa.timestamp(array.type.unit, "UTC"))
    return array.cast(CONTRACT_TYPES[array.type]) if array.type in CONTRACT_TYPES else array


def assert_equal(actual: pa.Array, expected: pa.Array, what: str) -> None:
    got, wanted = actual, expected
    if pa.types.is_floating(expected.type):
        got, wanted = (array.view(FLOAT_BITS[array.type.bit_width]) for array in (actual, expected))
    if not got.equals(wanted):
        at = next(index for index in range(len(wanted)) if not got[index].equals(wanted[index]))
        raise AssertionError(f"{what}, at {at}: {actual[at]!r:.200}, expected {expected[at]!r:.200}")
