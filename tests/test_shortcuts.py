"""Each shortcut leans on something private. These fail if that changes."""

import itertools
import json
import os
import sys

import pytest
import tree_sitter_bash
from tree_sitter import Language, Parser

from gzhooks.shortcuts import load_grammar, parse_json, raw_environment, real_path


def python(repo, *lines, **options):
    return repo.run(sys.executable, "-c", "\n".join(lines), **options)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1, -2.5e3, true, null, {"b": "\\u00e9\\/\\n"}], "a": "é😀"}',
        '"half a pair: \\ud83d"',
        " [] \r\n",
        "12345678901234567890123",
    ],
)
def test_the_scanner_reads_what_json_loads_reads(text):
    assert parse_json(text.encode()) == json.loads(text)
    assert parse_json(text.encode("utf-8-sig")) == json.loads(text)


@pytest.mark.parametrize("text", ["", "{", "{} {}", "[1,]", '"\n"', "[" * 10**5])
def test_the_scanner_refuses_what_is_not_json(text):
    assert parse_json(text.encode()) is None


def test_the_scanner_works_without_json_or_re(repo):
    said = python(
        repo,
        "import sys; before = {*sys.modules}",
        "from gzhooks.shortcuts import parse_json",
        "print(parse_json(b'[1]'), {'json', 're'} & {*sys.modules} - before)",
    )
    assert said.out == "[1] set()\n"


def test_the_raw_environment_follows_os_environ(monkeypatch):
    monkeypatch.setenv("GZ_RAW", "é")

    assert raw_environment() == dict(os.environb)
    assert raw_environment()[b"GZ_RAW"] == os.fsencode("é")


def test_a_real_path_is_the_one_that_os_path_gives(tmp_path, monkeypatch):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    links = {
        "link": "folder",
        "dangling": "nowhere",
        "loop": "loop",
        "folder/link": "..",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    monkeypatch.chdir(tmp_path)
    names = ["folder", "file", "pipe", "link", "dangling", "loop", "new", "..", ".", ""]

    for start in (f"{tmp_path}/", f"/{tmp_path}/", "/", "//", ""):
        for parts in itertools.product(names, repeat=3):
            path = start + "/".join(parts)
            assert real_path(path) == os.path.realpath(path), path


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has this shortcut.")
def test_a_path_without_links_is_not_taken_apart(tmp_path, monkeypatch):
    path = f"{tmp_path.resolve()}/new/file.py"

    with monkeypatch.context() as patch:
        patch.delattr(os.path, "realpath")
        found = real_path(path)

    assert found == path


def test_msgspec_does_without_typing_extensions_which_it_would_else_load(repo):
    loaded = "print('typing_extensions' in sys.modules)"
    # If this is ever False, msgspec no longer loads it and the shortcut can go.
    assert python(repo, "import sys, msgspec", loaded).out == "True\n"

    said = python(
        repo,
        "import sys, gzhooks.shortcuts",
        "gzhooks.shortcuts.import_msgspec()",
        "import msgspec",
        "print(msgspec.json.decode(b'[1]', type=tuple[int, ...]))",
        loaded,
        "import typing_extensions",
    )
    assert said.out == "(1,)\nFalse\n"


def test_the_grammar_is_the_packages_own():
    script = b"for f in *.py; do cat <<EOF > $f\ntext\nEOF\ndone\n"
    ours = Parser(load_grammar("tree_sitter_bash")).parse(script).root_node
    public = Parser(Language(tree_sitter_bash.language())).parse(script).root_node
    assert not ours.has_error
    assert str(ours) == str(public)


def test_the_grammar_loads_without_its_package(repo):
    said = python(
        repo,
        "import sys, gzhooks.shortcuts",
        "gzhooks.shortcuts.load_grammar('tree_sitter_bash')",
        "print({'tree_sitter_bash', 'tempfile'} & {*sys.modules})",
    )
    assert said.out == "set()\n"


def test_leaving_at_once_loses_no_output(repo):
    said = python(
        repo,
        "import sys, gzhooks.shortcuts",
        "sys.stdout.write('out'); sys.stderr.write('err')",
        "gzhooks.shortcuts.exit_at_once(2)",
        env={"PYTHONUNBUFFERED": ""},
        code=2,
    )
    assert (said.out, said.err) == ("out", "err")
