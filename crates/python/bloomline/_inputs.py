"""Sorts a batch call's argument into the four kinds that src/batch/mod.rs reads.

"iterable": any iterable of keys.
"objects":  an array's items as Python objects, some of which may be null.
"numpy":    a dtype's kind, contiguous native items, and validity bits or None.
"arrow":    an object with Arrow's PyCapsule interface.

Whoever passes a NumPy, pandas or Polars object has imported that library, so this module need not.
"""

import math
import sys
from itertools import chain
from typing import Any

Source = tuple[str, object]


def classify(keys: Any) -> Source:
    numpy = sys.modules.get("numpy")
    # An item of a V array iterates as if it were empty.
    is_void = numpy and isinstance(keys, numpy.void)
    if is_void or isinstance(keys, str | bytes | bytearray | memoryview):
        raise TypeError(
            f"expected many keys, not one {type(keys).__name__}: put a single key in a list"
        )
    if numpy and isinstance(keys, numpy.ndarray):
        return _from_numpy(keys)
    if pandas := sys.modules.get("pandas"):
        if isinstance(keys, pandas.DataFrame):
            raise TypeError("expected keys, not a DataFrame: pass one column")
        if isinstance(keys, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
            return _from_pandas(keys)
    # Polars exports such a column as the addresses of its objects, and does not say so.
    polars = sys.modules.get("polars")
    if polars and isinstance(keys, polars.Series) and keys.dtype == polars.Object:
        return "objects", keys
    if hasattr(type(keys), "__arrow_c_array__") or hasattr(type(keys), "__arrow_c_stream__"):
        return "arrow", keys
    return "iterable", keys


def is_null(item: object) -> bool:
    """Whether an item of an array stands for a missing key."""
    if item is None or (isinstance(item, float) and math.isnan(item)):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (item is pandas.NA or item is pandas.NaT)


def mask(answers: bytearray) -> object:
    """The answers for an array, in a form that NumPy, pandas, pyarrow and Polars all filter by."""
    try:
        import numpy
    except ModuleNotFoundError:
        return memoryview(answers).cast("?").tolist()
    return numpy.frombuffer(answers, dtype=bool)


def _from_numpy(array: Any) -> Source:
    numpy, dtype = sys.modules["numpy"], array.dtype
    if array.ndim != 1:
        raise ValueError(
            f"an array of keys must have one dimension, not {array.ndim}: "
            "if each item is a key, pass array.ravel()"
        )
    # An empty array is of floats unless its maker says otherwise.
    if dtype.kind in "OT" or len(array) == 0:
        parts = (array[at : at + 4096].tolist() for at in range(0, len(array), 4096))
        return "objects", chain.from_iterable(parts)
    if dtype.kind not in "iuSUV" or dtype.names is not None:
        hint = ": for integers with gaps, use pandas' Int64" if dtype.kind == "f" else ""
        raise TypeError(f"an array of keys must hold str, bytes or integers, not {dtype}{hint}")
    validity = None
    if (ma := sys.modules.get("numpy.ma")) and ma.isMaskedArray(array):
        validity = numpy.packbits(~ma.getmaskarray(array), bitorder="little")
    items = numpy.ascontiguousarray(array, dtype=dtype.newbyteorder("="))
    return "numpy", (dtype.kind, items, validity)


def _from_pandas(column: Any) -> Source:
    # Its own Arrow export needs pyarrow, and refuses a mix of str and int.
    import numpy.ma

    pandas = sys.modules["pandas"]
    if isinstance(column.dtype, numpy.dtype):
        return _from_numpy(column.to_numpy())
    array = column.array if isinstance(column, pandas.Series | pandas.Index) else column
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return "arrow", array.__arrow_array__()
    if isinstance(array, pandas.arrays.IntegerArray):
        items = array.to_numpy(array.dtype.numpy_dtype, na_value=0)
        return _from_numpy(numpy.ma.masked_array(items, array.isna()))
    return _from_numpy(numpy.asarray(array.astype(object)))
