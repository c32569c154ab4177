"""Whether `gz init` sets a project up or joins one, and who else works in it."""

from gzhooks.agents import is_local
from gzhooks.config.git_rules import has_our_rules
from gzhooks.config.layout import CONFIG, Project
from gzhooks.git.run import literal, path_text, records, try_git

_RECENT_COMMITS = 200


def is_joining(root: str) -> bool:
    """Whether the set-up is committed, and so is no longer one person's to change."""
    is_committed = try_git(root, "cat-file", "-e", f"HEAD:./{CONFIG}") is not None
    return is_committed and has_our_rules(root)


def is_shared(root: str, name: str) -> bool:
    """Whether git tracks the file, or would."""
    return not is_local(name) or bool(try_git(root, "ls-files", literal(name)))


def has_remote(root: str) -> bool:
    return bool(try_git(root, "remote"))


def sharing_authors(project: Project) -> str | None:
    """Why the project wants a ledger folder, if it does."""
    if project.team or not has_remote(project.root):
        return None
    log = try_git(project.root, "log", "-z", f"-{_RECENT_COMMITS}", "--format=%aE%n%aN")
    exempt = {author.lower() for author in project.config.exempt_authors}
    people = set()
    for record in records(log or b""):
        email, name = path_text(record).lower().split("\n")
        if not exempt & {email, name} and not name.endswith("[bot]"):
            people.add(email)
    if len(people) < 2:
        return None
    return (
        f"{len(people)} authors share one ledger file, "
        "and GitHub's merge ignores merge=union."
    )
