"""Races the package against abloom:  race.py MEMBERS QUERIES, two files of keys."""

import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from abloom import BloomFilter

from bloomline import Filter

RATE = 0.01
ROUNDS = 5

# Takes a filter and keys. A lookup returns its answers.
Job = Callable[[Any, Any], Any]


def add_each(seen: Any, keys: list[str]) -> None:
    for key in keys:
        seen.add(key)


def ask_each(seen: Any, keys: Iterable[object]) -> list[bool]:
    return [key in seen for key in keys]


def update(seen: Any, keys: Any) -> None:
    seen.update(keys)


def ask_many(seen: Filter, keys: Any) -> Any:
    return seen.contains_many(keys)


# abloom has no batch lookup, and takes no arrays. These go through lists.
def ask_arrow(seen: BloomFilter, keys: Any) -> Any:
    return np.frombuffer(bytes(ask_each(seen, keys.to_numpy(zero_copy_only=False))), bool)


def ask_numpy(seen: BloomFilter, keys: Any) -> Any:
    return np.frombuffer(bytes(ask_each(seen, keys.tolist())), bool)


def empty_filters(len_keys: int) -> tuple[Filter, BloomFilter]:
    return Filter(len_keys, RATE), BloomFilter(len_keys, RATE, serializable=True)


class Workload:
    """Keys to add, and queries of which half are members."""

    def __init__(self, members: list[Any], queries: list[Any]) -> None:
        self.members, self.queries = members, queries
        self.is_member = np.array(ask_each(set(members), queries))
        self.filled = empty_filters(len(members))
        for seen in self.filled:
            seen.update(members)

    def race(self, name: str, target: int, jobs: tuple[Job, Job], keys: Any) -> None:
        """Prints each side's best time. They take turns, so a slow spell falls on both."""
        is_add = keys is self.members
        best, rates = [float("inf")] * 2, [0.0] * 2
        for _ in range(ROUNDS):
            filters = empty_filters(len(keys)) if is_add else self.filled
            for side, (job, seen) in enumerate(zip(jobs, filters, strict=True)):
                began = time.perf_counter()
                answers = job(seen, keys)
                best[side] = min(best[side], (time.perf_counter() - began) * 1e9 / len(keys))
                rates[side] = self.rate(ask_each(seen, self.queries) if is_add else answers)
                del answers
        print(
            f"| {name} | {best[0]:.1f} | {best[1]:.1f} | {best[1] / best[0]:.2f}x | {target}x "
            f"| {rates[0]:.2%} | {rates[1]:.2%} |"
        )

    def rate(self, answers: Any) -> float:
        mask = np.asarray(answers)
        if not mask[self.is_member].all():
            sys.exit("a member was missed")
        return float(mask[~self.is_member].mean())


def main() -> None:
    members, queries = (Path(name).read_text().split() for name in sys.argv[1:])
    text = Workload(members, queries)
    bits = [8 * len(seen.to_bytes()) / len(members) for seen in text.filled]
    print(f"\nns a key, {len(members):,} keys in {bits[0]:.1f} bits each (abloom: {bits[1]:.1f})\n")
    print("| Job | bloomline | abloom | Ratio | Target | Rate | abloom's rate |")
    print("|---" * 7 + "|")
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
