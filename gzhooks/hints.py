"""What to do next: a `Hint` is advice that may end with a `NextCommand` to type.

`Program` is the only place that spells one of our own commands. Whoever needs the
command of a hint reads `Hint.command`, and never the hint's text.

These are plain classes because the gate loads this module on every guarded write.
"""

from gzhooks.text import quoted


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

    def command(self, *words: str) -> NextCommand:
        return NextCommand(self.name, *words, folder=self._folder)

    def for_run(self, word: str, obpi_id: str | None, *flags: str) -> NextCommand:
        """An everyday command. Without an id, it acts on the reader's one run."""
        if obpi_id:
            return self.command(word, obpi_id, *flags)
        return self.command(word, *flags)

    @property
    def in_full(self) -> "Program":
        return _ProgramInFull(self.name, self._folder)

    def init(self, *flags: str) -> NextCommand:
        return self.command("init", *flags)

    def uninstall(self) -> NextCommand:
        return self.command("uninstall")

    def doctor(self) -> NextCommand:
        return self.command("doctor")

    def state(self) -> NextCommand:
        return self.command("state")

    def repair_markers(self) -> NextCommand:
        return self.command("state", "--repair")

    def adopt_markers(self) -> NextCommand:
        return self.command("state", "--adopt")

    def validate_ledger(self) -> NextCommand:
        return self.command("ledger", "validate")

    def repair_ledger(self) -> NextCommand:
        return self.command("ledger", "repair")

    def claim_events(self, obpi_id: str) -> NextCommand:
        return self.command("ledger", "repair", "--claim", obpi_id)

    def set_events_aside(self, obpi_id: str) -> NextCommand:
        return self.command("ledger", "repair", "--set-aside", obpi_id)

    def log(self) -> NextCommand:
        return self.command("log")

    def start(
        self, *allow: str, title: str = "What the work is", obpi_id: str | None = None
    ) -> NextCommand:
        """Writes a brief and starts its run."""
        if obpi_id:
            return self.command("start", title, "--id", obpi_id, "--allow", *allow)
        return self.command("start", title, "--allow", *allow)

    def new_brief(self, obpi_id: str) -> NextCommand:
        return self.command("obpi", "new", "TITLE", "--id", obpi_id, "--allow", "GLOB")

    def enter(self, obpi_id: str) -> NextCommand:
        """Starts the run of a brief that exists, or takes an active run up."""
        return self.command("obpi", "pipeline", obpi_id)

    def allow(self, patterns: list[str], obpi_id: str | None = None) -> NextCommand:
        if obpi_id:
            return self.command("allow", "--id", obpi_id, *patterns)
        return self.command("allow", *patterns)

    def reopen(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run("reopen", obpi_id)

    def verify(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run("verify", obpi_id)

    def review(self, obpi_id: str) -> NextCommand:
        """The next step of a run that waits for a human."""
        return self.done(obpi_id)

    def show_evidence(self, obpi_id: str) -> NextCommand:
        return self.command("obpi", "pipeline", obpi_id, "--from=ceremony")

    def sync(self, obpi_id: str) -> NextCommand:
        return self.command("obpi", "pipeline", obpi_id, "--from=sync", "--commit")

    def done(
        self,
        obpi_id: str | None = None,
        base: str | None = None,
        *,
        message: str | None = None,
        take_all: bool = False,
        afresh: bool = False,
    ) -> NextCommand:
        flags = []
        if base:
            flags += ["--base", base]
        if afresh:
            flags.append("--afresh")
        if take_all:
            flags.append("--all")
        if message:
            flags += ["-m", message]
        return self.for_run("done", obpi_id, *flags)

    def diff(self, obpi_id: str, change: str | None = None) -> NextCommand:
        return self.for_run("diff", obpi_id, *_choosing(change))

    def attest_second(self, obpi_id: str, change: str | None = None) -> NextCommand:
        flags = ("--second", *_choosing(change), "--attestor", "NAME", "--text", "TEXT")
        return self.command("obpi", "attest", obpi_id, *flags)

    def add_signer(self) -> NextCommand:
        return self.command("signers", "add", "KEY.pub")

    def list_signers(self) -> NextCommand:
        return self.command("signers", "list")

    def remove_signer(self, who: str) -> NextCommand:
        return self.command("signers", "remove", who)

    def pause(self, obpi_id: str) -> NextCommand:
        return self.for_run("pause", obpi_id)

    def resume(self, obpi_id: str | None = None) -> NextCommand:
        return self.for_run("resume", obpi_id)

    def abort(self, obpi_id: str) -> NextCommand:
        return self.for_run("abort", obpi_id)

    def resolve(self, obpi_id: str, keep: str | None = None) -> NextCommand:
        if keep:
            return self.command("obpi", "resolve", obpi_id, "--keep", keep)
        return self.command("obpi", "resolve", obpi_id)

    def add_adapter(self, *flags: str) -> NextCommand:
        return self.command("adapter", "add", *flags, "--", "COMMAND")

    def trust_adapter(self) -> NextCommand:
        return self.command("adapter", "trust")

    def drain(self, *flags: str) -> NextCommand:
        return self.command("ledger", "drain", *flags)

    def lifecycle(self, action: str, spec_dir: str, *words: str) -> NextCommand:
        return self.command("lifecycle", action, spec_dir, *words)


def _choosing(change: str | None) -> tuple[str, ...]:
    """The flag that picks one of an OBPI's completed runs."""
    return ("--change", change[:12]) if change else ()


class _ProgramInFull(Program):
    """The spelling for markers and JSON, in which each command names its stage."""

    def reopen(self, obpi_id: str | None = None) -> NextCommand:
        return self.command("obpi", "pipeline", obpi_id or "ID", "--from=implement")

    def verify(self, obpi_id: str | None = None) -> NextCommand:
        return self.command("obpi", "pipeline", obpi_id or "ID", "--from=verify")

    def review(self, obpi_id: str) -> NextCommand:
        return self.show_evidence(obpi_id)

    def resume(self, obpi_id: str | None = None) -> NextCommand:
        return self.command("obpi", "unblock", obpi_id or "ID")


def gzkit_command(*words: str) -> NextCommand:
    """One of gzkit's commands, as its own messages spell them."""
    return NextCommand("uv", "run", "gz", *words)


def upgrade_hint(program: Program) -> Hint:
    """No command is named for the upgrade itself, which depends on the installer."""
    advice = "Upgrade gzhooks, and its `rev` if pre-commit installs it. Then run:"
    return Hint(advice, program.state())
