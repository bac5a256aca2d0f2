"""Change events as their producers write them."""

import base64

UNAVAILABLE = "__debezium_unavailable_value"


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def unscaled(number: int) -> str:
    return b64(number.to_bytes(number.bit_length() // 8 + 1, signed=True))


def debezium(op, after=None, before=None, **source):
    return {"before": before, "after": after, "source": {"connector": "postgresql", **source}, "op": op, "ts_ms": 1}


def struct(fields):
    """A Connect schema. Each field's is a dict, or the name of a type."""
    schemas = ({"type": schema} if isinstance(schema, str) else schema for schema in fields.values())
    named = [{**schema, "optional": True, "field": name} for name, schema in zip(fields, schemas, strict=True)]
    return {"type": "struct", "fields": named, "optional": False}


def logical(base, name, **parameters):
    prefix = "org.apache.kafka.connect.data." if "." not in name else "io.debezium."
    return {"type": base, "name": prefix + name, "parameters": parameters}


def with_schema(fields, event):
    row = struct(fields)
    return {"schema": struct({"before": row, "after": row, "op": "string"}), "payload": event}


def canal(kind, rows, types, old=None):
    place = {"database": "shop", "table": "t", "isDdl": rows is None, "pkNames": rows and ["id"]}
    return {"data": rows, **place, "mysqlType": types, "old": old, "type": kind}


def maxwell(kind, row, **more):
    return {"database": "shop", "table": "t", "type": kind, "ts": 1, "data": row, **more}
