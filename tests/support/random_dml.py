"""Random statements that Calve and Spark both run, and the rows that they must leave."""

import random

COLUMNS = "id BIGINT, part STRING, n BIGINT"
PARTS = ["a", "b", "c", None]


def create_table(table: str, version: int, mode: str, file_format: str = "parquet") -> str:
    modes = "".join(f", 'write.{command}.mode' = '{mode}'" for command in ("delete", "update", "merge"))
    return (
        f"CREATE TABLE {table} ({COLUMNS}) USING iceberg PARTITIONED BY (part) "
        f"TBLPROPERTIES ('format-version' = '{version}', 'write.format.default' = '{file_format}'{modes})"
    )


def literal(value) -> str:
    return "NULL" if value is None else repr(value)


def values(rows) -> str:
    return "VALUES " + ", ".join(f"({id_}, CAST({literal(part)} AS STRING), {n})" for id_, (part, n) in rows.items())


class Model:
    """Each step gives a statement and applies it to `table`, which maps an id to its part and n."""

    def __init__(self, seed: int, name: str = "db.t") -> None:
        self.table: dict[int, tuple[str | None, int]] = {}
        self._random = random.Random(seed)
        self._name = name
        self._next_id = 0

    @property
    def rows(self):
        return [{"id": id_, "part": part, "n": n} for id_, (part, n) in sorted(self.table.items())]

    def step(self) -> str:
        if len(self.table) < 15:
            return self.insert()
        return self._random.choice([self.insert, self.overwrite, *[self.update, self.delete, self.merge] * 2])()

    def _cells(self):
        return self._random.choice(PARTS), self._random.randrange(100)

    def _fresh(self, count):
        self._next_id += count
        return {id_: self._cells() for id_ in range(self._next_id - count, self._next_id)}

    def _condition(self):
        k, part = self._random.randrange(3, 7), self._random.choice(PARTS[:3])
        low = self._random.choice(sorted(self.table))
        some = self._random.sample(sorted(self.table), 3)
        return self._random.choice(
            [
                (f"id % {k} = 1", lambda i, p, n: i % k == 1),
                (f"id BETWEEN {low} AND {low + k}", lambda i, p, n: low <= i <= low + k),
                (f"id IN {tuple(some)}", lambda i, p, n: i in some),
                (f"part = '{part}'", lambda i, p, n: p == part),
                (f"NOT (part = '{part}' OR n >= 40)", lambda i, p, n: p not in (part, None) and n < 40),
                ("part IS NULL AND n % 2 = 0", lambda i, p, n: p is None and n % 2 == 0),
                (f"id - 1 IN (SELECT id FROM {self._name} WHERE n < 20)", self._follows_small()),
            ]
        )

    def _follows_small(self):
        small = {id_ for id_, (_, n) in self.table.items() if n < 20}
        return lambda i, p, n: i - 1 in small

    def insert(self):
        rows = self._fresh(25)
        self.table |= rows
        return f"INSERT INTO {self._name} {values(rows)}"

    def overwrite(self):
        part = self._random.choice(PARTS[:3])
        rows = {id_: (part, n) for id_, (_, n) in self._fresh(5).items()}
        self.table = {id_: row for id_, row in self.table.items() if row[0] != part} | rows
        cells = ", ".join(f"({id_}, {n})" for id_, (_, n) in rows.items())
        return f"INSERT OVERWRITE {self._name} PARTITION (part = '{part}') VALUES {cells}"

    def update(self):
        (text, holds), part = self._condition(), self._random.choice(PARTS)
        moves = self._random.random() < 0.5
        self.table = {
            i: (part if moves else p, n + 1) if holds(i, p, n) else (p, n) for i, (p, n) in self.table.items()
        }
        return f"UPDATE {self._name} SET n = n + 1{f', part = {literal(part)}' * moves} WHERE {text}"

    def delete(self):
        text, holds = self._condition()
        self.table = {i: (p, n) for i, (p, n) in self.table.items() if not holds(i, p, n)}
        return f"DELETE FROM {self._name} WHERE {text}"

    def merge(self):
        source = {id_: self._cells() for id_ in self._random.sample(sorted(self.table), 8)} | self._fresh(5)
        sweeps = self._random.random() < 0.5
        for id_, (part, n) in list(self.table.items()):
            if id_ not in source:
                if sweeps and n % 7 == 0:
                    del self.table[id_]
                elif sweeps and n % 7 == 1:
                    self.table[id_] = (part, n + 3)
            elif (new := source[id_])[1] < 25:
                del self.table[id_]
            elif new[1] < 50:
                self.table[id_] = new
            elif new[1] < 85:
                self.table[id_] = (part, n + new[1])
        self.table |= {id_: row for id_, row in source.items() if id_ >= self._next_id - 5 and row[1] >= 20}
        return (
            f"MERGE INTO {self._name} t USING (SELECT * FROM ({values(source)}) AS v (id, part, n)) s ON t.id = s.id "
            "WHEN MATCHED AND s.n < 25 THEN DELETE WHEN MATCHED AND s.n < 50 THEN UPDATE SET * "
            "WHEN MATCHED AND s.n < 85 THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED AND s.n >= 20 THEN INSERT *"
        ) + sweeps * (
            " WHEN NOT MATCHED BY SOURCE AND t.n % 7 = 0 THEN DELETE"
            " WHEN NOT MATCHED BY SOURCE AND t.n % 7 = 1 THEN UPDATE SET n = t.n + 3"
        )
