import pytest

from bloomline import Filter


@pytest.fixture
def seen():
    """So strict that a test meets no false positive."""
    return Filter(100_000, 1e-9)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "seen.bloom"
