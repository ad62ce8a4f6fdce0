import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bloomline import Filter
from support import python, urls

# Short and long, for Arrow's views; more than are decoded at a time.
TEXT = ["", "é😀", "a\0b", "twelve bytes", "thirteen byte", *urls(5000)]
BYTES = [key.encode() for key in TEXT]
DIGESTS = [number.to_bytes(16, "little") for number in range(5000)]
SIGNED = list(range(-128, 128))
WIDE = [2**63 - 1, -(2**63), *range(5000)]
UNSIGNED = [2**64 - 1, 2**63, *range(5000)]


def gappy(keys):
    return [None if at % 7 in (0, 3, 4) else key for at, key in enumerate(keys)]


def check(array, keys):
    """The array acts as the list of keys does, where None is a null."""
    present = [key for key in keys if key is not None]
    half = Filter(10_000, 1e-9)
    half.update(present[::2])
    found = half.contains_many(array)
    assert found.dtype == bool
    assert found.tolist() == [key is not None and key in half for key in keys]

    from_array, from_list = Filter(10_000, 1e-9), Filter(10_000, 1e-9)
    new = [key is not None and from_list.add(key) for key in keys]
    assert from_array.add_many(array).tolist() == new
    assert from_array.to_bytes() == from_list.to_bytes()
    assert Filter.from_keys(array).to_bytes() == Filter.from_keys(present).to_bytes()


INTEGERS = [
    *[(f"int{bits}", SIGNED) for bits in (8, 16, 32)],
    *[(f"uint{bits}", [2**bits - 1, *range(200)]) for bits in (8, 16, 32)],
    ("int64", WIDE),
    ("uint64", UNSIGNED),
]


def cases(*pairs):
    return pytest.mark.parametrize(("kind", "keys"), pairs, ids=[str(kind) for kind, _ in pairs])


@cases(
    *INTEGERS,
    (">i8", WIDE),
    (">i2", SIGNED),
    ("U", TEXT),
    (">U40", TEXT),
    ("S", BYTES),
    ("V16", DIGESTS),
    ("T", TEXT),
    ("O", [*TEXT, 1, b"x"]),
)
def test_numpy_arrays_plain_strided_and_masked(kind, keys):
    array = np.array(keys, dtype=kind)
    check(array, keys)
    check(array[::-3], keys[::-3])
    check(array[:0], [])
    check(np.ma.masked_array(array, [key is None for key in gappy(keys)]), gappy(keys))


@pytest.mark.parametrize("width", [1, 7, 8, 9, 17])
def test_padded_strings_of_every_length_and_width(width):
    # The low byte of U+0100 and of U+0141 is a zero and an ASCII letter.
    ends = ["a", "\x7f", "\x80", "\xff", "\u0100", "\u0141", "😀"]
    keys = ["", *("\0" * zeros + end for zeros in range(width) for end in ends)]
    check(np.array(keys, f"U{width}"), keys)
    raw = [key.encode("latin-1") for key in keys if key[-1:] <= "\xff"]
    check(np.array(raw, f"S{width}"), raw)


def test_an_unaligned_read_only_array():
    check(np.frombuffer(b"\0" + np.array(WIDE).tobytes(), dtype="i8", offset=1), WIDE)


def test_missing_items_of_numpy_arrays_are_nulls():
    check(np.array(["a", None, np.nan, pd.NA, 1], dtype=object), ["a", None, None, None, 1])
    for missing in [None, np.nan]:
        strings = np.dtypes.StringDType(na_object=missing)
        check(np.array(["a", missing], dtype=strings), ["a", None])


@cases(
    *INTEGERS,
    *[(kind, TEXT) for kind in ["string", "large_string", "string_view"]],
    *[(kind, BYTES) for kind in ["binary", "large_binary", "binary_view"]],
    (pa.binary(16), DIGESTS),
    (pa.dictionary(pa.int16(), pa.string()), TEXT * 2),
    (pa.dictionary(pa.uint8(), pa.int64()), SIGNED[:100] * 3),
    ("null", [None] * 30),
)
def test_arrow_arrays_plain_sliced_and_chunked(kind, keys):
    for listed in [keys, gappy(keys)]:
        array = pa.array(listed, kind)
        check(array, listed)
        check(array[3:-2], listed[3:-2])
        check(pa.chunked_array([array[:11], array[:0], array[11:]]), listed)
    check(pa.chunked_array([], array.type), [])


def test_an_array_with_both_interfaces_is_read_as_a_stream():
    class Chunked:
        def __arrow_c_array__(self):
            raise ValueError("not contiguous")

        def __arrow_c_stream__(self):
            return pa.chunked_array([["a"], ["b"]]).__arrow_c_stream__()

    check(Chunked(), ["a", "b"])


def test_a_numpy_duration_is_not_taken_for_seconds():
    with pytest.raises((TypeError, ValueError), match="window must be"):
        Filter(window=np.timedelta64(1, "M"))


def test_a_null_in_a_sliced_dictionary_is_a_null():
    entries = pa.array(["skipped", "a", None, "b"])[1:]
    check(pa.DictionaryArray.from_arrays([2, 1, None, 0], entries), ["b", None, None, "a"])


