"""A table of four rows in two files, and a short way to make each kind of change to it."""

from support.delete_files import deletes_by_position, equality_deletes

IDS = {"a": [1, 2], "b": [3, 4]}


def rows_of(part, *ids):
    return [{"id": number, "part": part} for number in ids]


def ids_of(rows):
    return sorted(row["id"] for row in rows)


class SmallTable:
    """Each change takes a partition, and the position in its first file of the row to act on. It adds id `100 + id`."""

    def __init__(self, driver, version, name="db.t"):
        self.driver, self.version, self.name = driver, version, name
        properties = {"format-version": str(version)}
        driver.create_table(name, schema="id BIGINT, part STRING", partition_by="part", properties=properties)
        files = driver.write_files(name, rows=rows_of("a", *IDS["a"]) + rows_of("b", *IDS["b"]))
        self.files = {file["partition"][0]: file for file in files}
        self.first = driver.append(name, added=files)

    def _change(self, op, part, **arguments):
        return self.driver.call(op, self.name, where=f"part = '{part}'", **arguments)

    def append(self, part, at, **options):
        return self._change("append", part, rows=rows_of(part, 100 + IDS[part][at]), **options)

    def overwrite(self, part, at, **options):
        return self._change("overwrite", part, rows=rows_of(part, 100 + IDS[part][at]), **options)

    def replace_partition(self, part, at, **options):
        return self._change("replace_partitions", part, rows=rows_of(part, 100 + IDS[part][at]), **options)

    def drop_file(self, part, _at, **options):
        return self._change("overwrite_files", part, removed=[self.files[part]], **options)

    def copy_on_write(self, part, at, **options):
        kept = rows_of(part, IDS[part][1 - at])
        return self._change("overwrite_files", part, removed=[self.files[part]], rows=kept, **options)

    def position_delete(self, part, at, **options):
        deletes = deletes_by_position(self.version, self.files[part], [at])
        return self._change("row_delta", part, added=[deletes], referenced=[self.files[part]["location"]], **options)

    def update(self, part, at, **options):
        return self.position_delete(part, at, rows=rows_of(part, 100 + IDS[part][at]), rewrites_rows=True, **options)

    def equality_delete(self, part, at, **options):
        deletes = equality_deletes(self.files[part], [IDS[part][at]])
        return self._change("row_delta", part, added=[deletes], blind=True, **options)

    def compact(self, part, _at, **options):
        return self._change("rewrite", part, removed=[self.files[part]], rows=rows_of(part, *IDS[part]), **options)


def after(ids, change, part, at):
    """The ids that a change of SmallTable leaves."""
    own = IDS[part][at]
    gone = set()
    if change in ("overwrite", "replace_partition"):
        gone = {number for number in ids if number % 100 in IDS[part]}
    elif change == "drop_file":
        gone = set(IDS[part])
    elif change not in ("append", "compact"):
        gone = {own}
    new = {100 + own} if change in ("append", "overwrite", "replace_partition", "update") else set()
    return sorted(set(ids) - gone | new)
