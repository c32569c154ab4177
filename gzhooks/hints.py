"""What to do next: a `Hint` is advice that may end with a `NextCommand` to type.

`Program` is the only place that spells one of our own commands. Whoever needs the
command of a hint reads `Hint.command`, and never the hint's text.

These are plain classes because the gate loads this module on every guarded write.
"""

from gzhooks.text import quoted

# The names of the commands that hints give. Their rows in `cli_grammar.py` take them
# from here, because loading that table would add 1.4% to each refused write.
START = "start"
VERIFY = "verify"
DONE = "done"
REJECT = "reject"
STATE = "state"
DIFF = "diff"
FLAGS = "flags"
LOG = "log"
ALLOW = "allow"
REOPEN = "reopen"
PAUSE = "pause"
RESUME = "resume"
ABORT = "abort"
SIGNERS_ADD = "signers add"
SIGNERS_LIST = "signers list"
SIGNERS_REMOVE = "signers remove"
INIT = "init"
DOCTOR = "doctor"
UNINSTALL = "uninstall"
OBPI_NEW = "obpi new"
OBPI_PIPELINE = "obpi pipeline"
OBPI_ATTEST = "obpi attest"
OBPI_UNBLOCK = "obpi unblock"
OBPI_RESOLVE = "obpi resolve"
LEDGER_VALIDATE = "ledger validate"
LEDGER_REPAIR = "ledger repair"
LEDGER_DRAIN = "ledger drain"
LIFECYCLE = "lifecycle"
ADAPTER = "adapter"


class NextCommand:
    """A command line for a person or a model to type. `str` quotes its words."""

    def __init__(self, *words: str, folder: str = "") -> None:
        self.words = words
        # Where it must run, if that is not where the reader is.
        self.folder = folder

    def __str__(self) -> str:
        line = " ".join(quoted(word) for word in self.words)
        if self.folder:
            return f"cd {quoted('./' + self.folder)} && {line}"
        return line


# The commit check would refuse a settled conflict, which `gz done` reviews afterwards.
CONCLUDE_MERGE = NextCommand("SKIP=pipeline-gate", "git", "commit", "--no-edit")


class Hint:
    """Advice, and the command that acts on it if there is one."""

    def __init__(self, advice: str, command: NextCommand | None = None) -> None:
        self.advice = advice
        self.command = command

    def __str__(self) -> str:
        if self.command is None:
            return self.advice
        return f"{self.advice}\n  {self.command}"

    def on_one_line(self) -> str:
        advice = self.advice.replace("\n", " ")
        if self.command is None:
            return advice
        return f"{advice} {self.command}"


