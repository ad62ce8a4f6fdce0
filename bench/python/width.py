"""Times every feature through every interface:  width.py [TABLE...]"""

import importlib.util
import operator
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from abloom import BloomFilter

import workloads
from bloomline import Filter, View, _native
from timing import (
    Job,
    Trial,
    add_each,
    ask_each,
    ask_many,
    best_seconds,
    header,
    require,
    row,
    update,
)
from workloads import COLUMNS, KEYS, Workload

ROUNDS = 5
LARGE = 100_000_000


def inputs(_: Path) -> None:
    plain = Workload()
    cases = {
        "Addresses": (plain, 0.01),
        "1,000 keys": (Workload(count=1000), 0.01),
        "4 bytes": (Workload(workloads.four_bytes), 0.01),
        "2 KB, 10,000 keys": (Workload(workloads.two_kilobytes, 10_000), 0.01),
        "Not ASCII": (Workload(workloads.cyrillic), 0.01),
        "`bytes`": (Workload(lambda number: workloads.address(number).encode()), 0.01),
        "`int`": (Workload(workloads.integer), 0.01),
        "All hits": (Workload(hits=1), 0.01),
        "All misses": (Workload(hits=0), 0.01),
        "Rate 10%": (plain, 0.1),
        "Rate 1e-9": (plain, 1e-9),
    }
    header("ns a key, and times as fast as abloom on a list", "Keys", *COLUMNS)
    for name, (load, rate) in cases.items():
        ours = partial(Filter, load.count, rate)
        theirs = partial(BloomFilter, load.count, rate, serializable=True)
        trials: dict[object, Trial] = {
            add_each: load.add(add_each, "list", theirs),
            update: load.add(update, "list", theirs),
            ask_each: load.ask(ask_each, "list", update(theirs(), load.members), rate),
        }
        trials.update(load.interfaces(ours, update(ours(), load.members), rate).items())
        best = best_seconds(ROUNDS if load.count > 1000 else 200, trials)
        cells = []
        for column, (job, _form) in COLUMNS.items():
            seconds, peer = best[column], best[ask_each if job is ask_many else job]
            cells.append(f"{seconds * 1e9 / load.count:.1f} ({peer / seconds:.1f}x)")
        row(name, *cells)


