import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from scrapy import Request

from bloomline.scrapy import DupeFilter

PAGES = 60


class Page(BaseHTTPRequestHandler):
    """A tree, in which each page also links to pages that are seen already."""

    def do_GET(self):
        page = int(self.path[1:])
        self.server.fetched.append(page)
        links = [to for to in (2 * page + 1, 2 * page + 2, page // 2, 0) if to < PAGES]
        body = "".join(f'<a href="/{to}#from{page}">link</a>' for to in links).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def crawl(tmp_path):
    """Runs a crawl in one JOBDIR, and returns the pages that it fetched."""

    def run(*ending, log=""):
        site.fetched = []
        url = f"http://127.0.0.1:{site.server_port}/0"
        words = [sys.executable, Path(__file__).with_name("crawl.py"), url, tmp_path, *ending]
        result = subprocess.run(words, capture_output=True, text=True, timeout=60)
        assert result.returncode == (-signal.SIGKILL if "kill" in ending else 0), result.stderr
        assert log in result.stderr and "ERROR" not in result.stderr
        return site.fetched

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as site:
        threading.Thread(target=site.serve_forever).start()
        yield run
        site.shutdown()


def test_a_stopped_crawl_resumes_and_fetches_each_page_once(crawl):
    first, second = crawl("stop", "15"), crawl()
    assert first and second
    assert sorted(first + second) == list(range(PAGES))


def test_a_killed_crawl_loses_no_page(crawl, tmp_path):
    crawl("stop", "15")
    crawl("kill", "5")
    shutil.rmtree(tmp_path / "requests.queue")
    assert set(crawl(log="The last run was killed")) == set(range(PAGES))


def opened(directory):
    dupes = DupeFilter(str(directory))
    dupes.open()
    return dupes


def test_requests_are_told_apart_by_their_fingerprints():
    dupes = DupeFilter()
    dupes.open()
    assert not dupes.request_seen(Request("http://example.org/?a=1&b=2"))
    assert dupes.request_seen(Request("http://example.org/?b=2&a=1"))
    assert not dupes.request_seen(Request("http://example.org/?a=1&b=2", method="POST"))
    assert dupes.filter.rate == 1e-9
    dupes.close("finished")


def test_a_finished_crawl_is_remembered_even_after_a_kill(tmp_path):
    old, new = Request("http://example.org/old"), Request("http://example.org/new")
    for request, reason in [(old, "finished"), (new, "shutdown")]:
        dupes = opened(tmp_path)
        assert not dupes.request_seen(request)
        dupes.close(reason)
    opened(tmp_path)  # and never closed
    dupes = opened(tmp_path)
    assert [dupes.request_seen(old), dupes.request_seen(new)] == [True, False]


def test_a_second_crawl_of_one_jobdir_is_refused_before_it_touches_the_queue(tmp_path):
    running = opened(tmp_path)
    words = [sys.executable, Path(__file__).with_name("crawl.py"), "data:,", tmp_path]
    result = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert "another writer" in result.stderr
    assert not list(tmp_path.glob("requests.*"))
    running.close("finished")


def test_a_damaged_filter_is_refused_and_not_saved_over(tmp_path):
    (saved := tmp_path / "requests.bloom").write_text("damaged")
    dupes = DupeFilter(str(tmp_path))
    with pytest.raises(ValueError, match=r"requests\.bloom"):
        dupes.open()
    dupes.close("finished")
    assert saved.read_text() == "damaged"


@pytest.mark.filterwarnings("ignore:Overriding RFPDupeFilter")
def test_a_subclass_may_tell_requests_apart_as_with_scrapys_own_filter():
    class ByLanguage(DupeFilter):
        def request_fingerprint(self, request):
            return super().request_fingerprint(request) + request.meta["language"].encode().hex()

    dupes = ByLanguage()
    requests = [Request("http://example.org/", meta={"language": it}) for it in ["en", "fr", "en"]]
    assert [dupes.request_seen(request) for request in requests] == [False, False, True]
