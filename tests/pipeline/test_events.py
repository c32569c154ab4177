import hashlib
import json

import jsonschema
import pytest

from gzhooks.pipeline.commands import Block, Unblock
from gzhooks.pipeline.events import KINDS, json_schema
from tests.chains import ABORT, CYCLE, START, Chain

ROWS = [
    json.loads(line)
    for line in Chain(
        START, Block('é 😀 "q"\n\x01\x7f'), Unblock(), ABORT, *CYCLE
    ).lines
]


def test_the_hash_is_the_one_that_the_format_describes():
    for row in ROWS:
        hashed = {
            key: row[key]
            for key in row.keys() - {"payload_hash", "ts", "timestamp", "actor"}
        }
        text = json.dumps(
            hashed, sort_keys=True, separators=(",", ":"), ensure_ascii=False
        )
        assert row["payload_hash"] == hashlib.sha256(text.encode()).hexdigest()


def test_revisions_count_across_runs_and_each_event_names_the_last():
    assert [row["event_id"] for row in ROWS] == [
        f"{row['id']}:{row['event']}:r{n}" for n, row in enumerate(ROWS, 1)
    ]
    assert [row["prev"] for row in ROWS] == [
        None,
        *(row["payload_hash"] for row in ROWS[:-1]),
    ]


def test_the_schema_takes_all_seven_events_and_needs_the_envelope():
    assert {row["event"] for row in ROWS} == KINDS
    for row in ROWS:
        jsonschema.validate(row | {"unknown": 1}, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            {key: ROWS[0][key] for key in ROWS[0].keys() - {"payload_hash"}},
            json_schema(),
        )
