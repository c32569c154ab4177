"""The person sends work back with `/gz-done reject`, and the agent fixes it at once."""

from tests.hosts.claude.real.conftest import text_of
from tests.hosts.claude.real.test_approval import CODE, bash, converse, heard
from tests.hosts.claude.real.test_flags import edits


def test_two_comments_one_fix_and_one_commit(project, at_claude):
    project.git("switch", "-qc", "work")
    person = at_claude(project.root)
    files = {
        "src/a.py": "a = 'wrong'\n",
        "src/b.py": "b = 'ugly'\n",
        "src/c.py": "c = 1\n",
    }
    writes = [
        ("Write", {"file_path": str(project / path), "content": text})
        for path, text in files.items()
    ]
    start = bash("gz start Login --allow src --verify true")
    converse(person, "Add a login", start, *writes, bash("gz verify"))
    person.types("/gz-done")
    first_code = person.reads(CODE)[1]
    before = len(person.requests)

    converse(
        person,
        "/gz-done reject Two things --at src/a.py:1 Say right --at src/b.py:1 Prettier",
        *edits(project, "src/a.py", "wrong", "right"),
        bash("gz reject -m Fine"),
        bash("gz verify"),
    )

    next_request = "\n".join(
        text_of(each["content"]) for each in person.requests[before]
    )
    assert "  > Two things\n" in next_request
    assert "  src/a.py:1\n    | a = 'wrong'\n    > Say right\n" in next_request
    assert "  src/b.py:1\n    | b = 'ugly'\n    > Prettier\n" in next_request
    assert "go to\n  work on what they ask for now" in next_request
    failed = [outcome.failed for outcome in heard(person).outcomes[-4:]]
    assert failed == [False, False, True, False]
    person.reads("will be committed with it")

    person.types("/gz-done")
    person.reads(r"UNTOUCHED +src/b.py:1")
    code = person.reads(rf"/gz-done (?!{first_code})([0-9a-f]{{8}})")[1]
    review = person.screen.rpartition("Review of")[2]
    assert "+a = 'right'" in review
    assert ("+b = 'ugly'" in review, "+c = 1" in review) == (False, False)

    converse(person, f"/gz-done {code}")

    assert project.subjects("main..HEAD") == ["Login"]
    assert project.git("diff", "--name-only", "main", "src").split() == list(files)
    assert project.git("status", "--short") == ""
