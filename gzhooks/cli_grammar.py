"""The grammar of our commands, as one table.

The parser, help, completion and the shell gate all read it. To add a command, add its
row here and its handler in `gzhooks.cli`. If a hint gives the command, its name is a
constant in `gzhooks.hints`, which the gate loads without this table.

The gate loads this module for each shell command that runs `gz`, so it imports neither
argparse nor a higher layer. Choices and defaults that come from one are in `KEYWORDS`,
in the handler's module.
"""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from gzhooks import hints

# What a command does that the shell gate has a rule for.
GateEffect = Literal[
    "attests",
    "rejects",
    "removes the hooks",
    "writes a brief",
    "widens a scope",
    "enters a run",
    "reopens a run",
    "enters a stage",
]


class Argument:
    """An operand or an option. `keywords` are those of argparse's `add_argument`.

    The action `yes_or_no` makes a pair such as `--team` and `--no-team`.
    """

    def __init__(self, *names: str, **keywords: Any) -> None:
        self.names = names
        self.keywords = keywords

    @property
    def takes_one_value(self) -> bool:
        action = self.keywords.get("action", "store")
        return action in ("store", "append") and "nargs" not in self.keywords


class ForHuman(Struct):
    """Makes the gate ask the human before an agent runs the command."""

    reason: str
    # The options or first operands that make it so. With none, it always is.
    when: Sequence[str] = ()


class Command(Struct):
    """One row of the table."""

    name: str
    # `module.function` in `gzhooks.cli`, which is imported only to run it.
    handler: str
    # For the list of commands, and for the command's own `--help`.
    summary: str
    description: str
    # The options in a tuple exclude each other.
    arguments: Sequence[Argument | tuple[Argument, ...]] = ()
    # Plain `gz --help` lists it. The others need `gz --help --all`.
    is_common: bool = False
    usage: str | None = None
    # All that follows `--` goes to the handler unparsed.
    takes_rest: bool = False
    # The handler's module has a `build_parser`, and the handler gets the raw words.
    has_own_parser: bool = False
    # An id is not looked for in other worktrees.
    this_worktree_only: bool = False
    effect: GateEffect | None = None
    for_human: ForHuman | None = None

    @property
    def words(self) -> list[str]:
        return self.name.split()

    @property
    def module(self) -> str:
        return self.handler.partition(".")[0]

    @property
    def function(self) -> str:
        return self.handler.partition(".")[2]

    def options_with_a_value(self) -> list[str]:
        names: list[str] = []
        for entry in self.arguments:
            for argument in entry if isinstance(entry, tuple) else (entry,):
                if argument.takes_one_value:
                    names += argument.names
        return [name for name in names if name.startswith("-")]


def find_command(words: list[str]) -> Command | None:
    """Return the command that these words begin with."""
    for command in COMMANDS.values():
        if words[: len(command.words)] == command.words:
            return command
    return None


def _nonblank(text: str) -> str:
    """Return an argument's value, stripped. argparse reports one that is empty."""
    if text.strip():
        return text.strip()
    from argparse import ArgumentTypeError

    raise ArgumentTypeError("it cannot be empty")


def _flag(name: str, text: str) -> Argument:
    return Argument(name, action="store_true", help=text)


def _text(name: str, text: str, **keywords: Any) -> Argument:
    """Return an argument whose value must not be blank."""
    return Argument(name, type=_nonblank, help=text, **keywords)


def _repeatable(*names: str, **keywords: Any) -> Argument:
    return Argument(*names, action="append", default=[], **keywords)


def _optional_id(default: str) -> Argument:
    return _text("id", f"{_ID_HELP}; by default, {default}", nargs="?", metavar="ID")


def _timeout(text: str) -> Argument:
    return Argument("--timeout", type=float, metavar="SECONDS", help=text)


