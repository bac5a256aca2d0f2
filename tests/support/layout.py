"""How a table's rows lie in files."""

from support.calve import Calve, Row

DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
COLUMNS = "content,file_path,spec_id,record_count,file_size_in_bytes,sort_order_id"


def files_of(calve: Calve, table: str, content: int = DATA) -> list[Row]:
    return [file for file in calve.rows(f"{table}.files", "--columns", COLUMNS) if file["content"] == content]


def maintain(calve: Calve, table: str, *flags: object) -> dict[str, Row]:
    """The report of each step."""
    return {row["step"]: row for row in calve.json("maintain", table, *flags)}


def rows_by_file(calve: Calve, table: str, *columns: str) -> list[list[Row]]:
    """Each file's rows in the order in which they are stored."""
    files: dict[str, list[Row]] = {}
    for row in calve.rows(table, "--columns", ",".join([*columns, "_file"])):
        files.setdefault(row.pop("_file"), []).append(row)
    return list(files.values())
