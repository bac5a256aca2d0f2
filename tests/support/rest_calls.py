"""The REST protocol's requests, for tests that must see each status."""

from dataclasses import dataclass

from support.server import Reply, Server, path_of

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}


def identifier(name: str) -> dict:
    *space, last = name.split(".")
    return {"namespace": space, "name": last}


def view_version(sql: str = "SELECT 1 AS id", schema_id: int = 0) -> dict:
    return {
        "version-id": 1,
        "schema-id": schema_id,
        "timestamp-ms": 1,
        "summary": {},
        "default-namespace": [],
        "representations": [{"type": "sql", "sql": sql, "dialect": "spark"}],
    }


def set_properties(properties: dict) -> dict:
    return {"action": "set-properties", "updates": properties}


def add_snapshot(manifest_list: object, number: int = 1, parent: int | None = None) -> list[dict]:
    """The updates that make snapshot `number`, with that sequence number, the head of main."""
    snapshot = {"snapshot-id": number, "sequence-number": number, "timestamp-ms": 1, "parent-snapshot-id": parent}
    snapshot |= {"manifest-list": str(manifest_list), "summary": {"operation": "append"}}
    return [
        {"action": "add-snapshot", "snapshot": snapshot},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": number},
    ]


def main_at(snapshot: int | None) -> dict:
    return {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot}


@dataclass
class Rest:
    """One client. Keywords become members of the request, with dashes for underscores."""

    server: Server
    token: str | None = None

    def __call__(self, method: str, path: str, body: object = None, headers: dict | None = None) -> Reply:
        return self.server.request(method, path, body, token=self.token, headers=headers)

    def _add(self, name: str, collection: str, body: dict, more: dict) -> Reply:
        body |= {"name": name.rsplit(".", 1)[1]} | {key.replace("_", "-"): value for key, value in more.items()}
        return self("POST", path_of(name, collection).rsplit("/", 1)[0], body)

    def create_namespace(self, name: str, **properties: str) -> Reply:
        return self("POST", "/v1/namespaces", {"namespace": name.split("."), "properties": properties})

    def create(self, name: str, **more) -> Reply:
        return self._add(name, "tables", {"schema": SCHEMA}, more)

    def create_view(self, name: str, **more) -> Reply:
        return self._add(name, "views", {"schema": SCHEMA, "view-version": view_version(), "properties": {}}, more)

    def register(self, name: str, file: object, route: str = "register", **more) -> Reply:
        return self._add(name, route, {"metadata-location": str(file)}, more)

    def load(self, name: str) -> dict:
        return self("GET", path_of(name)).expect(200).json

    def commit(self, name: str, *updates: dict, requirements: tuple | list = (), collection: str = "tables") -> Reply:
        return self("POST", path_of(name, collection), {"requirements": requirements, "updates": updates})

    def transact(self, changes: dict[str, dict]) -> Reply:
        entries = [{"identifier": identifier(name), "requirements": [], **change} for name, change in changes.items()]
        return self("POST", "/v1/transactions/commit", {"table-changes": entries})

    def rename(self, source: str, destination: str, collection: str = "tables") -> Reply:
        body = {"source": identifier(source), "destination": identifier(destination)}
        return self("POST", f"/v1/{collection}/rename", body)

    def purge(self, name: str) -> Reply:
        return self("DELETE", path_of(name) + "?purgeRequested=true")
