"""Apache Iceberg tables: load them exactly once, keep them healthy, and query them in SQL.

import calve

catalog = calve.connect(warehouse="warehouse")
catalog.ingest("events.jsonl", "demo.events")
frame = catalog.table("demo.events").scan(where="country = 'de'").to_pandas()
"""

from calve import _calve
from calve.catalog import Catalog, IngestResult, connect
from calve.errors import (
    AlreadyExistsError,
    ConflictError,
    Error,
    InvalidError,
    NotFoundError,
    OutcomeUnknownError,
    StorageError,
    UnavailableError,
    UsageError,
)
from calve.rows import Rows
from calve.table import MaintenanceStep, Table, UpsertResult

__version__ = _calve.version()

__all__ = [
    "AlreadyExistsError",
    "Catalog",
    "ConflictError",
    "Error",
    "IngestResult",
    "InvalidError",
    "MaintenanceStep",
    "NotFoundError",
    "OutcomeUnknownError",
    "Rows",
    "StorageError",
    "Table",
    "UnavailableError",
    "UpsertResult",
    "UsageError",
    "connect",
]
