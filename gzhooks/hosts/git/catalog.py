"""Our five hooks. `.pre-commit-hooks.yaml` says the same to pre-commit, and a test keeps the two equal."""

from typing import NamedTuple


class GitHook(NamedTuple):
    id: str
    name: str
    script: str
    stages: tuple[str, ...]
    # pre-commit hides what a passing hook prints, unless the hook is verbose.
    verbose: bool = False

    def definition(self, language: str) -> dict[str, object]:
        """The hook as pre-commit's YAML spells it. It lists no deleted files, so we ask git instead."""
        return {
            "id": self.id,
            "name": self.name,
            "entry": self.script,
            "language": language,
            "stages": list(self.stages),
            "always_run": True,
            "pass_filenames": self.stages == ("prepare-commit-msg",),
            **({"verbose": True} if self.verbose else {}),
        }


HOOKS = (
    GitHook(
        "pipeline-gate",
        "guarded changes belong to a run",
        "commit-gate.py",
        ("pre-commit",),
        True,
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
        True,
    ),
    GitHook(
        "pipeline-audit",
        "audit the pushed commits",
        "pipeline-audit.py",
        ("pre-push",),
        True,
    ),
)
STAGES = tuple(dict.fromkeys(stage for hook in HOOKS for stage in hook.stages))