@cases(
    (pl.String, TEXT),
    (pl.Binary, BYTES),
    (pl.Categorical, TEXT),
    (pl.Enum(["a", "b"]), ["a", "b"] * 9),
    (pl.Int64, WIDE),
    (pl.Object, TEXT),
    (pl.Null, [None] * 9),
)
def test_polars_series(kind, keys):
    series = pl.Series(gappy(keys), dtype=kind)
    check(pl.concat([series[3:], series], rechunk=False), gappy(keys)[3:] + gappy(keys))


@cases(
    *[(kind, TEXT) for kind in ["str", "string[python]", "string[pyarrow]", "category"]],
    *[(kind, WIDE) for kind in ["Int64", "int64[pyarrow]", "category"]],
    ("UInt64", UNSIGNED),
    (object, [*TEXT, 1, b"x"]),
)
def test_pandas_columns(kind, keys):
    series = pd.Series(gappy(keys), dtype=object).astype(kind)
    for column in [series, series.array, pd.Index(series)]:
        check(column, gappy(keys))
    check(series[::-2], gappy(keys)[::-2])


def test_a_long_array_is_answered_across_its_parts():
    numbers, evens = np.arange(1_200_000), Filter(600_000, 1e-12)
    evens.update(numbers[::2])
    for array in [numbers, pa.array(numbers, pa.int32())]:
        assert (evens.contains_many(array) == (numbers % 2 == 0)).all()


def test_a_mask_selects_from_its_input(seen):
    seen.add("b")
    keys = ["a", "b", None]
    for array in [np.array(keys), pd.Series(keys, index=[5, 3, 1])]:
        assert list(array[seen.contains_many(array)]) == ["b"]
        assert len(array[~seen.contains_many(array)]) == 2
    table, frame = pa.table({"key": keys}), pl.DataFrame({"key": keys})
    assert table.filter(seen.contains_many(table["key"])).to_pydict() == {"key": ["b"]}
    assert frame.filter(seen.contains_many(frame["key"])).rows() == [("b",)]
    assert frame["key"].filter(seen.contains_many(frame["key"])).to_list() == ["b"]


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (np.array([1.0]), TypeError, "float64"),
        (np.array([True]), TypeError, "bool"),
        (np.array([1], dtype="datetime64[s]"), TypeError, "datetime64"),
        (np.zeros(1, dtype=[("a", "i4")]), TypeError, "must hold"),
        (np.array([1.5], dtype=object), TypeError, "not float"),
        (np.zeros((2, 2), dtype=int), ValueError, "one dimension"),
        (np.array("abc"), ValueError, "one dimension"),
        (np.void(b"digest"), TypeError, "not one void"),
        (np.array(["\ud800"]), ValueError, "surrogate"),
        (pd.Series([1, None]), TypeError, "Int64"),
        (pd.Series([True], dtype="boolean"), TypeError, "bool"),
        (pd.DataFrame({"key": ["a"]}), TypeError, "one column"),
        (pa.table({"key": ["a"]}), TypeError, "one column"),
        (pl.DataFrame({"key": ["a"]}), TypeError, "one column"),
        (pa.array([1.0]), TypeError, "floats"),
        (pa.array([1], pa.date32()), TypeError, "tdD"),
        (pa.array([1], pa.bool8()), TypeError, "extension"),
    ],
)
def test_arrays_of_other_things_are_refused(seen, array, error, message):
    with pytest.raises(error, match=message):
        seen.update(array)
    assert len(seen) == 0


def test_a_refused_key_is_named_by_its_row_among_nulls():
    numbers = Filter(keys="int")
    rows = pa.chunked_array([["0"], [*gappy(map(str, range(3000))), None, "x"]])
    with pytest.raises(ValueError, match="index 3002: not a valid int key"):
        numbers.update(rows)
    assert 2998 in numbers


def spoiled(array, buffer, at, value):
    """Overwrites one int32 of a buffer, after pyarrow has checked the array."""
    np.frombuffer(array.buffers()[buffer], dtype="i4")[at] = value
    return array


@pytest.mark.parametrize("value", [-1, 1000])
def test_offsets_that_leave_their_buffer_are_refused(seen, value):
    for array in [
        spoiled(pa.array(["a", "b"]), 1, 1, value),
        spoiled(pa.array(["a"]).dictionary_encode(), 1, 0, value),
        *[spoiled(pa.array(urls(1), pa.string_view()), 1, at, value) for at in (0, 2, 3)],
    ]:
        with pytest.raises(ValueError, match="Arrow array is invalid"):
            seen.contains_many(array)


def test_arrow_memory_is_released_after_success_and_failure():
    before = pa.total_allocated_bytes()
    Filter().update(pa.array(TEXT))
    Filter().update(pa.chunked_array([TEXT, TEXT]))
    with pytest.raises(ValueError):
        Filter(keys="int").update(pa.chunked_array([TEXT, TEXT]))
    assert pa.total_allocated_bytes() <= before


def test_numpy_and_pyarrow_are_optional():
    script = """
        import sys
        sys.modules.update(numpy=None, pyarrow=None)
        import bloomline, polars
        series = polars.Series(["a", "b", None])
        mask = bloomline.Filter.from_keys(iter("a")).contains_many(series)
        print(mask, series.filter(mask).to_list())
    """
    assert python(script) == "[True, False, False] ['a']\n"
