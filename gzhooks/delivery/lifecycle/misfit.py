"""Pocketto's error code for a document of the wrong shape.

msgspec says what is wrong only in prose. So once it has refused a document, this walks
the JSON beside the structs to find the first value that does not fit.
"""

from typing import Any

import msgspec
from msgspec import Struct, inspect

# A field that is named here has its own code, for whatever is wrong in or below it.
_CODES = {
    "schema": "SCHEMA_UNSUPPORTED",
    "delivery": "BAD_DELIVERY",
    "artifact_refs": "BAD_ARTIFACT",
    "type": "UNKNOWN_TYPE",
    "revision": "BAD_REVISION",
    "event_id": "BAD_EVENT_ID",
    "occurred_at": "BAD_TIMESTAMP",
    "payload_hash": "BAD_PAYLOAD_HASH",
    "proof_ref": "BAD_PROOF",
    "proof_hash": "BAD_PROOF",
}


def misfit_code(value: object, shape: type[Struct]) -> str | None:
    """None if the value does fit."""
    if not isinstance(value, dict):
        return "NOT_OBJECT"
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    for name, item in value.items():
        if name not in fields:
            return "UNKNOWN_FIELD"
        if not _fits(item, fields[name].type):
            return _CODES.get(name) or _code_below(item, fields[name].type)
    if any(field.required and field.name not in value for field in fields.values()):
        return "MISSING_FIELD"
    return None


def _fits(value: object, annotation: Any) -> bool:
    try:
        msgspec.convert(value, annotation)
    except (ValueError, RecursionError):
        return False
    return True


def _code_below(value: object, annotation: Any) -> str:
    """The code of a misfit in a struct, or in a list or a map of them."""
    items: list[object] = [value]
    expected = inspect.type_info(annotation)
    if isinstance(expected, inspect.VarTupleType) and isinstance(value, list):
        items, expected = value, expected.item_type
    elif isinstance(expected, inspect.DictType):
        if not isinstance(value, dict):
            return "NOT_OBJECT"
        items, expected = list(value.values()), expected.value_type
    if isinstance(expected, inspect.StructType):
        for item in items:
            code = misfit_code(item, expected.cls)
            if code:
                return code
    return "CORRUPT"
