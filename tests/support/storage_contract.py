"""What every store must do. A store's tests subclass StorageContract and give it a `store` fixture."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from support.calve import Calve
from support.damage import findings
from support.driver import Driver, DriverError

MIB = 1 << 20
BLOCK = random.Random(1).randbytes(100_003)  # Of an odd length, so that no two parts of a file are alike.


@dataclass
class Store:
    """An empty folder at `root`, as the library reaches it with `properties`. Names are relative to it."""

    driver: Driver
    root: str
    properties: dict[str, str]

    def call(self, op: str, name: str, **arguments):
        location = f"{self.root}/{name}" if name else self.root
        return self.driver.call(f"store_{op}", location, **{"catalog": self.properties} | arguments)

    def write(self, name: str, content: bytes, **arguments) -> int:
        return self.call("write", name, hex=content.hex(), **arguments)

    def read(self, name: str, **arguments) -> bytes:
        """A small file."""
        return bytes.fromhex(self.call("read", name, ranges=[[0, 4096]], **arguments)["pieces"][0][1])

    def check(self, name: str, content: bytes, ranges: list[tuple[int, int]], **arguments) -> None:
        result = self.call("read", name, ranges=ranges, **arguments)
        assert result["size"] == len(content)
        for (offset, length), (count, ends) in zip(ranges, result["pieces"], strict=True):
            wanted = content[offset : offset + length]
            assert count == len(wanted)
            assert bytes.fromhex(ends) == (wanted if count <= 4096 else wanted[:2048] + wanted[-2048:]), offset

    def create_if_absent(self, name: str, content: bytes, **arguments) -> bool:
        return self.call("create_if_absent", name, hex=content.hex(), **arguments)

    def names(self, folder: str = "", **arguments) -> list[str]:
        """A folder's ends in a slash."""
        files = self.call("list", folder, **arguments)
        return [each["location"].removeprefix(f"{self.root}/") + "/" * each["is_folder"] for each in files]

    def delete(self, *names: str) -> None:
        self.call("delete", "", locations=[f"{self.root}/{name}" for name in names])

    def configure(self, calve: Calve, kind: str = "sql", **more: str) -> dict[str, str]:
        """Makes a catalog with its warehouse here the default one."""
        catalog = {"type": kind, "warehouse": f"{self.root}/warehouse"} | self.properties | more
        if kind == "sql":
            catalog["uri"] = f"sqlite:///{calve.folder}/remote.db"
        calve.write("calve.yaml", [{"catalog": {"default": catalog}}])
        return catalog


