import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from bloomline import Filter, View, edit
from support import command, python, urls

KEYS = ["naïve", "😀", *urls(3000)]
QUERIES = KEYS + urls(3000, start=3000)


def test_a_file_from_the_command_line_answers_the_same_under_any_hash_seed(path, tmp_path):
    command("build", path, "-p", "0.1", lines=KEYS)
    expected = command("check", path, lines=QUERIES)
    assert len(KEYS) < expected.count("\n") < len(QUERIES)
    (queries := tmp_path / "queries").write_text("\n".join(QUERIES), encoding="utf-8")
    script = """
        import sys, bloomline
        seen = bloomline.Filter.open(sys.argv[1])
        print(*filter(seen.__contains__, open(sys.argv[2]).read().split()), sep="\\n")
    """
    for seed in ["1", "2"]:
        assert python(script, path, queries, PYTHONHASHSEED=seed, PYTHONUTF8="1") == expected


@pytest.mark.parametrize("seed", ["1", "2"])
def test_python_writes_the_file_that_the_command_line_does(path, tmp_path, seed):
    script = f"import sys, bloomline; bloomline.Filter.from_keys({KEYS[:99]!a}).save(sys.argv[1])"
    python(script, path, PYTHONHASHSEED=seed)
    assert command("check", path, lines=KEYS[:99]).split() == KEYS[:99]
    command("build", tmp_path / "built.bloom", lines=KEYS[:99])
    assert path.read_bytes() == (tmp_path / "built.bloom").read_bytes()


@pytest.mark.parametrize(
    ("rule", "added", "asked"),
    [
        ("int", -7, "-007"),
        ("text", "Straße", "STRASSE"),
        ("url", "HTTP://Example.org:80/a#top", "http://example.org/a"),
        ("mail", "example.org", "Someone@mail.example.org"),
    ],
)
def test_key_rules_are_those_of_the_command_line(path, rule, added, asked):
    Filter.from_keys([added], keys=rule, rate=1e-9).save(path)
    assert asked in View(path)
    assert command("check", path, lines=[asked]) == f"{asked}\n"


@pytest.mark.parametrize("load", [Filter.open, View])
def test_a_missing_or_foreign_file_is_named(path, load):
    with pytest.raises(FileNotFoundError) as missing:
        load(path)
    assert missing.value.filename == str(path)
    path.write_text("a list of keys\n" * 100)
    with pytest.raises(ValueError, match=r"seen\.bloom: not a bloomline filter"):
        load(path)


def test_damage_is_an_error_and_never_an_answer(seen, path):
    seen.update(KEYS)
    damaged = bytearray(seen.to_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    for call in [
        lambda: Filter.open(path),
        lambda: Filter.from_bytes(damaged),
        View(path).verify,
        lambda: View(path).contains_many(KEYS),
        lambda: all(map(View(path).__contains__, KEYS)),
    ]:
        with pytest.raises(ValueError, match="damaged"):
            call()


def test_a_save_does_not_discard_another_writers_keys(seen, path):
    seen.save(path)
    command("add", path, lines=["theirs"])
    with pytest.raises(FileExistsError, match="another writer"):
        seen.save(path)
    assert "theirs" in Filter.open(path)


def test_a_filter_knows_its_own_saves_through_a_rebuild_and_a_merge(seen, path):
    def source():
        yield "listed"
        seen.add("meanwhile")
        seen.save(path)

    seen.save(path)
    other = seen.copy()
    seen.add("listed")
    seen.save(path)
    seen |= other
    seen.rebuild(source())
    seen.save(path)
    command("add", path, lines=["theirs"])
    with pytest.raises(FileExistsError):
        seen.save(path)


def test_editors_take_turns(seen, path):
    def add(key):
        with edit(path) as edited:
            edited.add(key)

    seen.save(path)
    with ThreadPoolExecutor(4) as pool:
        theirs = pool.submit(command, "add", path, lines=["theirs"])
        list(pool.map(add, range(12)))
        theirs.result()
    assert all(Filter.open(path).contains_many(["theirs", *range(12)]))


def test_an_edit_keeps_writers_out_and_saves_nothing_if_it_fails(seen, path):
    seen.save(path)
    with pytest.raises(KeyError), edit(path) as edited:
        edited.add("a")
        with pytest.raises(BlockingIOError):
            seen.save(path)
        with pytest.raises(BlockingIOError), edit(path, timeout=0.02):
            pass
        raise KeyError
    with edit(path, timeout=0) as edited:
        assert "a" not in edited


def test_a_view_answers_as_its_filter_did(path):
    loose = Filter.from_keys([*KEYS, 5], rate=0.1)
    loose.remove(KEYS[0])
    loose.save(path)
    view = View(path)
    Filter().save(path)
    assert [key in view for key in QUERIES] == loose.contains_many(QUERIES)
    assert view.contains_many(np.array(QUERIES)).tolist() == loose.contains_many(QUERIES)
    assert (len(view), view.stats(), view.path) == (len(loose), loose.stats(), path)


def test_worker_processes_take_views_and_filters(seen, path):
    seen.add("a")
    seen.save(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for shared in [View(path), seen]:
            assert pool.submit(shared.contains_many, ["a", "b"]).result() == [True, False]
