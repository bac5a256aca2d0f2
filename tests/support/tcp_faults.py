"""The Faults of a catalog whose protocol is not HTTP."""

import random
from collections.abc import Callable

from support.proxy import DROP_REPLY, DROP_REQUEST, TcpProxy, first


class TcpFaults:
    def __init__(self, port: int, properties: Callable[[int], dict[str, str]], commit: bytes) -> None:
        """`properties` gives those for a port, and `commit` is found in the request that makes a commit count."""
        self.proxy = TcpProxy(port)
        self.properties = properties(self.proxy.port)
        self._commit = commit

    @property
    def fired(self) -> int:
        return self.proxy.faults()

    def lose_commit(self, *, applied: bool) -> None:
        self.proxy.rule = first(1, DROP_REPLY if applied else DROP_REQUEST, lambda data: self._commit in data)

    def disturb(self, seed: int) -> None:
        chance = random.Random(seed)

        def rule(data: bytes) -> str | None:
            if chance.random() < (0.25 if self._commit in data else 0.02):
                return chance.choice([DROP_REPLY, DROP_REQUEST])
            return None

        self.proxy.rule = rule

    def close(self) -> None:
        self.proxy.close()
