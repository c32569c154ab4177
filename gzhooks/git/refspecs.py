"""Works out what a `git push` would send, without asking the remote."""

from gzhooks.git.identity import git_settings
from gzhooks.git.run import branch, git_line

# None of these changes which branches are pushed.
_PLAIN_OPTIONS = {
    *("-u", "--set-upstream", "-o", "--push-option", "--atomic", "--signed"),
    *("-q", "--quiet", "-v", "--verbose", "--porcelain", "--progress", "--verify"),
    *("--tags", "--no-tags", "--follow-tags", "--no-follow-tags"),
    *("--force-if-includes", "--recurse-submodules", "--no-recurse-submodules"),
}
_FORCING = {"-f", "--force", "--force-with-lease"}
_DELETING = {"-d", "--delete"}
_NO_COMMIT = "0"
_UNKNOWN_COMMIT = "unknown"


def foresee_push(
    folder: str, options: tuple[str, ...], operands: tuple[str, ...]
) -> tuple[str, list[str]] | None:
    """The remote, and the lines that git would give its pre-push hook.

    None for a push that only git could work out, such as one of all branches.
    """
    settings, current = git_settings(folder), branch(folder)
    remote, *refspecs = operands or [_default_remote(settings, current)]
    if not _PLAIN_OPTIONS.union(_FORCING, _DELETING).issuperset(options):
        return None
    if f"remote.{remote}.push" in settings or f"remote.{remote}.mirror" in settings:
        return None
    if not refspecs and settings.get("push.default") == "matching":
        return None
    if not refspecs and "--tags" not in options:
        refspecs = ["HEAD"]
    if _DELETING.intersection(options):
        refspecs = [f":{name}" for name in refspecs]

    lines = []
    for refspec in refspecs:
        source, _, target = refspec.removeprefix("+").partition(":")
        target = target or _default_target(folder, source, settings)
        tip = _commit(folder, source) if source else _NO_COMMIT
        if tip is None or not target:
            return None
        name = target.removeprefix("refs/").removeprefix("heads/")
        before = _commit(folder, f"refs/remotes/{remote}/{name}")
        if before is None:
            # A branch that was never fetched may still be there, for force to replace.
            is_forced = _FORCING.intersection(options) or refspec.startswith(("+", ":"))
            before = _UNKNOWN_COMMIT if is_forced else _NO_COMMIT
        ref = target if target.startswith("refs/") else f"refs/heads/{name}"
        lines.append(f"{ref} {tip} {ref} {before}\n")
    return remote, lines


def _default_remote(settings: dict[str, str], current: str | None) -> str:
    own = f"branch.{current}"
    keys = (f"{own}.pushremote", "remote.pushdefault", f"{own}.remote")
    return next(filter(None, map(settings.get, keys)), "origin")


def _default_target(folder: str, source: str, settings: dict[str, str]) -> str:
    """The ref that a source goes to when its refspec names none."""
    full_name = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name")
    ref = git_line(folder, *full_name, "--end-of-options", source) or ""
    if settings.get("push.default") in ("upstream", "tracking"):
        return settings.get(f"branch.{ref.removeprefix('refs/heads/')}.merge", ref)
    return ref


def _commit(folder: str, name: str) -> str | None:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return git_line(folder, *verify, f"{name}^{{commit}}")
