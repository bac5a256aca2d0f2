"""An ingest that runs in the background and is watched as an operator would: by its log and its metrics port."""

import re
import urllib.error
import urllib.request
import uuid

from support.calve import HANG_SECONDS, Calve
from support.waiting import wait_until

SAMPLE = re.compile(r'(\w+)(?:\{((?:\w+="(?:[^"\\\n]|\\[\\"n])*",?)*)\})? (-?[\d.e+]+)')


class Job:
    def __init__(self, calve: Calve, *args: object, **options) -> None:
        self._log = calve.home / f"{uuid.uuid4()}.log"
        with self._log.open("w") as log:
            self.process = calve.start("ingest", *args, "--metrics-port", 0, stderr=log, **options)
        wait_until(lambda: "/metrics" in self.log or self.process.poll() is not None)
        found = re.search(r"(http://\S+)/metrics", self.log)
        assert found, self.log
        self.url = found[1]

    @property
    def log(self) -> str:
        return self._log.read_text()

    def get(self, path: str) -> tuple[int, str]:
        assert self.process.poll() is None, self.log
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(self.url + path, timeout=HANG_SECONDS) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def metrics(self, labels: str = "") -> dict[str, float]:
        """By name without `calve_`, of the samples whose labels contain `labels`. Every line must be well formed."""
        status, page = self.get("/metrics")
        assert status == 200
        values = {}
        for line in page.splitlines():
            if not line.startswith("# "):
                sample = SAMPLE.fullmatch(line)
                assert sample, line
                assert page.count(f"# TYPE {sample[1]} ") == 1
                if labels in (sample[2] or ""):
                    values[sample[1].removeprefix("calve_")] = float(sample[3])
        return values

    def wait_for(self, **expected: float) -> None:
        wait_until(lambda: expected.items() <= self.metrics().items())

    def memory(self) -> int:
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmRSS")) * 1024

    def stop(self, status: int = 0) -> None:
        self.process.terminate()
        assert self.process.wait(HANG_SECONDS) == status, self.log
