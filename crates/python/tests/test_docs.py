"""Runs the code in docs/python.md."""

import ast
import re
from pathlib import Path

from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.misc import load_object

PAGE = (Path(__file__).parents[3] / "docs/python.md").read_text(encoding="utf-8")


def test_each_block_runs_and_gives_the_values_in_its_comments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, checked = {}, 0
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", PAGE, re.M | re.S):
        assert language == "python"
        for statement in ast.parse(block).body:
            source = ast.get_source_segment(block, statement)
            comment = block.splitlines()[statement.end_lineno - 1].partition("# ")[2]
            if isinstance(statement, ast.Expr) and comment:
                assert repr(eval(source, names)) == comment.partition(": ")[0], source
                checked += 1
            else:
                exec(source, names)
    assert checked > 0
    assert issubclass(load_object(names["DUPEFILTER_CLASS"]), BaseDupeFilter)
