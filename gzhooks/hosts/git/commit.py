"""git's hooks around a commit: the two checks before it, and our trailers.

The checks are `pipeline-gate` and `ledger-guard`. Starting Python and reading the
commit is most of their cost, so they share both.

Trailers are added, and a waiver is vetted, at prepare-commit-msg, which `--no-verify`
does not skip. But git cancels a commit whose message is left empty, and a trailer would
make it count as written. So for a message that is yet to be typed, the trailers wait in
a file beside it until commit-msg, and are added only if something was typed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property

import msgspec
from msgspec.structs import replace

from gzhooks import disk
from gzhooks.agents import running_agent
from gzhooks.audit.problems import CommitProblem
from gzhooks.audit.staged import (
    check_staged,
    for_a_human,
    is_waived,
    obpis_of,
    paths_to_waive,
    paths_to_waive_again,
)
from gzhooks.change.commits import ProjectCommit, Projects
from gzhooks.change.exceptions import changes_to_check, tokens_for
from gzhooks.errors import GzError
from gzhooks.git.identity import actor_with, current_actor, git_settings
from gzhooks.git.objects import Commit, Objects, is_merging, open_objects
from gzhooks.git.patches import Trials
from gzhooks.git.run import git, git_folder, git_id, git_line
from gzhooks.git.trailers import bound_waivers, waivers, with_trailers
from gzhooks.git.worktrees import linked_name
from gzhooks.hints import CONCLUDE_MERGE, Hint
from gzhooks.hosts.git import WAITING_SUFFIX, tell
from gzhooks.pipeline.events import Actor
from gzhooks.text import listed, one_line, output_text

# `git commit --verbose` shows the diff below this line.
_SCISSORS = re.compile(rb"^\S+ -{24} >8 -{24}\r?$", re.MULTILINE)


class _Waiting(msgspec.Struct):
    trailers: list[str]
    # git also cancels a commit whose template is left as it was.
    template: bytes


class _Staged:
    """The commit that git is about to make, as a hook can see it.

    git runs hooks at the top, and names any temporary index in the environment.
    """

    def __init__(self, objects: Objects, trials: Trials) -> None:
        self.objects, self.trials = objects, trials

    def parts(self, *, amending: bool = False) -> list[ProjectCommit]:
        """Its part in each project. With `amending`, the commit replaces HEAD."""
        commit = self._commit
        if amending and commit.parents:
            head = self.objects.commit(commit.parents[0])
            commit = commit._replace(parents=head.parents)
        return Projects(self.objects, self.trials, commit.parents).split(commit)

    @cached_property
    def _commit(self) -> Commit:
        tree = git_id(".", "write-tree")
        parents = filter(None, [self.objects.resolve("HEAD"), *self._merge_heads()])
        author = map(os.environ.get, ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"))
        # The message is not written yet. This much of it is known.
        reverted = self.objects.resolve("REVERT_HEAD")
        message = f"This reverts commit {reverted}." if reverted else ""
        return Commit(
            tree, tuple(parents), author=tuple(filter(None, author)), message=message
        )

    def _merge_heads(self) -> list[str]:
        if self.objects.resolve("MERGE_HEAD"):
            # No command lists all the heads of an octopus merge. git documents this one
            # ref as a file, however it stores the others.
            path = git_line(".", "rev-parse", "--git-path", "MERGE_HEAD")
            return (disk.read_file(".", str(path)) or b"").decode().split()
        # A clean merge writes MERGE_HEAD only after pre-merge-commit, but names its
        # heads in the environment.
        names = (name for name in os.environ if name.startswith("GITHEAD_"))
        return [name.removeprefix("GITHEAD_").lower() for name in names]


@contextmanager
def _open_staged() -> Iterator[_Staged]:
    with open_objects(os.getcwd()) as objects, closing(Trials(objects)) as trials:
        yield _Staged(objects, trials)


def before_commit(_arguments: list[str]) -> int:
    """The pre-commit stage of `gzhooks-hook`."""
    return _run("pipeline-gate", "ledger-guard")


def gate_only(_arguments: list[str]) -> int:
    return _run("pipeline-gate")


def guard_only(_arguments: list[str]) -> int:
    return _run("ledger-guard")


def _run(*hook_ids: str) -> int:
    """Run those of these checks that the user does not skip. Returns the exit code."""
    # pre-commit reads SKIP itself, but git does not, and one hook may hold both checks.
    skipped = f"{os.environ.get('SKIP', '')},{os.environ.get('PREK_SKIP', '')}"
    skipped_ids = {name.strip() for name in skipped.split(",")}
    by_id = {"pipeline-gate": _gate_refuses, "ledger-guard": _guard_refuses}
    checks = [by_id[name] for name in hook_ids if name not in skipped_ids]
    if not checks or "gzhooks" in skipped_ids:
        return 0
    with _open_staged() as staged:
        refusals = [refuses(part) for part in staged.parts() for refuses in checks]
    if any(refusals) and staged.trials.git_too_old:
        tell(staged.trials.git_too_old)
    return int(any(refusals))


def _guard_refuses(part: ProjectCommit) -> bool:
    # The trailer's stages have no use for this.
    from gzhooks.audit.ledger_guard import check_staged_ledger

    problems = list(check_staged_ledger(part))
    for problem in problems:
        tell(problem)
    return bool(problems)


def _gate_refuses(part: ProjectCommit) -> bool:
    refused = False
    agent, _ = running_agent()
    for finding in check_staged(part, is_agent=bool(agent)):
        if isinstance(finding, CommitProblem):
            refused |= _refuses(part, finding)
        else:
            tell(finding)
    return refused


def _refuses(part: ProjectCommit, problem: CommitProblem) -> bool:
    """Tell whoever is committing of the problem. False if it is waived."""
    actor = replace(current_actor("."), worktree=linked_name(git_folder(".")))
    if actor.agent:
        tell(problem)
        return True
    if is_waived(part, problem):
        paths = listed(problem.paths)
        tell(f"No run covers this, so the commit gets a waiver: {paths}")
        return False
    told = for_a_human(part, problem, actor)
    if told is not problem and is_merging(part.objects):
        advice = (
            "To waive it, add `--trailer 'OBPI-Waiver: the reason'` to this command.\n"
            f"Or else run `{part.program.done()}` after it, to review and attest:"
        )
        told = replace(told, hint=Hint(advice, CONCLUDE_MERGE))
    tell(told)
    _say_how_to_install()
    return True


def _say_how_to_install() -> None:
    """Say how to get `gzhooks`, if pre-commit has installed it for itself alone."""
    from gzhooks.hosts.scripts import how_to_install, is_on_the_users_path

    if os.environ.get("PRE_COMMIT") and not is_on_the_users_path():
        tell(f"That needs gzhooks, which is not on your PATH. {how_to_install()}")


def trailer_only(arguments: list[str]) -> int:
    """The `pipeline-trailer` hook, which has no commit-msg stage to wait for."""
    path = _message_file(arguments)
    if path:
        settings = git_settings(".")
        trailers = _vet_and_choose(path, arguments[1:], actor_with(settings))
        _add(path, trailers, settings)
    return 0


def before_editor(arguments: list[str]) -> int:
    """The prepare-commit-msg stage of `gzhooks-hook`."""
    path = _message_file(arguments)
    if path is None:
        return 0
    # A commit that was cancelled may have left one.
    with suppress(FileNotFoundError):
        os.unlink(path + WAITING_SUFFIX)
    settings = git_settings(".")
    trailers = _vet_and_choose(path, arguments[1:], actor_with(settings))
    source = arguments[1] if arguments[1:] else ""
    is_new = source in ("", "template") or (source == "message" and _has_editor())
    is_written = not is_new and bool(_read(path).strip())
    if is_written:
        _add(path, trailers, settings)
    else:
        waiting = _Waiting(trailers, _typed(path) if source == "template" else b"")
        disk.replace(path + WAITING_SUFFIX, msgspec.json.encode(waiting), durable=False)
    return 0


def after_editor(arguments: list[str]) -> int:
    """The commit-msg stage of `gzhooks-hook`."""
    path = _message_file(arguments)
    saved = path and disk.read_file(".", path + WAITING_SUFFIX)
    if not (path and saved):
        return 0
    os.unlink(path + WAITING_SUFFIX)
    waiting = msgspec.json.decode(saved, type=_Waiting)
    settings = git_settings(".")
    _vet(path, actor_with(settings))
    if _typed(path) not in (b"", waiting.template):
        _add(path, waiting.trailers, settings)
    return 0


def _typed(path: str) -> bytes:
    """The lines that count when git asks whether a message is empty."""
    message = _SCISSORS.split(_read(path))[0]
    lines = git(".", "stripspace", "--strip-comments", stdin=message).splitlines()
    counting = (line for line in lines if not line.startswith(b"Signed-off-by: "))
    return b"\n".join(filter(None, counting))


def _vet(path: str, actor: Actor) -> None:
    """Refuse a waiver in an agent's message."""
    if actor.agent and any(waivers(output_text(_read(path)))):
        raise GzError(
            "HUMAN_REQUIRED",
            "Only a human can give an OBPI-Waiver, "
            f"and this is running under {one_line(actor.agent)}.",
            "Do the work in a run, or ask them to make the commit.",
        )


