"""What race.py and width.py share: jobs, taking turns, and checking answers."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

Name = TypeVar("Name")

# Takes a filter and keys. A lookup returns its answers, and an add the filter.
Job = Callable[[Any, Any], Any]


def add_each(seen: Any, keys: Iterable[object]) -> Any:
    for key in keys:
        seen.add(key)
    return seen


def ask_each(seen: Any, keys: Iterable[object]) -> list[bool]:
    return [key in seen for key in keys]


def update(seen: Any, keys: Any) -> Any:
    seen.update(keys)
    return seen


def ask_many(seen: Any, keys: Any) -> Any:
    return seen.contains_many(keys)


@dataclass
class Trial:
    """Only the job is timed. The others make its arguments and check its result."""

    job: Job
    arguments: Callable[[], tuple[Any, Any]]
    check: Callable[[Any], object]


def best_seconds(rounds: int, trials: Mapping[Name, Trial]) -> dict[Name, float]:
    """Each trial's best time. They take turns, so that a slow spell falls on all."""
    best = dict.fromkeys(trials, float("inf"))
    for _ in range(rounds):
        for name, trial in trials.items():
            arguments = trial.arguments()
            began = time.perf_counter()
            result = trial.job(*arguments)
            best[name] = min(best[name], time.perf_counter() - began)
            trial.check(result)
            del arguments, result
    return best


def measured_rate(answers: Any, is_member: Any) -> float:
    """The share of strangers that passed. It exits if a member did not."""
    mask = np.asarray(answers)
    require(mask[is_member].all(), "a member was missed")
    return float(mask[~is_member].sum() / max(1, (~is_member).sum()))


def require(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
