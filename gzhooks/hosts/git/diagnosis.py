"""Checks git's side, by asking git: the ignore and merge rules, the hooks, and who shares the ledger."""

from collections.abc import Iterator

from gzhooks.config.layout import CACHE, LOCAL_SETTINGS, MARKER_PREFIX, PLANS, Project
from gzhooks.git.run import git, path_text, records, try_git
from gzhooks.hosts.git.install import hooks_path, missing_git_hooks
from gzhooks.hosts.host import Finding
from gzhooks.state.marker_files import LATEST
from gzhooks.text import listed, quoted

_RECENT_COMMITS = 200


def check_rules(project: Project) -> Iterator[Finding]:
    faults = list(_broken_rules(project))
    yield from (Finding("git", "fault", message, fix) for message, fix in faults)
    if not faults:
        yield Finding(
            "git", "ok", "The markers are ignored, and the ledger merges by union."
        )


def _broken_rules(project: Project) -> Iterator[tuple[str, str]]:
    root, init, ledger = (
        project.root,
        f"{project.program} init",
        project.ledger_for("OBPI"),
    )

    def ignored(path: str) -> bool:
        return (
            try_git(root, "check-ignore", "--quiet", "--no-index", "--", path)
            is not None
        )

    local = (LATEST, f"{project.config.ledger}.lock", LOCAL_SETTINGS)
    if exposed := [path for path in local if not ignored(path)]:
        yield f"git does not ignore {listed(exposed)}.", init
    if ignored(ledger):
        fix = f"Remove the rule that `git check-ignore -v --no-index {quoted(ledger)}` names."
        yield f"git ignores {project.config.ledger}, so events are not committed.", fix
    caches = (CACHE, f"{PLANS}/{MARKER_PREFIX}*")
    if tracked := [
        path_text(path) for path in records(git(root, "ls-files", "-z", "--", *caches))
    ]:
        fix = f"git rm -r --cached --ignore-unmatch {' '.join(map(quoted, caches))}"
        yield f"git tracks {listed(tracked)}, which only copy the ledger.", fix
    if records(git(root, "check-attr", "-z", "merge", "--", ledger))[-1] != b"union":
        yield (
            f"{project.config.ledger} is not merge=union, so branches will conflict in it.",
            init,
        )


def check_git_hooks(project: Project) -> Iterator[Finding]:
    if missing := missing_git_hooks(project):
        message = f"Commits are not fully checked: these git hooks are not installed: {listed(missing)}."
        fix = f"{project.program} init"
        if hooks_path(project.root):
            fix = f"core.hooksPath is set, so add them to your own hooks. `{fix}` prints the lines."
        yield Finding("git", "warning", message, fix)
    else:
        yield Finding("git", "ok", "The git hooks are installed.")


def check_authors(project: Project) -> Iterator[Finding]:
    if project.team:
        return
    log = (
        try_git(project.root, "log", "-z", f"-{_RECENT_COMMITS}", "--format=%aE%n%aN")
        or b""
    )
    exempt = {author.lower() for author in project.config.exempt_authors}
    authors = (path_text(record).lower().split("\n") for record in records(log))
    people = {
        email
        for email, name in authors
        if not exempt & {email, name} and not name.endswith("[bot]")
    }
    if len(people) > 1:
        message = f"{len(people)} authors share one ledger file, and GitHub's merge ignores merge=union."
        yield Finding("git", "warning", message, f"{project.program} init --team")
