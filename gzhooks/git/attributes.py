"""What git does to a file on its way into the repository, and out again."""

from gzhooks.git.run import git, git_line, path_text, records, run_as_the_user


def attributes_of(root: str, path: str) -> dict[str, str]:
    """Each attribute that a rule gives the path: `set`, `unset`, or a value."""
    fields = records(git(root, "check-attr", "-z", "--all", "--", path))
    names, values = map(path_text, fields[1::3]), map(path_text, fields[2::3])
    return dict(zip(names, values, strict=True))


def converts_to_crlf(root: str, attributes: dict[str, str]) -> bool:
    if attributes.get("text") == "unset":
        return False
    if "eol" in attributes:
        return attributes["eol"] == "crlf"
    if _is_true(root, "core.autocrlf"):
        return True
    return "text" in attributes and git_line(root, "config", "core.eol") == "crlf"


def newline_for(root: str, path: str) -> str:
    """The line ending for a new text file.

    Under `core.safecrlf`, git refuses to add one that it would check out differently.
    """
    is_strict = _is_true(root, "core.safecrlf")
    if is_strict and converts_to_crlf(root, attributes_of(root, path)):
        return "\r\n"
    return "\n"


def _is_true(root: str, key: str) -> bool:
    """Our other commands pin some settings, so this one runs under the user's."""
    answer = run_as_the_user(root, "config", "--type=bool", key, env={})
    return answer.stdout.strip() == b"true"
