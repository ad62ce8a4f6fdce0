"""Scrapy's duplicate filter, on a Bloom filter. In settings.py:

DUPEFILTER_CLASS = "bloomline.scrapy.DupeFilter"
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.dupefilters import RFPDupeFilter

from ._native import Filter, Lock

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.utils.request import RequestFingerprinterProtocol

__all__ = ["DupeFilter"]

# A false positive drops a page, and all that only it links to.
_RATE = 1e-9

_KILLED = (
    "The last run was killed, so pages seen since the crawl last finished will be fetched again. "
    "Scrapy's default queue does not survive a kill: if the crawl stalls, delete %s."
)


class DupeFilter(RFPDupeFilter):
    """Keeps request fingerprints in a filter that grows, and saves it under JOBDIR.

    BLOOMLINE_RATE and BLOOMLINE_CAPACITY are the settings of a new filter.

    A request is seen once it is queued, so a paused crawl's filter is true only beside the queue
    that Scrapy saved with it. Resuming uses that queue up. After a kill, that filter would hide
    pages which were never fetched, so the crawl goes back to the last one that finished.
    """

    def __init__(
        self,
        path: str | None = None,
        debug: bool = False,
        *,
        fingerprinter: RequestFingerprinterProtocol | None = None,
        capacity: int | None = None,
        rate: float = _RATE,
    ) -> None:
        super().__init__(debug=debug, fingerprinter=fingerprinter)
        self.filter = Filter(capacity, rate)
        self._directory = Path(path).absolute() if path else None
        self._lock: Lock | None = None
        self._is_loaded = False
        # Not in open, which Scrapy calls after it has opened the queue: closing that again would
        # delete the running crawl's queue files.
        if self._directory is not None:
            self._directory.mkdir(parents=True, exist_ok=True)
            self._lock = Lock(_files(self._directory)[0])

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> DupeFilter:
        settings = crawler.settings
        return cls(
            settings.get("JOBDIR"),
            settings.getbool("DUPEFILTER_DEBUG"),
            fingerprinter=crawler.request_fingerprinter,
            capacity=settings.getint("BLOOMLINE_CAPACITY") or None,
            rate=settings.getfloat("BLOOMLINE_RATE", _RATE),
        )

    def open(self) -> None:
        if self._directory is None:
            return
        finished, paused, resumed = _files(self._directory)
        if paused.exists():
            self.filter = Filter.open(paused)
            paused.replace(resumed)
        else:
            if resumed.exists():
                self.logger.warning(_KILLED, self._directory / "requests.queue")
            if finished.exists():
                self.filter = Filter.open(finished)
        self._is_loaded = True

    def request_seen(self, request: Request) -> bool:
        return not self.filter.add(self.request_fingerprint(request))

    def close(self, reason: str) -> None:
        if self._directory is None or self._lock is None:
            return
        finished, paused, resumed = _files(self._directory)
        try:
            # Only a crawl that has loaded the filter may save over it.
            if self._is_loaded:
                self.filter.save(paused)
                if reason == "finished":
                    paused.replace(finished)
                resumed.unlink(missing_ok=True)
        finally:
            self._lock.release()
            self._lock = None


def _files(directory: Path) -> list[Path]:
    return [directory / f"requests{state}.bloom" for state in ("", ".paused", ".resumed")]
