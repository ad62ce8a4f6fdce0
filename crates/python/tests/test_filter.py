import copy
import doctest
import enum
import pickle
import time
from datetime import timedelta

import numpy as np
import pytest

import bloomline
from bloomline import Filter
from support import python, urls


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(bloomline) == (0, 3)


@pytest.mark.parametrize("key", ["", "é\0\n😀", b"\xff", 0, -(2**63), 2**64 - 1])
def test_a_key_is_new_once_and_then_found(seen, key):
    assert key not in seen
    assert [seen.add(key), seen.add(key)] == [True, False]
    assert key in seen
    assert seen.contains_many([key]) == [True]


def test_keys_mean_what_they_do_in_rust(seen):
    seen.update(["é", 42, -1])
    assert seen.contains_many(["é".encode(), 2**64 - 1]) == [True, True]
    assert seen.contains_many(["42", -2]) == [False, False]


def test_subclasses_and_numpy_scalars_are_their_values(seen):
    seen.update(["a", 7])
    seven = enum.IntEnum("Number", {"SEVEN": 7}).SEVEN
    assert all(seen.contains_many([np.str_("a"), np.bytes_(b"a"), np.int8(7), seven]))


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        *[(key, TypeError, "str, bytes or int") for key in [None, 1.0, True, np.True_, ("a",)]],
        *[(key, OverflowError, "2\\*\\*64") for key in [2**64, -(2**63) - 1, 10**100]],
        ("\ud800", UnicodeEncodeError, "surrogate"),
    ],
)
def test_other_keys_are_refused_by_every_call(seen, key, error, message):
    for call in [seen.add, seen.__contains__, seen.remove, seen.allow, seen.disallow]:
        with pytest.raises(error, match=message):
            call(key)
    for call in [seen.update, seen.add_many, seen.contains_many, seen.rebuild, Filter.from_keys]:
        with pytest.raises(error, match=message):
            call([key])
    assert len(seen) == 0


@pytest.mark.parametrize("key", ["abc", b"abc", bytearray(b"abc"), memoryview(b"abc")])
def test_one_key_is_not_split_into_a_batch(seen, key):
    with pytest.raises(TypeError, match="many keys, not one"):
        seen.update(key)


@pytest.mark.parametrize("batch", [list, tuple, iter, dict.fromkeys])
@pytest.mark.parametrize("count", [0, 3, 4096, 10_000])
def test_a_batch_does_what_its_keys_do_in_turn(batch, count):
    keys, one_by_one, batched = urls(count), Filter(1000, 0.1), Filter(1000, 0.1)
    assert batched.add_many(batch(keys)) == [one_by_one.add(key) for key in keys]
    assert batched.to_bytes() == one_by_one.to_bytes()
    queries = urls(count, start=count // 2)
    assert batched.contains_many(batch(queries)) == [key in batched for key in queries]


def test_of_equal_keys_in_a_batch_only_the_first_is_new(seen):
    assert seen.add_many(["a", "b", b"a"]) == [True, True, False]


def test_a_refused_key_is_named_and_those_before_it_are_added(seen):
    with pytest.raises(TypeError, match="index 5000"):
        seen.update([*urls(5000), None, "after"])
    assert len(seen) == 5000
    numbers = Filter(keys="int")
    with pytest.raises(ValueError, match="index 5000: not a valid int key"):
        numbers.update([*range(5000), "x"])
    assert "4999" in numbers


def test_keys_before_an_iterable_fails_are_added(seen):
    with pytest.raises(ZeroDivisionError):
        seen.update(6 // number for number in [1, 2, 0, 3])
    assert seen.contains_many([6, 3, 2]) == [True, True, False]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("rate", rate) for rate in [0, 1, -0.1, float("nan"), 10**400]],
        *[("capacity", capacity) for capacity in [0, -1, 0.01, 2**63, 2**80]],
        *[("window", window) for window in [0, -1, float("inf"), timedelta(days=-1)]],
        *[("seed", seed) for seed in [-1, 2**64, 2**200, 10**400]],
        ("layout", "round"),
        ("keys", "fuzzy"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name.replace('keys', 'key rule')} must be"):
        Filter(**{name: value})


@pytest.mark.parametrize("name", ["capacity", "rate", "window", "seed"])
@pytest.mark.parametrize("value", [True, "1"])
def test_a_setting_that_is_no_number_is_named(name, value):
    with pytest.raises(TypeError, match=f"{name} must be .*, not {value!r}"):
        Filter(**{name: value})


def test_settings_can_be_read_back():
    made = Filter(1e3, 1e-6, keys="text", layout="classic", fixed=True, window=90, seed=7)
    settings = made.capacity, made.rate, made.key_rule, made.layout, made.fixed, made.seed
    assert settings == (1000, 1e-6, "text", "classic", True, 7)
    assert made.window == timedelta(seconds=90)
    assert repr(made) == (
        "<Filter len=0, capacity=1000, rate=1e-6, keys='text', layout='classic', "
        "fixed=True, window=90, seed=7>"
    )


def test_a_full_fixed_filter_refuses_a_key_and_keeps_the_rest():
    small = Filter(100, 1e-9, fixed=True)
    with pytest.raises(OverflowError, match="full at 100 keys"):
        small.update(range(10_000))
    assert all(small.contains_many(range(100)))


def test_a_key_leaves_its_window():
    recent = Filter(window=timedelta(milliseconds=20))
    recent.add("a")
    time.sleep(0.04)
    assert recent.add("a")


def test_removal_lasts_until_the_next_add_and_the_allow_list_outlasts_it(seen):
    seen.update(["a", "b", "c"])
    assert [seen.remove("a"), seen.remove("z"), seen.allow("b")] == [True, False, True]
    assert seen.contains_many(["a", "b", "c"]) == [False, False, True]
    seen.update(["a", "b"])
    assert seen.contains_many(["a", "b"]) == [True, False]
    seen.allow(b"\xff"), seen.allow(-1)
    assert seen.allowed() == ["b", b"\xff", -1]
    assert seen.disallow("b") and "b" in seen


def test_a_counting_filter_takes_back_adds():
    counted = Filter(100, layout="counting")
    counted.update(["a", "a"])
    assert [counted.decrement("a") for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize(
    "duplicate", [Filter.copy, copy.copy, copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))]
)
def test_a_copy_is_equal_and_independent(seen, duplicate):
    seen.update(["a", "b"])
    seen.remove("b")
    other = duplicate(seen)
    assert other.to_bytes() == seen.to_bytes()
    other.clear()
    assert "a" in seen and "a" not in other