_ID_HELP = "the run's name, such as login, or its id, in full or as 0.1.0-01"
_ID = Argument("id", help=_ID_HELP)
_ID_OR_ACTIVE = _optional_id("your active run")
_ID_OR_LAST = _optional_id("your active run, or else the last that you completed")
_ACTION = _text("--action", "what a human must do")
_BASE = _text(
    "--base",
    "where the change starts, in place of the merge base with the trunk",
    metavar="REF",
)
_CHANGE = _text(
    "--change",
    "an earlier completed run of the OBPI, by the hash of its change",
    metavar="HASH",
)
_DRY_RUN = _flag("--dry-run", "show the changes and make none")
_HANDOFF = _flag("--handoff", "write a note for whoever starts it next")
_RANGE = Argument(
    "range", metavar="BASE..HEAD", help="the commits; HEAD alone is its whole history"
)
_BRIEF = [
    _text("title", "what the work is"),
    Argument(
        "--allow",
        nargs="+",
        action="extend",
        required=True,
        metavar="GLOB",
        help="the paths that it may change, from the project root; quote globs",
    ),
    _repeatable("--verify", type=_nonblank, metavar="CMD", help="a check of its own"),
    Argument("--id", help="an id such as OBPI-0.2.0-01, in place of the next number"),
    Argument("--parent", metavar="ADR", help="the id of the ADR that it belongs to"),
]
_LOG = [
    Argument(
        "id",
        nargs="?",
        metavar="ID|PATH|COMMIT",
        help="a run's id or slug; or else a file or folder, or a commit, for its runs",
    ),
    Argument(
        "--limit",
        type=int,
        default=20,
        metavar="N",
        help="how many recent runs (default 20)",
    ),
]
_SIGNING = [
    _flag(
        "--require-signed",
        "demand, for each guarded change, a signature that BASE trusts",
    ),
    Argument(
        "--signers", type=int, metavar="N", help="demand that of N people (default 1)"
    ),
]

_ABOUT_ABORT = (
    "End a run unfinished. Its files stay as they are, and it can be started again."
)
_ABOUT_LOG = (
    "Show who did what, when (in UTC) and why. Without an id, list the recent runs."
)
_CHANGES_SIGNERS = ForHuman(".gzkit/signers says who may sign")
_TRUSTS_AN_ADAPTER = "This lets a program be run, and be sent the project's events"

