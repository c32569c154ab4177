"""Our five git hooks. A test keeps `.pre-commit-hooks.yaml` equal to this list."""

from typing import NamedTuple


class GitHook(NamedTuple):
    id: str
    name: str
    script: str
    stages: tuple[str, ...]
    # pre-commit hides what a passing hook prints, unless the hook is verbose.
    verbose: bool = False

    def definition(self, language: str) -> dict[str, object]:
        """The hook as pre-commit's YAML spells it."""
        fields: dict[str, object] = {
            "id": self.id,
            "name": self.name,
            "entry": self.script,
            "language": language,
            "stages": list(self.stages),
            # pre-commit lists no deleted files, so the hooks ask git what changed.
            "always_run": True,
            "pass_filenames": self.stages == ("prepare-commit-msg",),
        }
        if self.verbose:
            fields["verbose"] = True
        return fields


HOOKS = (
    GitHook(
        "pipeline-gate",
        "guarded changes belong to a run",
        "commit-gate.py",
        ("pre-commit",),
        verbose=True,
    ),
    GitHook(
        "ledger-guard",
        "the ledger only grows",
        "ledger-guard.py",
        ("pre-commit", "pre-merge-commit"),
    ),
    GitHook(
        "pipeline-trailer",
        "add the OBPI trailer",
        "pipeline-trailer.py",
        ("prepare-commit-msg",),
    ),
    GitHook(
        "state-repair",
        "create missing markers",
        "state-repair.py",
        ("post-checkout", "post-merge", "post-rewrite"),
        verbose=True,
    ),
    GitHook(
        "pipeline-audit",
        "audit the pushed commits",
        "pipeline-audit.py",
        ("pre-push",),
        verbose=True,
    ),
)
STAGES = tuple(dict.fromkeys(stage for hook in HOOKS for stage in hook.stages))