def features(scratch: Path) -> None:
    text, numbers, urls = Workload(), Workload(workloads.integer), Workload(workloads.url)
    plain, avx2 = partial(Filter, KEYS), partial(_avx2_filter(scratch), KEYS)
    gone = [workloads.address(-number) for number in range(1, KEYS // 100)]

    def excepting(change: Job) -> Any:
        seen = plain()
        for key in gone:
            change(seen, key)
        return seen

    empties: dict[str, tuple[Workload, Callable[[], Any]]] = {
        "`classic`": (text, partial(plain, layout="classic")),
        "`counting`": (text, partial(plain, layout="counting")),
        "`text`": (text, partial(plain, keys="text")),
        "`text`, not ASCII": (Workload(workloads.cyrillic), partial(plain, keys="text")),
        "`int`, as text": (Workload(str), partial(plain, keys="int")),
        "`int`, as integers": (numbers, partial(plain, keys="int")),
        "`url`": (urls, partial(plain, keys="url")),
        "`mail`": (text, partial(plain, keys="mail")),
        "`word`": (Workload(workloads.word), partial(plain, keys="word")),
        "1% removed": (text, partial(excepting, Filter.remove)),
        "1% allowed": (text, partial(excepting, Filter.allow)),
        "A window": (text, partial(plain, window=3600)),
        "Grown from 100 keys": (text, partial(Filter, 100)),
        "AVX2": (text, avx2),
        "AVX2, integers": (numbers, avx2),
    }

    def both(load: Workload, empty: Callable[[], Any]) -> dict[str, Trial]:
        return load.interfaces(empty, update(empty(), load.members))

    cases = {name: (load, both(load, empty)) for name, (load, empty) in empties.items()}
    compact = Filter.from_keys(text.members, layout="compact")
    cases["`compact`"] = text, text.interfaces(None, compact)
    update(plain(), text.members).save(scratch / "view.bloom")
    cases["`View`"] = text, text.interfaces(None, View(scratch / "view.bloom"))

    trials: dict[tuple[object, str], Trial] = {}
    for name, (load, columns) in cases.items():
        if (load, "`in`") not in trials:
            trials |= {(load, column): trial for column, trial in both(load, plain).items()}
        trials |= {(name, column): trial for column, trial in columns.items()}
    best = best_seconds(3, trials)
    header("Multiples of a plain filter's time on the same keys", "Filter", *COLUMNS)
    for name, (load, columns) in cases.items():
        multiples = {at: f"{best[name, at] / best[load, at]:.1f}" for at in columns}
        row(name, *(multiples.get(at, "") for at in COLUMNS))


def _avx2_filter(scratch: Path) -> Any:
    """A module chooses its instructions once, so a second copy is loaded to take turns with it."""
    Filter().update(range(1000))
    copy = shutil.copy(_native.__file__, scratch)
    spec = importlib.util.spec_from_file_location("avx2._native", copy)
    assert spec and spec.loader
    os.environ["BLOOMLINE_SIMD"] = "avx2"
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Filter


def containers(_: Path) -> None:
    text, numbers = Workload(), Workload(int)
    strings, ints = pa.array(text.queries), np.array(numbers.queries)
    nulls = ~text.is_member & (np.arange(KEYS) % 5 == 0)

    def in_tens(seen: Filter, batches: list[Any]) -> Any:
        return [seen.contains_many(batch) for batch in batches]

    def tens(keys: Any) -> list[Any]:
        return [keys[at : at + 10] for at in range(0, KEYS, 10)]

    cases: dict[str, tuple[Workload, Job, Any]] = {
        "List": (text, ask_many, text.queries),
        "Tuple": (text, ask_many, tuple(text.queries)),
        "Iterator": (text, lambda seen, keys: seen.contains_many(iter(keys)), text.queries),
        "Lists of 10": (text, in_tens, tens(text.queries)),
        "Arrow strings": (text, ask_many, strings),
        "Arrow strings, 10% null": (text, ask_many, pa.array(text.queries, mask=nulls)),
        "Arrow string views": (text, ask_many, strings.cast(pa.string_view())),
        "Arrow dictionary": (text, ask_many, strings.dictionary_encode()),
        "Arrow strings, arrays of 10": (text, in_tens, tens(strings)),
        "NumPy `S`": (text, ask_many, np.array(text.queries, "S")),
        "NumPy `U`": (text, ask_many, np.array(text.queries)),
        "NumPy `object`": (text, ask_many, np.array(text.queries, "O")),
        "NumPy `StringDType`": (text, ask_many, np.array(text.queries, "T")),
        "NumPy int64": (numbers, ask_many, ints),
        "NumPy int32": (numbers, ask_many, ints.astype("i4")),
        "Arrow int64, 10% null": (numbers, ask_many, pa.array(ints, mask=nulls)),
        "NumPy int64, arrays of 10": (numbers, in_tens, tens(ints)),
    }

    def trial(load: Workload, job: Job, keys: Any) -> Trial:
        seen = update(Filter(KEYS), load.members)
        return Trial(job, lambda: (seen, keys), lambda found: load.check(np.ravel(found), 0.01))

    best = best_seconds(ROUNDS, {name: trial(*case) for name, case in cases.items()})
    header("`contains_many`", "Keys in", "ns a key", "Multiple of a list")
    for name, seconds in best.items():
        row(name, f"{seconds * 1e9 / KEYS:.1f}", f"{seconds / best['List']:.2f}")


def large(_: Path) -> None:
    def trials(count: int, form: str) -> dict[tuple[int, str, Job], Trial]:
        numbers = np.arange(10**9, 10**9 + count + count // 2)
        keys = numbers if form == "NumPy int64" else pa.array(numbers).cast(pa.large_string())
        members, queries = keys[:count], keys[count // 2 :]
        filled = update(Filter(count), members)

        def check(found: Any) -> None:
            require(found[: count // 2].all() and found[count // 2 :].mean() < 0.01, "wrong mask")

        return {
            (count, form, update): Trial(
                update,
                lambda: (Filter(count), members),
                lambda seen: check(ask_many(seen, queries)),
            ),
            (count, form, ask_many): Trial(ask_many, lambda: (filled, queries), check),
        }

    header("ns a key", "Call", "1M keys", "100M keys", "Multiple")
    for form in ["NumPy int64", "Arrow strings"]:
        best = best_seconds(2, trials(10**6, form) | trials(LARGE, form))
        for name, job in [("update", update), ("contains_many", ask_many)]:
            few, many = (best[count, form, job] * 1e9 / count for count in (10**6, LARGE))
            row(f"`{name}`, {form}", f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}")


def whole(scratch: Path) -> None:
    members = list(range(2_000_000))
    ours = update(Filter(LARGE), members)
    theirs = update(BloomFilter(LARGE, 0.01, serializable=True), members)
    files = {Filter: scratch / "ours.bloom", BloomFilter: scratch / "theirs.bloom"}

    # abloom has no files, so its side is to_bytes and from_bytes with Python's own.
    def save(seen: Any, _: Any) -> Any:
        if isinstance(seen, Filter):
            seen.save(files[Filter])
            return seen
        with files[BloomFilter].open("wb") as file:
            file.write(seen.to_bytes())
            file.flush()
            os.fsync(file.fileno())
        return seen

    def load(seen: Any, _: Any) -> Any:
        path = files[type(seen)]
        return seen.open(path) if isinstance(seen, Filter) else seen.from_bytes(path.read_bytes())

    def trial(seen: Any, job: Job, operand: Callable[[Any], Any]) -> Trial:
        def check(result: Any) -> None:
            loaded = seen.from_bytes(result) if isinstance(result, bytes) else result
            require(all(ask_each(loaded, members[::1000])), "a member was missed")

        other = operand(seen)
        return Trial(job, lambda: (seen, other), check)

    nothing, copy = lambda _: None, operator.methodcaller("copy")
    jobs: dict[str, tuple[Job, Callable[[Any], Any]]] = {
        "`copy`": (lambda seen, _: seen.copy(), nothing),
        "`a \\| b`": (operator.or_, copy),
        "`a \\|= b`": (operator.ior, copy),
        "`to_bytes`": (lambda seen, _: seen.to_bytes(), nothing),
        "`from_bytes`": (lambda seen, data: seen.from_bytes(data), lambda seen: seen.to_bytes()),
        "`save`": (save, nothing),
        "`open`": (load, nothing),
    }
    sides = list(enumerate([ours, theirs]))
    trials = {(name, side): trial(seen, *jobs[name]) for name in jobs for side, seen in sides}
    best = best_seconds(3, trials)
    header("ms, a filter for 100M keys", "Call", "bloomline", "abloom", "Ratio")
    for name in jobs:
        times = best[name, 0], best[name, 1]
        row(name, *(f"{seconds * 1e3:.0f}" for seconds in times), f"{times[1] / times[0]:.1f}x")


TABLES = {table.__name__: table for table in [inputs, features, containers, large, whole]}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=os.environ.get("SCRATCH")) as directory:
        for table in sys.argv[1:] or TABLES:
            TABLES[table](Path(directory))