# The groups and their rows are in the order in which help lists them.
GROUPS = {
    "Every day": [
        Command(
            hints.START,
            "runs.cmd_start",
            is_common=True,
            summary="Start a run, and name the files that it may change",
            description="Start a run, and name the files that it may change: its "
            "scope. That also writes its brief, a Markdown file that describes it.",
            arguments=[*_BRIEF, _BASE],
            effect="writes a brief",
        ),
        Command(
            hints.VERIFY,
            "runs.cmd_verify",
            is_common=True,
            summary="Run the checks, once the work is finished",
            description="Run the formatters and the checks, and name changed files "
            "outside the scope.",
            arguments=[_ID_OR_ACTIVE, _timeout("each command's limit"), _BASE],
            effect="enters a run",
        ),
        Command(
            hints.DONE,
            "done.cmd_done",
            is_common=True,
            summary="Review, attest and commit the work (for a human)",
            description="For a human: verify if need be, review the change, attest it, "
            "and commit. At the question, y attests and commits, r sends it back "
            "with comments, d shows the diff, s what is new since you sent it back, "
            "a takes the other changed files in, and e edits the message. Anything "
            "else stops.",
            arguments=[
                _ID_OR_ACTIVE,
                _repeatable(
                    "-m",
                    "--message",
                    type=_nonblank,
                    help="the commit message; with no run, "
                    "make one of your changed files",
                ),
                _flag("--all", "take the other changed files in too"),
                _BASE,
                _flag(
                    "--afresh",
                    "with --base: attest all that differs, even what is accounted for",
                ),
                _text(
                    "--despite",
                    "attest although checks fail; the reason is committed, "
                    "and the audit lists it",
                    metavar="REASON",
                ),
            ],
            effect="attests",
        ),
        Command(
            hints.REJECT,
            "reject.cmd_reject",
            is_common=True,
            summary="Send the work back with comments (for a human)",
            description="For a human: send the work back to the agent, and reopen its "
            "run. Your words go in the ledger, and are committed with it.",
            arguments=[
                _ID_OR_ACTIVE,
                _repeatable(
                    "-m",
                    "--message",
                    type=_nonblank,
                    metavar="REASON",
                    help="what should change",
                ),
                _repeatable(
                    "--at",
                    type=_nonblank,
                    nargs=2,
                    metavar=("PATH:LINE", "TEXT"),
                    help="a comment on a line, on PATH:FIRST-LAST, or on a whole PATH",
                ),
            ],
            effect="rejects",
        ),
        Command(
            hints.STATE,
            "state.cmd_state",
            is_common=True,
            summary="Show the active runs, in every worktree",
            description="Show the active runs, in every worktree. Check their markers, "
            "or rebuild them.",
            arguments=[
                (
                    _flag("--short", "print one line, for a status line or a prompt"),
                    _flag("--repair", "rebuild the markers from the ledger"),
                    _flag("--check", "exit 1 if a marker differs; write nothing"),
                    _flag("--adopt", "record markers that have no events as runs"),
                )
            ],
        ),
        Command(
            hints.DIFF,
            "done.cmd_diff",
            is_common=True,
            summary="Show a run's change as a patch",
            description="Show a run's change as a patch. For a completed run, show "
            "what was attested.",
            arguments=[
                _ID_OR_LAST,
                _flag("--stat", "show only a diffstat"),
                (
                    _CHANGE,
                    _flag("--since-review", "only what is new since it was sent back"),
                ),
            ],
        ),
        Command(
            hints.LOG,
            "log.cmd_log",
            is_common=True,
            summary="Show who did what, when and why",
            description=_ABOUT_LOG,
            arguments=_LOG,
        ),
        Command(
            "blame",
            "blame.cmd_blame",
            is_common=True,
            summary="Show who approved each line of a file",
            description="Show each line of a file with its commit, the run whose "
            "review showed it, and who attested that. A key below names each run's "
            "agent, model, checks and warnings.",
            arguments=[
                _text("path", "the file", metavar="PATH"),
                _repeatable(
                    "-L",
                    dest="ranges",
                    type=_nonblank,
                    metavar="A,B",
                    help="only these lines, as for git blame; may be repeated",
                ),
            ],
        ),
    ],
    "Changing course": [
        Command(
            hints.ALLOW,
            "runs.cmd_allow",
            is_common=True,
            summary="Widen a run's scope",
            description="Widen a run's scope, in its brief and in the ledger. That "
            "reopens the run.",
            arguments=[
                Argument(
                    "paths",
                    nargs="+",
                    metavar="PATH",
                    help="a path or a quoted glob, from the project root",
                ),
                _text("--id", f"{_ID_HELP}; by default, your active run"),
            ],
            effect="widens a scope",
        ),
        Command(
            hints.REOPEN,
            "runs.cmd_reopen",
            is_common=True,
            summary="Go back to work on a verified or completed run",
            description="Go back to work on a run, with its brief's scope. It must "
            "then be verified again.",
            arguments=[_ID_OR_LAST, _BASE],
            effect="reopens a run",
        ),
        Command(
            hints.PAUSE,
            "runs.cmd_pause",
            is_common=True,
            summary="Set a run aside",
            description="Set a run aside, so that you can start another. Its files "
            "stay as they are.",
            arguments=[
                _ID_OR_ACTIVE,
                _text("--reason", "what stops it", default="paused"),
                _ACTION,
            ],
        ),
        Command(
            hints.RESUME,
            "runs.cmd_resume",
            is_common=True,
            summary="Go on with a paused run, or take up a teammate's",
            description="Go on with a run: clear its blockers, and take it up if it is "
            "a teammate's.",
            arguments=[_optional_id("your paused run")],
            effect="enters a run",
        ),
        Command(
            hints.ABORT,
            "runs.cmd_abort",
            is_common=True,
            summary="End a run unfinished",
            description=_ABOUT_ABORT,
            arguments=[
                _ID_OR_ACTIVE,
                _text("--reason", "why it ends", default="dropped"),
                _HANDOFF,
            ],
        ),
    ],
    "Pull requests": [
        Command(
            hints.FLAGS,
            "flags.cmd_flags",
            is_common=True,
            summary="List skipped tests, weakened checks and the like",
            description="List what a reviewer should look at in a range of commits, or "
            "in your run: skipped or removed tests, weakened checks, hidden text. A "
            "range needs no set-up. The exit code is 0 whatever is found.",
            arguments=[
                Argument(
                    "subject",
                    nargs="?",
                    metavar="BASE..HEAD",
                    help="the commits, or a run's id; by default, your active run",
                )
            ],
        ),
        Command(
            "report",
            "audit.cmd_report",
            is_common=True,
            summary="Describe a range of commits in Markdown, for its reviewer",
            description="Describe a range of commits in Markdown, for the reviewer of "
            "a pull request.",
            arguments=[
                _RANGE,
                *_SIGNING,
                _flag("--output", "add each check's last line of output"),
            ],
        ),
        Command(
            "audit",
            "audit.cmd_audit",
            summary="Apply the commit checks to a range of commits",
            description="Apply the commit checks to a range, so that CI catches what "
            "skipped the hooks.",
            arguments=[
                _RANGE,
                _flag(
                    "--require-complete",
                    "demand a completed run for each guarded change",
                ),
                *_SIGNING,
            ],
        ),
        Command(
            "ci",
            "ci.cmd_ci",
            summary="Audit a pull request, as a job on GitHub or GitLab",
            description="Audit the commits that a job on GitHub or GitLab is for, as "
            "`audit --require-complete` does, and report in the forge's own forms.",
            arguments=[
                _flag(
                    "--approvals",
                    "on GitHub, pass what nobody attested if its request is approved",
                ),
                *_SIGNING,
            ],
        ),
    ],
    "Signatures": [
        Command(
            hints.SIGNERS_ADD,
            "signers.cmd_add",
            summary="Let a person's SSH key sign attestations",
            description="Add a person's public SSH key to .gzkit/signers, so that "
            "their signatures count.",
            arguments=[
                Argument("key", metavar="KEY.pub", help="the public key's file"),
                _text("--email", "whose key it is; by default, your git email"),
            ],
            for_human=_CHANGES_SIGNERS,
        ),
        Command(
            hints.SIGNERS_LIST,
            "signers.cmd_list",
            summary="List the keys that can sign",
            description="List the keys in .gzkit/signers.",
        ),
        Command(
            hints.SIGNERS_REMOVE,
            "signers.cmd_remove",
            summary="Take a key, or a person's keys, away",
            description="Remove keys from .gzkit/signers. Their signatures stop "
            "counting, old ones too.",
            arguments=[
                _text(
                    "who",
                    "all of a person's keys, or one key",
                    metavar="EMAIL|FINGERPRINT|KEY.pub",
                )
            ],
            for_human=_CHANGES_SIGNERS,
        ),
        Command(
            "obpi export",
            "ledger.cmd_export",
            summary="Print a run's signed attestations for other tools",
            description="Print each signed attestation of a run as a DSSE envelope, "
            "one a line.",
            arguments=[_ID],
        ),
    ],
    "Setting up": [
        Command(
            hints.INIT,
            "install.cmd_init",
            is_common=True,
            summary="Set up this repository",
            description="Set up this repository: config, ledger, git's rules and the "
            "hooks. Safe to repeat.",
            arguments=[
                Argument(
                    "folder",
                    nargs="?",
                    help="the project's folder, if not the top of the repository",
                ),
                Argument(
                    "--team",
                    action="yes_or_no",
                    help="keep one ledger file for each unit of work "
                    "(default: if there is a remote)",
                ),
                _flag(
                    "--upgrade",
                    "bring a committed set-up up to date, changing tracked files",
                ),
                _repeatable(
                    "--host",
                    help="also register the hooks with this agent; may be repeated",
                ),
                _flag("--shared", "register the hooks in .claude/settings.json"),
                _flag("--strict", "have Claude Code block a call if the gate fails"),
                Argument(
                    "--resident",
                    action="yes_or_no",
                    help="also run the gate in a server that Claude Code keeps, "
                    "which is the default",
                ),
                Argument(
                    "--ci",
                    choices=["github", "gitlab"],
                    help="also write the job that audits each pull request",
                ),
                Argument(
                    "--repo",
                    metavar="URL[@COMMIT]",
                    help="gzhooks' git URL, for that job to install it from, "
                    "or else pre-commit",
                ),
                _flag("--no-git-hooks", "leave out the commit checks"),
                _DRY_RUN,
            ],
        ),
        Command(
            hints.DOCTOR,
            "install.cmd_doctor",
            is_common=True,
            summary="Check that the hooks, settings and ledger work",
            description="Check that the hooks, settings and ledger work. Only a fault "
            "makes it exit 1.",
        ),
        Command(
            "demo",
            "demo.cmd_demo",
            is_common=True,
            summary="Show it all in a scratch repository",
            description="Show the whole pipeline in a scratch repository, with the "
            "real hook and commands.",
        ),
        Command(
            "completion",
            "completion.cmd_completion",
            summary="Print a completion script for bash, zsh or fish",
            description="Print a script that makes your shell complete commands, flags "
            'and run ids. For bash or zsh, put `eval "$(gzhooks completion '
            'SHELL)"` in its start-up file. For fish, put `gzhooks '
            "completion fish | source` there.",
            arguments=[Argument("shell", choices=["bash", "zsh", "fish"])],
        ),
        Command(
            hints.UNINSTALL,
            "install.cmd_uninstall",
            summary="Remove the hooks; the ledger stays",
            description="Remove our hooks, and only ours. The ledger, the config and "
            "the briefs stay.",
            arguments=[_DRY_RUN],
            effect="removes the hooks",
        ),
    ],
    "One step at a time, for an OBPI (One Brief Per Item: a unit of work)": [
        Command(
            hints.OBPI_NEW,
            "runs.cmd_new",
            summary="Write a brief",
            description="Write a brief. It needs no ADR, and takes the next number.",
            arguments=_BRIEF,
            effect="writes a brief",
        ),
        Command(
            hints.OBPI_PIPELINE,
            "runs.cmd_pipeline",
            summary="Start, resume or advance a run",
            description="Start a run or say where it stands; with --from, take it to a "
            "stage.",
            arguments=[
                _ID,
                Argument(
                    "--from",
                    dest="stage",
                    help="reopen or record a new scope; run the checks; "
                    "show the evidence; complete",
                ),
                _flag("--commit", "with --from=sync: make the commits"),
                _timeout("with --from=verify: each command's limit"),
                _BASE,
            ],
            this_worktree_only=True,
            effect="enters a stage",
        ),
        Command(
            hints.OBPI_ATTEST,
            "done.cmd_attest",
            summary="Attest a verified run, without committing it",
            description="Attest a verified run, without committing it. It refuses "
            "under an agent. The attestation is signed if .gzkit/signers has your "
            "key.",
            arguments=[
                _ID,
                _text("--attestor", "who attests", required=True, metavar="NAME"),
                _text("--text", "what they attest", required=True),
                _flag("--second", "add your attestation to a run that is completed"),
                _CHANGE,
            ],
            this_worktree_only=True,
            effect="attests",
        ),
        Command(
            "obpi block",
            "runs.cmd_pause",
            summary="Record what stops a run",
            description="Record what stops a run. Blockers add up, and keep it from "
            "the next stage.",
            arguments=[_ID, _text("--reason", "what stops it", required=True), _ACTION],
            this_worktree_only=True,
        ),
        Command(
            hints.OBPI_UNBLOCK,
            "runs.cmd_unblock",
            summary="Clear a run's blockers",
            description="Clear all of a run's blockers.",
            arguments=[_ID],
            this_worktree_only=True,
        ),
        Command(
            "obpi abort",
            "runs.cmd_abort",
            summary="End a run unfinished",
            description=_ABOUT_ABORT,
            arguments=[_ID, _text("--reason", "why it ends", required=True), _HANDOFF],
            this_worktree_only=True,
        ),
        Command(
            "obpi log",
            "log.cmd_log",
            summary="Show who did what, when and why",
            description=_ABOUT_LOG,
            arguments=_LOG,
            this_worktree_only=True,
        ),
        Command(
            hints.OBPI_RESOLVE,
            "runs.cmd_resolve",
            summary="Settle a conflict between two branches",
            description="Show the sides of a conflict, and settle it. A completed side "
            "is kept by default.",
            arguments=[
                _ID,
                _text(
                    "--keep",
                    "the side to keep, by the start of its hash",
                    metavar="HASH",
                ),
            ],
            this_worktree_only=True,
        ),
    ],
    "The ledger and its events": [
        Command(
            hints.LEDGER_VALIDATE,
            "ledger.cmd_validate",
            summary="Check every line and hash",
            description="Check every line, hash and chain of the ledger.",
        ),
        Command(
            "ledger schema",
            "ledger.cmd_schema",
            summary="Print the JSON Schema of the events",
            description="Print the JSON Schema of the seven pipeline events.",
        ),
        Command(
            hints.LEDGER_REPAIR,
            "ledger.cmd_repair",
            summary="Mend conflict markers and torn lines; restore dropped events",
            description="Keep both sides of a conflict, set damaged lines aside, "
            "restore dropped events.",
            arguments=[
                (
                    Argument(
                        "--claim",
                        metavar="ID",
                        help="only put this OBPI's stranded events "
                        "in this branch's ledger",
                    ),
                    Argument(
                        "--set-aside",
                        metavar="ID",
                        help="only move this OBPI's stranded events "
                        "to .gzkit/set-aside/",
                    ),
                )
            ],
            for_human=ForHuman(
                "This gives up events that no commit holds", when=["--set-aside"]
            ),
        ),
        Command(
            hints.LEDGER_DRAIN,
            "delivery.cmd_drain",
            summary="Deliver pipeline events to the adapter",
            description="Deliver pipeline events to the registered adapter, in order "
            "for each OBPI.",
            arguments=[
                Argument("--state", metavar="FILE"),
                _flag("--wait", "stay through the back-off"),
                _flag("--trust", "run an untrusted adapter this once, for CI"),
                _repeatable(
                    "--requeue",
                    metavar="EVENT_ID",
                    help="first give a terminal event, or `all`, new attempts; "
                    "repeatable",
                ),
                _repeatable(
                    "--skip",
                    metavar="EVENT_ID",
                    help="first give up on a terminal event, or on `all`; repeatable",
                ),
            ],
            for_human=ForHuman(_TRUSTS_AN_ADAPTER, when=["--trust"]),
        ),
        Command(
            hints.LIFECYCLE,
            "lifecycle.cmd_lifecycle",
            summary="Record and deliver a plan's lifecycle events",
            description="Record a plan's lifecycle events in Pocketto's format, and "
            "deliver them.",
            has_own_parser=True,
            for_human=ForHuman(_TRUSTS_AN_ADAPTER, when=["--trust"]),
        ),
        Command(
            hints.ADAPTER,
            "delivery.cmd_adapter",
            summary="Register, trust and list adapters",
            description="Register the program that receives this project's events, "
            "trust it, or show it.",
            arguments=[
                Argument("action", choices=["add", "trust", "list"]),
                Argument("--event", action="append", metavar="TYPE"),
                Argument("--timeout-ms", type=int, metavar="N"),
                _flag("--replace", "overwrite another registration"),
            ],
            usage="%(prog)s add [OPTIONS] -- COMMAND...\n       %(prog)s trust | list",
            takes_rest=True,
            for_human=ForHuman(_TRUSTS_AN_ADAPTER, when=["add", "trust"]),
        ),
    ],
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
