import pytest

from gzhooks.hosts.gemini import edited_paths, written_path


@pytest.mark.parametrize(
    ("given", "landing"),
    [
        ("@src/a.py", "src/a.py"),
        ("@/src/a.py", "src/a.py"),
        ("@types/a.ts", "@types/a.ts"),
        ("sr\0c/a.py", "src/a.py"),
        ("link/../src/a.py", "src/a.py"),
        ("p%20q.py", "p q.py"),
        ("docs%2F..%2Fsrc%2Fa.py", "src/a.py"),
        ("100%/p%20q.py", "100%/p%20q.py"),
        ("%ff%20.py", "%ff%20.py"),
        ("app.py", "app.py"),
    ],
)
def test_where_a_new_file_lands(repo, given, landing):
    (repo / "@types").mkdir()
    (repo / "link").symlink_to("/")

    assert written_path(str(repo.root), given) == str(repo / landing)


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("README.md", ["README.md"]),
        ("test_app.py", ["tests/test_app.py"]),
        ("@app.py", ["lib/app.py", "src/app.py"]),
        ("rc/app.py", ["src/app.py"]),
        ("missing.py", ["missing.py"]),
        ("ignored.py", ["ignored.py"]),
    ],
)
def test_an_edit_of_a_missing_path_goes_to_a_file_that_ends_so(repo, given, found):
    for name in ("lib/app.py", "src/README.md", "build/ignored.py"):
        repo.write(name, "")
    repo.write(".gitignore", "build/\n")

    edited = edited_paths(str(repo.root), given)

    assert sorted(edited) == [str(repo / name) for name in found]
