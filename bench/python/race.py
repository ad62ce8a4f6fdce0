"""Races the package against abloom:  race.py MEMBERS QUERIES, two files of keys."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from abloom import BloomFilter

from bloomline import Filter
from timing import (
    Job,
    Trial,
    add_each,
    ask_each,
    ask_many,
    best_seconds,
    header,
    measured_rate,
    row,
    update,
)

RATE = 0.01
ROUNDS = 5


# abloom has no batch lookup, and takes no arrays. These go through lists.
def ask_arrow(seen: BloomFilter, keys: Any) -> Any:
    return np.frombuffer(bytes(ask_each(seen, keys.to_numpy(zero_copy_only=False))), bool)


def ask_numpy(seen: BloomFilter, keys: Any) -> Any:
    return np.frombuffer(bytes(ask_each(seen, keys.tolist())), bool)


def empty(side: int, len_keys: int) -> Any:
    return BloomFilter(len_keys, RATE, serializable=True) if side else Filter(len_keys, RATE)


class Workload:
    """Keys to add, and queries of which half are members."""

    def __init__(self, members: list[Any], queries: list[Any]) -> None:
        self.members, self.queries = members, queries
        self.is_member = np.array(ask_each(set(members), queries))
        self.filled = [update(empty(side, len(members)), members) for side in (0, 1)]

    def race(self, name: str, target: int, jobs: tuple[Job, Job], keys: Any) -> None:
        is_add, rates = keys is self.members, [0.0] * 2

        def trial(side: int) -> Trial:
            def arguments() -> tuple[Any, Any]:
                return empty(side, len(keys)) if is_add else self.filled[side], keys

            def check(result: Any) -> None:
                answers = ask_each(result, self.queries) if is_add else result
                rates[side] = measured_rate(answers, self.is_member)

            return Trial(jobs[side], arguments, check)

        ours, theirs = best_seconds(ROUNDS, {side: trial(side) for side in (0, 1)}).values()
        times = (f"{seconds * 1e9 / len(keys):.1f}" for seconds in (ours, theirs))
        row(name, *times, f"{theirs / ours:.2f}x", f"{target}x", *(f"{rate:.2%}" for rate in rates))


def main() -> None:
    members, queries = (Path(name).read_text().split() for name in sys.argv[1:])
    text = Workload(members, queries)
    bits = [8 * len(seen.to_bytes()) / len(members) for seen in text.filled]
    title = f"ns a key, {len(members):,} keys in {bits[0]:.1f} bits each (abloom: {bits[1]:.1f})"
    header(title, "Job", "bloomline", "abloom", "Ratio", "Target", "Rate", "abloom's rate")
    text.race("`add`", 1, (add_each, add_each), members)
    text.race("`in`", 1, (ask_each, ask_each), queries)
    text.race("`update`, list", 2, (update, update), members)
    text.race("`contains_many`, list", 4, (ask_many, ask_each), queries)
    text.race("Arrow strings to a mask", 10, (ask_many, ask_arrow), pa.array(queries))

    random = np.random.default_rng(1)
    pool = random.integers(2**63, size=2 * len(members))
    asked = random.choice(pool, len(members))
    numbers = Workload(pool[: len(members)].tolist(), asked.tolist())
    numbers.race("NumPy int64 to a mask", 10, (ask_many, ask_numpy), asked)


if __name__ == "__main__":
    main()