class StorageContract:
    def test_reads_back_what_was_written(self, store: Store):
        for name, content in {"empty": b"", "one": b"\0", "deep/er/file": b"hello"}.items():
            assert store.write(name, content) == len(content)
            assert store.read(name) == store.read(name, length=len(content)) == content
        store.check("deep/er/file", b"hello", [(1, 3), (3, 10), (5, 1), (99, 1), (0, 0)])

    def test_a_missing_file_is_named(self, store: Store):
        assert store.call("stat", "absent") is None
        assert store.names("absent") == []
        with pytest.raises(DriverError, match=r"^not_found: .*/absent"):
            store.read("absent")

    def test_another_length_is_an_error(self, store: Store):
        store.write("file", b"hello")
        for length in (0, 4, 6, 50 * MIB):
            with pytest.raises(DriverError, match=f"^invalid: .*has 5 bytes, but the table records {length}"):
                store.read("file", length=length)

    def test_names_are_literal(self, store: Store):
        names = sorted(["a b", "a+b", "a%20b", "a%2Fb", "q?x=1&y", "#hash", "<&>'\"", "é=雪", "~*;,@$", "&amp;"])
        for name in names:
            store.write(f"k=a%2F b/{name}", name.encode())
        assert store.names() == ["k=a%2F b/"]
        assert store.names("k=a%2F b") == [f"k=a%2F b/{name}" for name in names]
        assert [store.read(f"k=a%2F b/{name}").decode() for name in names] == names
        store.delete(*(f"k=a%2F b/{name}" for name in names))
        assert store.names("k=a%2F b") == []

    def test_large_file_in_any_order(self, store: Store):
        content = BLOCK * 180
        assert store.write("large", BLOCK, times=180) == len(content)
        assert store.names() == ["large"]
        dice = random.Random(2)
        scattered = [(dice.randrange(len(content)), dice.choice([1, 4000, 5 * MIB])) for _ in range(12)]
        store.check("large", content, scattered)
        store.check("large", content, scattered, length=len(content), prefetch=True)
        store.check("large", content, [(at, 300_000) for at in range(0, len(content) + 1, 300_000)])

    def test_file_of_whole_parts(self, store: Store):
        store.write("even", BLOCK[:65536], times=256)
        store.check("even", BLOCK[:65536] * 256, [(8 * MIB - 9, 18), (16 * MIB - 9, 18)])

    def test_unclosed_file_leaves_nothing(self, store: Store):
        store.write("small", b"x", close=False)
        store.write("large", BLOCK, times=90, close=False)
        assert store.names() == []

    def test_lists_one_level_in_order(self, store: Store):
        for name in ("t/v2", "t/a/deep/x", "t/v10", "t/a.b", "t2/other", "t/u", "t/w"):
            store.write(name, b"abc")
        assert store.names("t") == store.names("t/") == ["t/a/", "t/a.b", "t/u", "t/v10", "t/v2", "t/w"]
        assert store.names("t", start="v") == ["t/v10", "t/v2"]
        assert store.names("t/u") == []
        assert store.call("stat", "t/a")["is_folder"]
        assert store.call("stat", "t/v") is None
        assert store.call("stat", "t/u/below") is None
        listed = store.call("list", "t")[2]
        assert listed["size"] == 3
        assert listed == store.call("stat", "t/u") == store.call("read", "t/u", ranges=[])["info"]

    def test_create_if_absent_and_replace(self, store: Store):
        assert store.create_if_absent("m/v1", b"first")
        assert not store.create_if_absent("m/v1", b"second")
        assert not store.create_if_absent("m/v1", b"first")
        assert store.read("m/v1") == b"first"
        for content in (b"1", b"2", b""):
            store.call("replace", "m/hint", hex=content.hex())
            assert store.read("m/hint") == content
        assert store.names("m") == ["m/hint", "m/v1"]

    def test_one_of_racing_creators_wins(self, store: Store, calve: Calve):
        rivals = [Store(Driver(calve), store.root, store.properties) for _ in range(3)]
        try:
            with ThreadPoolExecutor() as pool:
                for name in map(str, range(4)):
                    won = list(pool.map(lambda i, name=name: rivals[i].create_if_absent(name, bytes([i])), range(3)))
                    assert won.count(True) == 1
                    assert store.read(name) == bytes([won.index(True)])
        finally:
            for rival in rivals:
                rival.driver.close()

    def test_deletes(self, store: Store):
        for name in "abcd":
            store.write(name, b"x")
        store.delete("a", "gone", "b")
        store.delete("gone")
        store.delete("c")
        assert store.names() == ["d"]

    def test_folders(self, store: Store):
        store.call("create_folder", "top/empty")
        store.write("top/full/file", b"x")
        assert store.names("top") == ["top/empty/", "top/full/"]
        assert store.call("stat", "top/empty")["is_folder"]
        assert store.names("top/empty") == []
        store.call("delete_empty_folders", "top")
        assert store.names("top") == ["top/full/"]
        store.delete("top/full/file")
        store.call("delete_empty_folders", "top")
        assert store.names() == []

    @pytest.mark.parametrize("kind", ["sql", "hadoop"])
    def test_life_of_a_table(self, store: Store, calve: Calve, kind: str):
        store.configure(calve, kind)
        store.write("in/a.json", b'{"id": 1, "p": "a/b c"}\n{"id": 2, "p": "x"}\nnot json\n')
        store.write("in/passed-over.txt", b"text")
        ingest = ("ingest", f"{store.root}/in/*.json", "db.t", "--key", "id", "--partition-by", "p")
        calve.run(*ingest, "--on-error", "dead-letter")
        store.write("in/b.json", b'{"id": 2, "p": "y"}\n{"id": 3, "p": "y"}\n')
        calve.run(*ingest)
        calve.run(*ingest)
        calve.run("maintain", "db.t")
        calve.run("check", "db.t")
        rows = [{"id": 1, "p": "a/b c"}, {"id": 2, "p": "y"}, {"id": 3, "p": "y"}]
        for table in ("db.t", f"{store.root}/warehouse/db/t"):
            assert sorted(calve.rows(table), key=lambda row: row["id"]) == rows
        assert calve.count("db.t_dead_letters") == 1
        calve.run("drop", "db.t", "--purge")
        assert store.names("warehouse/db") == ["warehouse/db/t_dead_letters/"]

    def test_ingests_a_file_a_folder_and_a_glob_once(self, store: Store, calve: Calve):
        calve.write("calve.yaml", [{"catalog": {"default": store.driver.catalog | store.properties}}])
        calve.warehouse.mkdir(exist_ok=True)
        names = ["a b+%20&é.json", "x=1/deep/b.json.gz", "x=1/c.json", "y/c.json", "_hidden/d.json", "e.json.tmp"]
        for number, name in enumerate(names):
            line = b'{"id": %d}\n' % number
            store.write(f"in/{name}", gzip.compress(line) if name.endswith(".gz") else line)
        for source, ids in [(f"in/{names[0]}", [0]), ("in/x*/*.json", [0, 2]), ("in/**/c.js?n", [0, 2, 3])]:
            calve.run("ingest", f"{store.root}/{source}", "db.t")
            assert sorted(row["id"] for row in calve.rows("db.t")) == ids
        store.call("replace", "in/y/c.json", hex=b'{"id": 3}\n{"id": 9}\n'.hex())
        calve.run("ingest", f"{store.root}/in/", "db.t")
        assert sorted(row["id"] for row in calve.rows("db.t")) == [0, 1, 2, 3, 9]
        store.call("replace", "in/y/c.json", hex=b'{"id": 4}\n{"id": 8}\n'.hex())
        assert "was rewritten" in calve.run("ingest", f"{store.root}/in", "db.t", status=1).stderr
        assert "no file matches" in calve.run("ingest", f"{store.root}/in/z*", "db.t", status=1).stderr

    def test_maintenance_takes_only_what_is_unused(self, store: Store, calve: Calve):
        store.configure(calve, "hadoop")
        rows = [{"id": 1, "v": "old"}, {"id": 2, "v": "kept"}, {"id": 1, "v": "new"}]
        calve.run("ingest", calve.write("in.jsonl", rows), "db.t", "--key", "id", "--checkpoint-rows", 1)
        for name in ("t/data/stray.parquet", "t/data/notes.txt", "t2/data/neighbour.parquet"):
            store.write(f"warehouse/db/{name}", b"x")
        calve.run("maintain", "db.t", "--steps", "orphans")
        assert "warehouse/db/t/data/stray.parquet" in store.names("warehouse/db/t/data")
        at_once = ("--older-than", "0s", "--retain-last", 1, "--file-grace", "0s", "--orphan-age", "0s", "--force")
        calve.run("maintain", "db.t", *at_once)
        assert sorted(calve.rows("db.t"), key=lambda row: -row["id"]) == rows[1:]
        assert not findings(calve, "db.t")
        left = store.names("warehouse/db/t/data")
        assert "warehouse/db/t/data/notes.txt" in left
        assert "warehouse/db/t/data/stray.parquet" not in left
        assert store.names("warehouse/db/t2/data") == ["warehouse/db/t2/data/neighbour.parquet"]
        store.delete(*left)
        assert findings(calve, "db.t")