def _vet_and_choose(path: str, source: list[str], actor: Actor) -> list[str]:
    """Vet the message, and return its trailers. `source` is where git got it."""
    with _open_staged() as staged:
        # A rebase or a cherry-pick replays a message that someone else wrote.
        if staged.objects.resolve("CHERRY_PICK_HEAD"):
            return []
        _vet(path, actor)
        # A trailer is no reason to stop a commit. The other hooks report on the ledger.
        with suppress(GzError):
            return _trailers(staged, actor, source)
    return []


def _trailers(staged: _Staged, actor: Actor, source: list[str]) -> list[str]:
    """The trailers that name the commit's runs, and waive what none covers."""
    obpi_ids, tokens = [], []
    to_waive: dict[str, list[str]] = {}
    for part in staged.parts():
        obpi_ids += obpis_of(part, actor.person)
        paths = [] if actor.agent else paths_to_waive(part)
        to_waive[part.folder] = paths
        if paths:
            tokens += tokens_for(part, changes_to_check(part), paths)
    if not actor.agent:
        tokens += _tokens_if_amending(staged, to_waive, source)
    waived = bound_waivers(list(dict.fromkeys(tokens)))
    return [*(f"OBPI: {obpi_id}" for obpi_id in obpi_ids), *waived]


def _tokens_if_amending(
    staged: _Staged, to_waive: dict[str, list[str]], source: list[str]
) -> list[str]:
    """The waiver's tokens for the whole commit, if this one amends HEAD.

    git does not tell a hook of `--amend`, but leaves two signs. The message is HEAD's,
    unless there is `-m`. And the author's date is HEAD's, which is also so for two
    commits in one second.
    """
    through_pre_commit = [
        os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE"),
        os.environ.get("PRE_COMMIT_COMMIT_OBJECT_NAME"),
    ]
    is_certain = ["commit", "HEAD"] in (source, through_pre_commit)
    heads_date = git_line(".", "log", "-1", "--date=raw", "--format=@%ad")
    if not (is_certain or heads_date == os.environ.get("GIT_AUTHOR_DATE", "")):
        return []
    tokens = []
    for part in staged.parts(amending=True):
        own = to_waive.get(part.folder, [])
        paths = paths_to_waive_again(part, own, is_certain=is_certain)
        if paths:
            tokens += tokens_for(part, changes_to_check(part), paths)
    return tokens


