"""A catalog with its store, as the contract suite in tests/catalog sees each back end."""

import json
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from pyiceberg.catalog import load_catalog

from support.calve import Calve
from support.catalog_faults import Faults
from support.peer import Peer
from support.python_peer import PyIceberg

# What a back end may lack. The suite then checks that it is refused.
FEATURES = {
    "views",
    "rename",
    "nesting",
    "namespace properties",
    "comment removal",
    "many tables",
    "odd names",
    "case",
    "peer",
}


@dataclass
class Lake:
    """Tests may share its servers, so each keeps to `space`, a namespace name that no other has."""

    properties: dict[str, str]
    lacks: Collection[str] = ()
    peer: Callable[[], Peer] | None = None  # By default, PyIceberg with the same properties.
    faults: Callable[[], Faults] | None = None
    when_killed: dict[str, str] = field(default_factory=dict)  # More properties for a process that will be killed.
    space: str = field(default_factory=lambda: f"ns{uuid.uuid4().hex[:10]}")

    def has(self, feature: str) -> bool:
        assert {feature, *self.lacks} <= FEATURES
        return feature not in self.lacks

    def open_peer(self) -> Peer:
        return self.peer() if self.peer else PyIceberg(load_catalog("default", **self.properties))


def slow(*names: str) -> list:
    """Back ends as parameters of a test."""
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


def configure(calve: Calve, properties: dict[str, str], file: str = "calve.yaml") -> Path:
    """Makes this the catalog of the commands that follow, or of those that are given `file` with --config."""
    return calve.write(file, json.dumps({"catalog": {"default": properties}}))
