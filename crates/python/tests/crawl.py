"""Crawls the test's site:  crawl.py URL JOBDIR [stop|kill PAGES]"""

import os
import signal
import sys

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import CloseSpider

url, jobdir, *ending = sys.argv[1:]


class Site(Spider):
    name = "site"
    pages = 0

    async def start(self):
        yield Request(url)

    def parse(self, response):
        yield from response.follow_all(css="a")
        self.pages += 1
        if ending == ["kill", str(self.pages)]:
            os.kill(os.getpid(), signal.SIGKILL)
        if ending == ["stop", str(self.pages)]:
            raise CloseSpider("shutdown")


process = CrawlerProcess(
    {
        "DUPEFILTER_CLASS": "bloomline.scrapy.DupeFilter",
        "JOBDIR": jobdir,
        "CONCURRENT_REQUESTS": 2,
        "LOG_LEVEL": "WARNING",
        # Nothing but the site: no consoles, proxy, robots.txt or the cookies' public suffix list.
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "ROBOTSTXT_OBEY": False,
        "COOKIES_ENABLED": False,
    }
)
process.crawl(Site)
process.start()