class Program:
    """Our program under the name that it has in one project, and its commands.

    A word in capitals, such as `TITLE`, is for the reader to fill in.
    """

    def __init__(self, name: str, folder: str = "") -> None:
        self.name = name
        self._folder = folder

    def __str__(self) -> str:
        return self.name

    def command(self, name: str, *arguments: str) -> NextCommand:
        return NextCommand(self.name, *name.split(), *arguments, folder=self._folder)

    def for_run(self, name: str, obpi_id: str | None, *flags: str) -> NextCommand:
        """Return an everyday command. With no id, it acts on the reader's one run."""
        if obpi_id:
            return self.command(name, obpi_id, *flags)
        return self.command(name, *flags)

    @property
    def in_full(self) -> "Program":
        """The same program, with the `obpi` spellings that markers and JSON hold."""
        return _ProgramInFull(self.name, self._folder)

    def init(self, *flags: str) -> NextCommand:
        return self.command(INIT, *flags)

    def uninstall(self) -> NextCommand:
        return self.command(UNINSTALL)

    def doctor(self) -> NextCommand:
        return self.command(DOCTOR)

    def state(self) -> NextCommand:
        return self.command(STATE)

    def repair_markers(self) -> NextCommand:
        return self.command(STATE, "--repair")

    def adopt_markers(self) -> NextCommand:
        return self.command(STATE, "--adopt")

    def validate_ledger(self) -> NextCommand:
        return self.command(LEDGER_VALIDATE)

    def repair_ledger(self) -> NextCommand:
        return self.command(LEDGER_REPAIR)

    def claim_events(self, obpi_id: str) -> NextCommand:
        return self.command(LEDGER_REPAIR, "--claim", obpi_id)

    def set_events_aside(self, obpi_id: str) -> NextCommand:
        return self.command(LEDGER_REPAIR, "--set-aside", obpi_id)

    def log(self, subject: str | None = None) -> NextCommand:
        return self.for_run(LOG, subject)

    def start(
        self, *allow: str, title: str = "What the work is", obpi_id: str | None = None
    ) -> NextCommand:
        """Return the command that writes a brief and starts its run."""
        return self.command(START, title, *_option("--id", obpi_id), "--allow", *allow)

    def new_brief(self, obpi_id: str) -> NextCommand:
        return self.command(OBPI_NEW, "TITLE", "--id", obpi_id, "--allow", "GLOB")

    def enter(self, obpi_id: str) -> NextCommand:
        """Return the command that starts an existing brief, or takes up its run."""
        return self.command(OBPI_PIPELINE, obpi_id)

    def allow(self, patterns: list[str], obpi_id: str | None = None) -> NextCommand:
        return self.command(ALLOW, *_option("--id", obpi_id), *patterns)

    def reopen(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run(REOPEN, obpi_id)

    def verify(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run(VERIFY, obpi_id)

    def review(self, obpi_id: str) -> NextCommand:
        """Return the next command of a run that waits for a human."""
        return self.done(obpi_id)

    def show_evidence(self, obpi_id: str) -> NextCommand:
        return self.command(OBPI_PIPELINE, obpi_id, "--from=ceremony")

    def sync(self, obpi_id: str) -> NextCommand:
        return self.command(OBPI_PIPELINE, obpi_id, "--from=sync", "--commit")

    def done(
        self,
        obpi_id: str | None = None,
        base: str | None = None,
        *,
        message: str | None = None,
        take_all: bool = False,
        afresh: bool = False,
        despite: str | None = None,
    ) -> NextCommand:
        flags = [*_option("--base", base), *_option("--despite", despite)]
        if afresh:
            flags.append("--afresh")
        if take_all:
            flags.append("--all")
        return self.for_run(DONE, obpi_id, *flags, *_option("-m", message))

    def reject(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run(REJECT, obpi_id, "-m", "REASON")

    def diff(self, obpi_id: str, change: str | None = None) -> NextCommand:
        return self.for_run(DIFF, obpi_id, *_change_option(change))

    def flags(self, span: str) -> NextCommand:
        return self.command(FLAGS, span)

    def attest_second(self, obpi_id: str, change: str | None = None) -> NextCommand:
        flags = [*_change_option(change), "--attestor", "NAME", "--text", "TEXT"]
        return self.command(OBPI_ATTEST, obpi_id, "--second", *flags)

    def add_signer(self) -> NextCommand:
        return self.command(SIGNERS_ADD, "KEY.pub")

    def list_signers(self) -> NextCommand:
        return self.command(SIGNERS_LIST)

    def remove_signer(self, who: str) -> NextCommand:
        return self.command(SIGNERS_REMOVE, who)

    def pause(self, obpi_id: str) -> NextCommand:
        return self.for_run(PAUSE, obpi_id)

    def resume(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run(RESUME, obpi_id)

    def abort(self, obpi_id: str) -> NextCommand:
        return self.for_run(ABORT, obpi_id)

    def resolve(self, obpi_id: str, keep: str | None = None) -> NextCommand:
        return self.command(OBPI_RESOLVE, obpi_id, *_option("--keep", keep))

    def add_adapter(self, *flags: str) -> NextCommand:
        return self.command(ADAPTER, "add", *flags, "--", "COMMAND")

    def trust_adapter(self) -> NextCommand:
        return self.command(ADAPTER, "trust")

    def drain(self, *flags: str) -> NextCommand:
        return self.command(LEDGER_DRAIN, *flags)

    def lifecycle(self, action: str, spec_dir: str, *words: str) -> NextCommand:
        return self.command(LIFECYCLE, action, spec_dir, *words)


def _option(flag: str, value: str | None) -> list[str]:
    """Return the option and its value, or nothing if it has none."""
    return [flag, value] if value else []


def _change_option(change: str | None) -> list[str]:
    """Return the option that picks one of an OBPI's completed runs."""
    return _option("--change", change and change[:12])


class _ProgramInFull(Program):
    """A `Program` whose commands each name their stage."""

    def reopen(self, obpi_id: str | None = None) -> NextCommand:
        return self.command(OBPI_PIPELINE, obpi_id or "ID", "--from=implement")

    def verify(self, obpi_id: str | None = None) -> NextCommand:
        return self.command(OBPI_PIPELINE, obpi_id or "ID", "--from=verify")

    def review(self, obpi_id: str) -> NextCommand:
        return self.show_evidence(obpi_id)

    def resume(self, obpi_id: str | None = None) -> NextCommand:
        return self.command(OBPI_UNBLOCK, obpi_id or "ID")


def gzkit_command(*words: str) -> NextCommand:
    """Return one of gzkit's commands, spelled as its own messages spell it."""
    return NextCommand("uv", "run", "gz", *words)


def upgrade_hint(program: Program) -> Hint:
    """Advise an upgrade. It names no command for that, as installers differ."""
    advice = "Upgrade gzhooks, and its `rev` if pre-commit installs it. Then run:"
    return Hint(advice, program.state())
