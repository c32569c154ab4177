"""Asks git about its ignore and merge rules, its hooks, and who shares the ledger."""

from collections.abc import Iterator

from gzhooks.agents import local_files
from gzhooks.config.layout import CACHE, LATEST_MARKER, MARKERS, Project
from gzhooks.git.run import git, path_text, records, try_git
from gzhooks.hints import NextCommand
from gzhooks.hosts.git.install import hooks_path, missing_git_hooks
from gzhooks.hosts.host import Finding
from gzhooks.text import listed

_RECENT_COMMITS = 200


def check_rules(project: Project) -> Iterator[Finding]:
    faults = list(_broken_rules(project))
    for message, fix in faults:
        yield Finding("git", "fault", message, fix)
    if not faults:
        message = "The markers are ignored, and the ledger merges by union."
        yield Finding("git", "ok", message)


def _broken_rules(project: Project) -> Iterator[tuple[str, NextCommand | str]]:
    """Each fault, with its fix."""
    root, ledger = project.root, project.config.ledger
    ledger_file = project.ledger_for("OBPI")

    local = (LATEST_MARKER, f"{ledger}.lock", *local_files())
    exposed = [path for path in local if not _is_ignored(root, path)]
    if exposed:
        yield f"git does not ignore {listed(exposed)}.", project.program.init()

    if _is_ignored(root, ledger_file):
        explain = NextCommand("git", "check-ignore", "-v", "--no-index", ledger_file)
        fix = f"Remove the rule that `{explain}` names."
        yield f"git ignores {ledger}, so events are not committed.", fix

    caches = (CACHE, f"{MARKERS}*")
    tracked = records(git(root, "ls-files", "-z", "--", *caches))
    if tracked:
        names = listed([path_text(path) for path in tracked])
        untrack = NextCommand(
            "git", "rm", "-r", "--cached", "--ignore-unmatch", *caches
        )
        yield f"git tracks {names}, which only copy the ledger.", untrack

    _, _, merge = records(git(root, "check-attr", "-z", "merge", "--", ledger_file))
    if merge != b"union":
        message = f"{ledger} is not merge=union, so branches will conflict in it."
        yield message, project.program.init()


def _is_ignored(root: str, path: str) -> bool:
    return (
        try_git(root, "check-ignore", "--quiet", "--no-index", "--", path) is not None
    )


def check_git_hooks(project: Project) -> Iterator[Finding]:
    missing = missing_git_hooks(project)
    if not missing:
        yield Finding("git", "ok", "The git hooks are installed.")
        return
    message = (
        "Commits are not fully checked: "
        f"these git hooks are not installed: {listed(missing)}."
    )
    fix: NextCommand | str = project.program.init()
    if hooks_path(project.root):
        fix = (
            "core.hooksPath is set, so add them to your own hooks. "
            f"`{fix}` prints the lines."
        )
    yield Finding("git", "warning", message, fix)


def check_authors(project: Project) -> Iterator[Finding]:
    if project.team:
        return
    log = try_git(project.root, "log", "-z", f"-{_RECENT_COMMITS}", "--format=%aE%n%aN")
    exempt = {author.lower() for author in project.config.exempt_authors}
    people = set()
    for record in records(log or b""):
        email, name = path_text(record).lower().split("\n")
        if not exempt & {email, name} and not name.endswith("[bot]"):
            people.add(email)
    if len(people) > 1:
        message = (
            f"{len(people)} authors share one ledger file, "
            "and GitHub's merge ignores merge=union."
        )
        yield Finding("git", "warning", message, project.program.init("--team"))
