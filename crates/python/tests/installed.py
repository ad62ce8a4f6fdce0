"""Tries an installed package. It needs nothing else, so it runs in a clean environment."""

import pickle
import tempfile
from importlib.resources import files
from pathlib import Path

from bloomline import Filter, View

with tempfile.TemporaryDirectory() as directory:
    path = Path(directory, "seen.bloom")
    seen = Filter.from_keys(iter(["a", 1]), rate=1e-9)
    assert seen.add("é") and "é" in seen and not seen.add(b"a")
    seen.save(path)
    view = pickle.loads(pickle.dumps(View(path)))
    assert view.contains_many(["a", "b", 1]) == [True, False, True]
assert all((files("bloomline") / name).is_file() for name in ["py.typed", "_native.pyi"])
