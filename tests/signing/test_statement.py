"""An exported attestation, in the hands of other tools."""

import base64
import json
import re
import shutil

import pytest
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement

from gzhooks.pipeline.events import (
    Check,
    Edit,
    Evidence,
    ProjectIdentity,
    Signature,
    SignedBrief,
    StageCompleted,
)
from gzhooks.pipeline.history import Attestation
from gzhooks.signing.statement import signed_bytes, statement
from tests.signing.support import codes, second, sign_off
from tests.support import CHECKOUT


def exported(repo, obpi):
    return [
        json.loads(line) for line in repo.gz("obpi", "export", obpi).out.splitlines()
    ]


def statement_in(envelope):
    payload = base64.b64decode(envelope["payload"])
    parsed = json_format.Parse(payload, statement_pb2.Statement())
    Statement.copy_from_pb(parsed).validate()
    return json.loads(payload)


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_manuals_lines_verify_an_envelope_with_no_gzhooks(branch, keys, bare_path):
    page = (CHECKOUT / "docs/signatures.md").read_text()
    (lines,) = re.findall(r"(?s)```sh\n(jq .*?)```", page)
    obpi = sign_off(branch, keys.one, {"src/zoë 'a'.py": "x = 2\n"})
    second(branch, keys.two, obpi)

    def verify(envelope, code):
        branch.write("envelope.json", json.dumps(envelope))
        return branch.run("sh", "-ec", lines, env={"PATH": bare_path}, code=code).out

    first, other = exported(branch, obpi)
    assert 'Good "gzhooks" signature for one@example.com' in verify(first, 0)
    assert 'Good "gzhooks" signature for two@example.com' in verify(other, 0)
    assert first["signatures"][0]["keyid"] == keys.one.fingerprint
    edited = base64.b64decode(first["payload"]).replace(b"Dev One", b"Dev Two")
    verify(first | {"payload": base64.b64encode(edited).decode()}, 255)


def test_in_toto_accepts_the_statement_which_binds_the_whole_record(branch, keys):
    obpi = sign_off(branch, keys.one, {"src/app.py": "x = 2\n"})

    (envelope,) = exported(branch, obpi)

    found = statement_in(envelope)
    blob = branch.git("rev-parse", "HEAD:src/app.py")
    assert {"name": "src/app.py", "digest": {"gitBlob": blob}} in found["subject"]
    predicate = found["predicate"]
    first_commit = branch.git("rev-list", "--max-parents=0", "HEAD")
    assert predicate["project"] == {"firstCommit": first_commit, "folder": ""}
    assert predicate["obpi"] == obpi
    assert predicate["attestor"] == {"name": "Dev One", "principal": keys.one.email}
    assert [check["command"] for check in predicate["checks"]] == ["true"]
    assert branch.gz("obpi", "export", obpi, "--json").json["envelopes"] == [envelope]


def test_a_change_that_only_deletes_still_has_a_subject(branch, keys):
    obpi = branch.start()
    (branch / "src/app.py").unlink()
    branch.gz("done", stdin="y\n", env=keys.one.env)
    (envelope,) = exported(branch, obpi)
    assert [each["name"] for each in statement_in(envelope)["subject"]] == [obpi]


def test_a_large_change_is_rebuilt_from_its_evidence_file_alone(branch, keys, tmp_path):
    folder = "src/" + "long-name/" * 60
    files = {f"{folder}{number}.py": "" for number in range(100)}
    obpi = sign_off(branch, keys.one, files)
    assert list(branch.root.glob(".gzkit/evidence/*.jsonl"))
    copy = branch.clone(tmp_path / "copy")
    assert codes(copy, span="origin/main..HEAD") == []

    shutil.rmtree(copy / ".git")

    assert exported(copy, obpi) == exported(branch, obpi)
    assert len(statement_in(exported(copy, obpi)[0])["predicate"]["edits"]) == 100


def test_an_obpi_with_no_signature_prints_nothing_and_says_so(branch, keys):
    obpi = sign_off(branch, keys.three, {"src/app.py": "x = 2\n"})
    result = branch.gz("obpi", "export", obpi)
    assert (result.out, result.err) == ("", f"{obpi} has no signed attestation.\n")


def test_the_signed_bytes_never_change():
    """If they did, every signature that anyone has made would stop verifying."""
    checks = Evidence(commands=(Check("make", 0, 12, "out"),))
    verification = StageCompleted(
        id="OBPI-1", payload_hash="v", stage="verify", outcome="passed", evidence=checks
    )
    word = Evidence(change="c", attestor="Zoë", text="Good", left_out=2, via="host")
    project, brief = ProjectIdentity("f", "app/"), SignedBrief("b.md", "b")
    signature = Signature(project, "z@x", "2027-01-02T03:04:05Z", brief)
    edits = [
        Edit("b", "100644 0", None),
        Edit("a", None, "100644 1", "p", "w", 1, 0, "e"),
    ]

    found = signed_bytes(statement(Attestation(word, verification), signature, edits))

    assert found.decode() == (
        "DSSEv1 28 application/vnd.in-toto+json 755 "
        '{"_type":"https://in-toto.io/Statement/v1","predicate":{'
        '"attestor":{"name":"Zoë","principal":"z@x"},'
        '"brief":{"gitBlob":"b","path":"b.md"},'
        '"checks":[{"command":"make","exitCode":0,"outputSha256":"out"}],'
        '"edits":[{"added":1,"after":"100644 1","before":null,"earlierPatch":"e",'
        '"patch":"p","path":"a","removed":0,"wholePatch":"w"},'
        '{"added":0,"after":null,"before":"100644 0","earlierPatch":null,'
        '"patch":null,"path":"b","removed":0,"wholePatch":null}],'
        '"leftOut":2,"obpi":"OBPI-1","project":{"firstCommit":"f","folder":"app/"},'
        '"second":false,"text":"Good","time":"2027-01-02T03:04:05Z",'
        '"verification":"v","via":"host"},'
        '"predicateType":"urn:gzhooks:attestation:v1",'
        '"subject":[{"digest":{"sha256":"c"},"name":"OBPI-1"},'
        '{"digest":{"gitBlob":"1"},"name":"app/a"}]}'
    )
