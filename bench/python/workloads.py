"""Kinds of keys, and the trials that put them through each interface."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from timing import Job, Trial, add_each, ask_each, ask_many, measured_rate, require, update

KEYS = 200_000
LETTERS = [chr(code) for code in range(48, 112)]

# A distinct key for each number.
Spelling = Callable[[int], Any]


def integer(number: int) -> int:
    return number * 0x9E3779B97F4A7C15 % 2**63


def address(number: int) -> str:
    return f"{integer(number) >> 28 + number % 29:x}.{number}@example.org"


def four_bytes(number: int) -> str:
    return "".join(LETTERS[number >> shift & 63] for shift in (0, 6, 12, 18))


def two_kilobytes(number: int) -> str:
    return address(number).ljust(2048, "x")


def cyrillic(number: int) -> str:
    return f"Пользователь.{number}@пример.рф"


def url(number: int) -> str:
    return f"https://www.site{number % 5000}.com/news/{integer(number):x}/{number}.html"


def word(number: int) -> str:
    return "".join(chr(97 + number // 26**place % 26) for place in range(5)) + "ing"


class Workload:
    """Keys to add, and as many queries, of which a given share are members."""

    def __init__(self, spell: Spelling = address, count: int = KEYS, hits: float = 0.5) -> None:
        random = np.random.default_rng(1)
        self.count, self.is_member = count, random.random(count) < hits
        numbers = np.where(self.is_member, random.permutation(count), count + np.arange(count))
        self.members = [spell(number) for number in range(count)]
        self.queries = [spell(number) for number in numbers.tolist()]
        self._arrays: dict[tuple[str, bool], Any] = {}

    def add(self, job: Job, form: str, empty: Callable[[], Any]) -> Trial:
        def check(seen: Any) -> None:
            require(all(ask_each(seen, self.members[::50])), "a member was missed")

        return Trial(job, lambda: (empty(), self._keys(self.members, form)), check)

    def ask(self, job: Job, form: str, filled: Any, rate: float) -> Trial:
        check = partial(self.check, rate=rate)
        return Trial(job, lambda: (filled, self._keys(self.queries, form)), check)

    def check(self, answers: Any, rate: float) -> None:
        allowed = 1.1 * rate + 4 * (rate / self.count) ** 0.5 + 3 / self.count
        require(measured_rate(answers, self.is_member) <= allowed, "too many strangers passed")

    def interfaces(
        self, empty: Callable[[], Any] | None, filled: Any, rate: float = 0.01
    ) -> dict[str, Trial]:
        """A trial for each of COLUMNS. Without an empty filter, there are only lookups."""
        trials = {}
        for column, (job, form) in COLUMNS.items():
            if job in (ask_each, ask_many):
                trials[column] = self.ask(job, form, filled, rate)
            elif empty:
                trials[column] = self.add(job, form, empty)
        return trials

    def _keys(self, keys: list[Any], form: str) -> Any:
        if form == "list":
            # CPython keeps the UTF-8 of other text once it is asked for, so that is made afresh.
            is_cached = isinstance(keys[0], str) and not keys[0].isascii()
            return pickle.loads(pickle.dumps(keys)) if is_cached else keys
        name = form, keys is self.members
        if name not in self._arrays:
            self._arrays[name] = pa.array(keys) if form == "Arrow" else np.array(keys)
        return self._arrays[name]


COLUMNS: dict[str, tuple[Job, str]] = {
    "`add`": (add_each, "list"),
    "`in`": (ask_each, "list"),
    "List add": (update, "list"),
    "List ask": (ask_many, "list"),
    "Arrow add": (update, "Arrow"),
    "Arrow ask": (ask_many, "Arrow"),
    "NumPy add": (update, "NumPy"),
    "NumPy ask": (ask_many, "NumPy"),
}