def test_unions_and_intersections(seen):
    other, alias, keys = seen.copy(), seen, ["a", "b", "c"]
    seen.update(["a", "b"])
    other.update(["b", "c"])
    assert (seen | other).contains_many(keys) == [True, True, True]
    assert (seen & other).contains_many(keys) == [False, True, False]
    seen |= other
    seen |= seen
    assert alias.contains_many(keys) == [True, True, True]
    seen &= other
    assert alias.contains_many(keys) == [False, True, True]


def test_unlike_filters_do_not_merge(seen):
    seen.add("a")
    with pytest.raises(ValueError, match="differ in seed: 0 against 1"):
        seen |= Filter(seed=1)
    with pytest.raises(TypeError):
        seen | {"b"}
    assert "a" in seen


def test_a_compact_filter_is_small_and_takes_later_keys():
    keys = np.arange(300_000)
    compact = Filter.from_keys(keys, layout="compact")
    assert compact.stats().bytes * 8 / len(keys) < 8
    compact.add("later")
    assert compact.contains_many(keys).all() and "later" in compact


def test_a_rebuild_makes_one_layer_and_keeps_removals():
    grown, keys = Filter(10, 1e-6), urls(5000)
    grown.update(keys)
    grown.remove(keys[0])
    assert grown.needs_rebuild
    with pytest.raises(ValueError, match="under half"):
        grown.rebuild(keys[:10])
    grown.rebuild(keys, layout="classic")
    stats = grown.stats()
    assert (stats.layers, stats.removed, stats.needs_rebuild) == (1, 1, False)
    assert grown.layout == "classic"
    assert grown.contains_many(keys) == [False] + [True] * 4999
    grown.rebuild(keys[-10:], force=True)
    assert len(grown) == 10


def test_without_memory_a_call_raises_and_the_filter_lives_on():
    script = """
        import copy, pickle, resource, bloomline, numpy
        seen, keys = bloomline.Filter(50_000_000), numpy.zeros(50_000_000, "u1")
        seen.add("a")
        data, listed = seen.to_bytes(), [0] * 4_000_000
        pages = int(open("/proc/self/statm").read().split()[0])
        limit = pages * resource.getpagesize() + len(data) // 4
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        for call in [
            seen.copy, seen.to_bytes, lambda: seen | seen, lambda: seen.__iand__(seen),
            lambda: copy.deepcopy(seen), lambda: pickle.dumps(seen),
            lambda: seen.from_bytes(data), lambda: seen.contains_many(keys),
            lambda: seen.contains_many(listed),
        ]:
            try:
                call()
            except MemoryError:
                print("a" in seen)
    """
    assert python(script) == "True\n" * 9
