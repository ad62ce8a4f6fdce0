import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bloomline import Filter
from support import python, urls


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def test_of_threads_that_add_a_key_exactly_one_is_told_that_it_is_new():
    growing, keys = Filter(1000, 1e-10), np.arange(200_000)
    listed = keys.tolist()
    told = together(
        lambda: [growing.add(key) for key in reversed(listed)][::-1],
        lambda: growing.add_many(listed),
        lambda: np.concatenate([growing.add_many(part) for part in np.split(keys, 100)]),
    )
    assert (np.sum(told, axis=0) == 1).all()


def test_readers_miss_nothing_while_others_write_merge_and_rebuild(seen):
    keys = urls(2000)
    seen.update(keys)
    other = seen.copy()

    def change():
        for _ in range(30):
            assert all((seen | other).contains_many(keys))
            seen.update(keys)

    def read():
        for _ in range(30):
            assert all(key in seen for key in keys) and all(seen.contains_many(keys))

    together(change, read, lambda: [other.__ior__(seen) for _ in range(30)])
    together(read, lambda: [seen.rebuild(keys) for _ in range(30)])


@pytest.mark.parametrize("keys", [np.arange(100_000), list(range(100_000))], ids=type)
def test_a_batch_releases_the_gil(seen, keys):
    # With so long an interval, the other thread runs only when this one lets it.
    interval, start, ran = sys.getswitchinterval(), threading.Event(), []
    sys.setswitchinterval(1000)
    try:
        other = threading.Thread(target=lambda: ran.append(start.wait()))
        other.start()
        seen.contains_many(keys)
        start.set()
        assert any(seen.contains_many(keys) is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_bytes_are_whole_while_another_thread_changes_their_length(seen):
    done = threading.Event()

    def lengthen():
        for key in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            (seen.disallow if key % 2 else seen.allow)("x" * 1000)

    def read():
        try:
            return all("a" in Filter.from_bytes(seen.to_bytes()) for _ in range(10))
        finally:
            done.set()

    seen.add("a")
    assert together(lengthen, read)[1]


def test_an_iterable_may_call_the_filter(seen):
    seen.update(key for key in urls(10_000) if key not in seen and seen.add(key + "/"))
    assert len(seen) == 20_000


def test_a_list_may_be_emptied_during_its_batch(seen):
    class Emptier:
        def __index__(self):
            keys.clear()
            return 1

    keys = [Emptier(), *urls(10_000)]
    assert all(seen.add_many(keys))
    assert all(seen.contains_many([1, *urls(len(seen) - 1)]))


def test_changes_made_during_a_rebuild_are_kept(seen):
    def meanwhile():
        seen.add("one"), seen.update(np.arange(3)), seen.remove("removed"), seen.allow("allowed")
        with pytest.raises(RuntimeError, match="being rebuilt"):
            seen.clear()

    def source():
        yield from ["listed", "removed", "allowed"]
        together(meanwhile)

    seen.rebuild(source())
    assert all(seen.contains_many(["listed", "one", 0, 1, 2]))
    assert not any(seen.contains_many(["removed", "allowed"]))


def test_a_failed_rebuild_leaves_the_filter_usable(seen):
    seen.add("a")
    with pytest.raises(TypeError):
        seen.rebuild(itertools.chain(["b"], [None]))
    assert seen.contains_many(["a", "b"]) == [True, False]
    seen.clear()


def test_ctrl_c_stops_an_endless_batch():
    script = """
        import itertools, os, signal, threading, bloomline
        signal.signal(signal.SIGINT, signal.default_int_handler)
        seen = bloomline.Filter()
        def interrupt():
            while "a" not in seen:
                pass
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            seen.update(itertools.repeat("a"))
        except KeyboardInterrupt:
            print(seen.add("b"))
    """
    assert python(script) == "True\n"


def test_a_child_forked_during_a_batch_has_a_working_filter():
    script = """
        import os, signal, threading, bloomline, numpy
        seen, keys = bloomline.Filter(), numpy.arange(500_000)
        seen.update(keys)
        def write():
            while True:
                seen.update(keys)
        threading.Thread(target=write, daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(30)
                seen.update(keys[:1000] - 1000)
                os._exit(0 if -1 in seen and 499_999 in seen else 1)
            print(os.wait()[1], end="")
    """
    assert python(script) == "0" * 10


def test_batches_run_after_a_fork_even_if_the_module_was_imported_twice():
    script = """
        import os, signal, sys, bloomline
        del sys.modules["bloomline"], sys.modules["bloomline._native"]
        import bloomline
        if os.fork() == 0:
            os._exit(0)
        signal.alarm(30)
        print(all(bloomline.Filter(rate=1e-9).add_many(range(1000))))
    """
    assert python(script) == "True\n"
