"""A random history of one table, written in turns by Calve and Iceberg Java, and checked against a model."""

import copy
import itertools
import json
from random import Random

from support.table_model import SCHEMA, Model, random_condition, random_value

TABLE = "db.t"
FORMATS = ("parquet", "orc", "avro")
KEYS = (["id"], ["id"], ["id", "tag"], ["tag"])
WIDER = {"id": "long", "amount": "decimal(20, 2)", "score": "double"}
PARTITION_TERMS = {
    ("state", "identity"): "{}",
    ("id", "bucket[2]"): "bucket(2, {})",
    ("tag", "truncate[1]"): "truncate(1, {})",
    ("seen", "month"): "month({})",
    ("seen", "day"): "day({})",
}


def by_serial(rows):
    return sorted(rows, key=lambda row: row["serial"])


class History:
    """A step that changes rows for Calve returns the change held back, and a function that makes it in the model."""

    def __init__(self, calve, driver, java, seed: int, version: int, file_format: str) -> None:
        self.calve, self.driver, self.java = calve, driver, java
        self.random = Random(seed)
        self.version = version
        self.model = Model()
        self.log: list[str] = []
        self.snapshots: dict[int, Model] = {}  # Each as it was made.
        self._numbers = itertools.count()
        self._narrow = dict(WIDER)
        self._metadata = {"last-sequence-number": 0}
        self._row_ids: set[int] = set()
        properties = {"format-version": str(version), "write.format.default": file_format, **self._modes()}
        if self.random.random() < 0.5:
            java.create_table(TABLE, SCHEMA, properties=properties)
        else:
            driver.create_table(TABLE, schema=json.loads(SCHEMA.model_dump_json()), properties=properties)

    def run(self, steps: int) -> None:
        if self.random.random() < 0.7:
            self._repartition(self.random.choice([True, False]))
        for by_java in itertools.islice(itertools.cycle([True, False]), steps):
            if len(self.model.rows) < 10:
                self._java_append() if by_java else self._commit(self._calve_append())
            elif self.random.random() < 0.3:
                self._definition_step()(by_java)
            elif by_java:
                self._java_step()
            else:
                self._calve_step()
            self.check()

    def check(self) -> None:
        """Both engines read the model's rows, with and without a filter."""
        condition, names = random_condition(self.random), self.model.names
        assert by_serial(self.calve.rows(TABLE)) == self.model.expected(), "as Calve reads it"
        assert by_serial(self.java.scan(TABLE).rows) == self.model.expected(), "as Java reads it"
        matching = self.model.expected(condition)
        assert by_serial(self.calve.rows(TABLE, "--where", condition.sql(names))) == matching, condition
        assert by_serial(self.java.scan(TABLE, *condition.for_java(names)).rows) == matching, condition
        assert self.calve.count(TABLE) == len(self.model.rows)

        before, self._metadata = self._metadata, self.java.metadata(TABLE)["content"]
        if self.version == 3:
            self._check_lineage(before.get("last-sequence-number", 0))
        else:
            for lineage in self.model.lineage.values():
                lineage.changed = False
        if head := self._metadata.get("refs", {}).get("main"):
            self.snapshots.setdefault(head["snapshot-id"], copy.deepcopy(self.model))

    def check_every_snapshot(self) -> None:
        for snapshot, model in self.snapshots.items():
            assert by_serial(self.calve.rows(TABLE, "--snapshot", snapshot)) == model.expected(), f"Calve at {snapshot}"
            assert by_serial(self.java.scan(TABLE, snapshot=snapshot).rows) == model.expected(), f"Java at {snapshot}"

    def check_expiry(self) -> None:
        """Without a second branch, Java's expiry can delete Puffin files in which Java's own vectors are still live."""
        self.driver.append_rows(TABLE, rows=self.model.shown(self._new_rows(1)), branch="aside")
        self.java.expire_snapshots(TABLE)
        self.check()

    def _check_lineage(self, sequence_before: int) -> None:
        # A row with no id has no sequence number either, but Java can give it one from an Avro file.
        found = sorted(
            row if row[1] is not None else [row[0], None, None] for row in self.java.lineage(TABLE, "serial")
        )
        assert sorted(self.driver.lineage(TABLE, column="serial")) == found
        row_ids = [row_id for _, row_id, _ in found if row_id is not None]
        assert len(set(row_ids)) == len(row_ids)
        for serial, row_id, updated in found:
            lineage = self.model.lineage[serial]
            assert (row_id if row_id in self._row_ids else None) in lineage.row_ids, (serial, row_id, lineage)
            if lineage.changed:
                assert sequence_before < updated <= self._metadata["last-sequence-number"], serial
            elif lineage.updated is not None:
                assert updated == lineage.updated, serial
            lineage.row_ids, lineage.updated, lineage.changed = {row_id}, updated, False
        self._row_ids.update(row_ids)

    def _note(self, *words) -> None:
        self.log.append(" ".join(map(str, words)))

    def _new_rows(self, most: int):
        columns = [column for column in self.model.names if column != "serial"]
        return [
            {"serial": next(self._numbers), **{column: random_value(self.random, column) for column in columns}}
            for _ in range(self.random.randint(1, most))
        ]

    def _new_values(self):
        """For the model, and under the columns' present names."""
        columns = self.random.sample(["id", "state", "seen", "amount"], 2)
        values = {column: random_value(self.random, column) for column in columns}
        return values, {self.model.names[column]: value for column, value in values.items()}

    def _new_key(self):
        key = self.random.choice(KEYS)
        return key, [self.model.names[column] for column in key]

    def _modes(self):
        modes = ["copy-on-write", "merge-on-read", "merge-on-read"]
        chosen = {f"write.{command}.mode": self.random.choice(modes) for command in ("delete", "update", "merge")}
        return chosen | {"write.delete.granularity": self.random.choice(["file", "partition"])}

    def _java_step(self) -> None:
        steps = [self._java_append, self._java_change, self._java_change, self._java_change, self._java_compact]
        self.random.choice(steps + [self._java_equality] * (2 if self.version > 1 else 0))()

    def _java_append(self) -> None:
        rows = self._new_rows(30)
        self._note("Java appends", len(rows))
        self.java.append(TABLE, self.model.shown(rows))
        self.model.append(rows)

    def _java_change(self) -> None:
        condition = random_condition(self.random)
        values, shown = self._new_values() if self.random.random() < 0.4 else (None, None)
        options = {
            "merge_on_read": self.version > 1 and self.random.random() < 0.7,
            "granularity": self.random.choice(["file", "partition"]),
        }
        self._note("Java", f"sets {values}" if values else "deletes", condition, options)
        self.java.change_rows(TABLE, *condition.for_java(self.model.names), values=shown, **options)
        self.model.update(condition, values) if values else self.model.delete(condition.matches)

    def _java_equality(self) -> None:
        (key, names), insert, by_partition = self._new_key(), self.random.random() < 0.5, self.random.random() < 0.5
        rows = list({tuple(row[column] for column in key): row for row in self._new_rows(3)}.values())
        self._note("Java deletes by equality", key, f"{insert=} {by_partition=}")
        self.java.delete_by_equality(TABLE, names, self.model.shown(rows), insert=insert, by_partition=by_partition)
        for row in rows:
            self.model.delete_key(key, row)
        self.model.append(rows if insert else [])

    def _java_compact(self) -> None:
        self._note("Java compacts")
        self.java.compact(TABLE)

    def _calve_step(self) -> None:
        """A change or a transaction, which may have to be tried again after a commit by Java."""
        steps = [self._calve_append, self._calve_delete, self._calve_update, self._calve_by_key, self._calve_by_key]
        changes = [self.random.choice(steps)() for _ in range(self.random.choice([1, 1, 1, 2, 3]))]
        if self.random.random() < 0.4:
            self._note("but loses the race to this:")
            self.driver.rehearse(TABLE, held=[held for held, _ in changes])
            if self.random.random() < 0.3:
                self.random.choice([self._upgrade, self._roll_back, self._repartition])(True)
            else:
                self._java_step()
            self.check()
        self._commit(*changes)

    def _commit(self, *changes) -> None:
        self._note("Calve commits")
        self.driver.commit(TABLE, held=[held for held, _ in changes])
        for _, apply in changes:
            apply()

    def _calve_append(self):
        rows = self._new_rows(30)
        self._note("Calve appends", len(rows))
        return self.driver.append_rows(TABLE, rows=self.model.shown(rows), hold=True), lambda: self.model.append(rows)

    def _calve_delete(self):
        condition = random_condition(self.random)
        self._note("Calve deletes", condition)
        held = self.driver.delete_where(TABLE, where=condition.sql(self.model.names), hold=True)
        return held, lambda: self.model.delete(condition.matches)

    def _calve_update(self):
        condition, (values, shown) = random_condition(self.random), self._new_values()
        self._note("Calve sets", values, condition)
        held = self.driver.update_where(TABLE, where=condition.sql(self.model.names), values=shown, hold=True)
        return held, lambda: self.model.update(condition, values)

    def _calve_by_key(self):
        (key, names), insert = self._new_key(), self.random.random() < 0.7
        rows = self._new_rows(20 if insert else 3)
        equality = self.version > 1 and self.random.random() < 0.25
        options = {"equality": equality, "index": self.random.choice([None, 1 << 20, 1 << 20])}
        self._note("Calve upserts" if insert else "Calve deletes by key", len(rows), key, options)
        request = self.driver.upsert if insert else self.driver.delete_by_key
        held = request(TABLE, rows=self.model.shown(rows), key=names, hold=True, **options)
        if insert:
            return held, lambda: self.model.upsert(key, rows, keeps_ids=not equality)
        return held, lambda: [self.model.delete_key(key, row) for row in rows]

    def _definition_step(self):
        steps = [self._alter_column] * 3 + [self._repartition, self._reconfigure] * 2
        return self.random.choice([*steps, self._upgrade, self._roll_back])

    def _alter_column(self, by_java: bool) -> None:
        names = self.model.names
        action = self.random.choice(["add", "drop", "rename", "widen", "move_first"])
        droppable = [column for column in names if column in ("score", "notes", "point") or column.startswith("extra")]
        columns = {"drop": droppable, "widen": [column for column in self._narrow if column in names]}.get(
            action, [column for column in names if column != "serial"]
        )
        if action == "add" or not columns:
            # A name may come back after it was dropped, as another column.
            action, column, to = "add", f"extra{next(self._numbers)}", "long"
            name = names[column] = column if "score" in names.values() else "score"
        else:
            column = self.random.choice(columns)
            name, to = names[column], None
        if action == "drop":
            del names[column]
        elif action == "rename":
            to = names[column] = f"renamed{next(self._numbers)}"
        elif action == "widen":
            to = self._narrow.pop(column)
        self._note("Java" if by_java else "Calve", action, name, to)
        if by_java:
            self.java.alter_column(TABLE, action, name, to)
        else:
            edits = {
                "add": {"name": name, "type": to},
                "rename": {"path": name, "name": to},
                "widen": {"path": name, "type": to},
            }
            edit = {"do": action.removesuffix("_first"), **edits.get(action, {"path": name})}
            self.driver.alter_columns(TABLE, edits=[edit])

    def _repartition(self, by_java: bool) -> None:
        terms = dict(self.random.sample(list(PARTITION_TERMS), self.random.choice([0, 1, 1, 2])))
        self._note("Java" if by_java else "Calve", "partitions by", terms)
        names = self.model.names
        if by_java:
            self.java.repartition(TABLE, [(names[column], transform) for column, transform in terms.items()])
        else:
            text = ", ".join(PARTITION_TERMS[term].format(names[term[0]]) for term in terms.items())
            self.driver.set_partitioning(TABLE, partition_by=text)

    def _set_properties(self, by_java: bool, properties) -> None:
        self._note("Java" if by_java else "Calve", "sets", properties)
        if by_java:
            self.java.put_properties(TABLE, properties)
        elif "format-version" in properties:
            self.driver.upgrade(TABLE, version=int(properties["format-version"]))
        else:
            self.driver.update_properties(TABLE, set=properties)

    def _reconfigure(self, by_java: bool) -> None:
        formats = {key: self.random.choice(FORMATS) for key in ("write.format.default", "write.delete.format.default")}
        self._set_properties(by_java, formats | self._modes())

    def _upgrade(self, by_java: bool) -> None:
        self.version = min(self.version + 1, 3)
        self._set_properties(by_java, {"format-version": str(self.version)})

    def _roll_back(self, _by_java: bool) -> None:
        """To the head's parent. The columns stay as they are."""
        snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in self._metadata["snapshots"]}
        parent = snapshots[self._metadata["current-snapshot-id"]].get("parent-snapshot-id")
        if parent in self.snapshots:
            self._note("Java rolls back")
            self.java.roll_back(TABLE, parent)
            old = copy.deepcopy(self.snapshots[parent])
            self.model.rows, self.model.lineage = old.rows, old.lineage
