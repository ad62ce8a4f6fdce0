import os
import subprocess
import sys
import textwrap


def urls(count, start=0):
    return [f"https://example.org/{number}" for number in range(start, start + count)]


def python(script, *arguments, **environment):
    """Runs a script in a new interpreter, and returns what it printed."""
    return _run([sys.executable, "-c", textwrap.dedent(script), *arguments], "", environment)


def command(*arguments, lines=()):
    """Runs the command line, and returns what it printed."""
    return _run(["bloomline", *arguments], "".join(f"{line}\n" for line in lines), {})


def _run(words, text, environment):
    result = subprocess.run(
        [str(word) for word in words],
        input=text,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
