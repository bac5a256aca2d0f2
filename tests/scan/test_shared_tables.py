"""Tables that other engines wrote, from the sample data that is kept outside the repository."""

import json
import struct

from pyiceberg.table import StaticTable
from pyiceberg.types import FloatType

from support.python_peer import rows_of

# The expected rows of these come from PyIceberg 0.11.1, which reads an identity partition of false or zero as null.
# The release that the tests use does not, so it is asked instead.
MISREAD = ("/partition_bool/", "/partition_decimal_bigint/")


def in_order(rows, schema):
    """The samples give floats widened to double."""
    floats = [field.name for field in schema.fields if field.field_type == FloatType()]
    widened = [
        row | {name: struct.unpack("f", struct.pack("f", row[name]))[0] for name in floats if row[name]} for row in rows
    ]
    return sorted(widened, key=lambda row: json.dumps(row, sort_keys=True))


def test_every_table_gives_its_expected_rows(calve, shared, monkeypatch):
    calve.folder = shared / "tables"  # The tables' own paths are relative.
    monkeypatch.chdir(calve.folder)
    cases = [json.loads(line) for line in (calve.folder / "expected.jsonl").read_text().splitlines()]
    assert cases
    for case in cases:
        file, expected = case["metadata"], case["rows"]
        table = StaticTable.from_metadata(file)
        if any(name in file for name in MISREAD):
            expected = rows_of(table.scan().to_arrow(), table.schema())
        assert in_order(calve.rows(file), table.schema()) == in_order(expected, table.schema()), file
        assert calve.count(file) == len(expected), file