def _message_file(arguments: list[str]) -> str | None:
    if arguments:
        return arguments[0]
    # A `files:` or `exclude:` for the whole pre-commit config withholds the name.
    if os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE") == "merge":
        return None  # A merge's message can be in either of two files.
    return git_line(".", "rev-parse", "--git-path", "COMMIT_EDITMSG")


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _has_editor() -> bool:
    # git sets this when no editor will open.
    return os.environ.get("GIT_EDITOR") != ":"


def _add(path: str, trailers: list[str], settings: dict[str, str]) -> None:
    """Add the trailers to the message in this file, above git's comments and diff."""
    if not trailers:
        return
    data = _read(path)
    lines = _SCISSORS.split(data)[0].splitlines(keepends=True)
    comment = os.fsencode(_comment_prefix(settings))
    # A subject that was given on the command line may look like a comment.
    fewest = 0 if _has_editor() else 1
    while len(lines) > fewest and (
        lines[-1].isspace() or lines[-1].startswith(comment)
    ):
        lines.pop()
    message = b"".join(lines)
    rest = data.removeprefix(message)
    with open(path, "wb") as file:
        file.write(os.fsencode(with_trailers(os.fsdecode(message), trailers, settings)))
        file.write(rest)


def _comment_prefix(settings: dict[str, str]) -> str:
    prefix = settings.get("core.commentstring") or settings.get("core.commentchar")
    return prefix if prefix and prefix != "auto" else "#"
