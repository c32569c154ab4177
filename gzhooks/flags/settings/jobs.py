"""Lists the checks that a file runs: a CI system's jobs, hooks, scripts or `verify`."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, product

from msgspec import Struct
from msgspec.structs import replace

from gzhooks.flags.settings.commands import (
    ANY,
    UNKNOWN,
    CheckCommand,
    commands_in,
    does_nothing,
    is_chore,
    purpose_of,
    split,
)
from gzhooks.flags.settings.documents import (
    Setting,
    Settings,
    leaves,
    string,
    strings,
    table,
    tables,
)
from gzhooks.flags.settings.terms import (
    CONDITION,
    DISABLED,
    EXCLUSION,
    MAY_FAIL,
    MINIMUM,
    PATHS,
    PATHS_IGNORED,
    TRIGGER,
    Measure,
    Term,
)

_MOST_VARIANTS = 1024
_GITHUB_EVENTS = ("pull_request", "push", "merge_group", "schedule")
_TRUNK = re.compile(r"main|master|trunk|dev(elop(ment)?)?|next|\*+")
# Conditions that hold for every ordinary change.
_USUALLY_TRUE = re.compile(
    r"true|always\(\)|success\(\)( \|\| failure\(\))?|! ?cancelled\(\)"
    r"|github\.repository(_owner)? == '[^']*'|.*(skip.ci|ci.skip|cache-hit).*"
)
_THRESHOLD_NAME = re.compile(r"(?i)(?!.*(version|warn|max)).*cov(erage)?(\b|_).*")
_COMMAND_KEYS = re.compile(
    r"(^|\.)(\w*script|run|commands?|bash|pwsh|powershell|ps|sh|cmd)$"
)
# The top-level lists that make a matrix in AppVeyor and Travis.
_DIMENSIONS = "image os arch platform python node_js go rvm jdk rust php"


class CheckJob(Struct, frozen=True):
    """Something that runs checks, and the terms that it sets for all of them."""

    # As a sentence names it, such as `the job lint`.
    subject: str
    key: str
    terms: tuple[Term, ...] = ()
    # The values of each run of its matrix. None if the file does not tell.
    variants: tuple[tuple[str, ...], ...] | None = None


class JobCheck(Struct, frozen=True):
    """One check of a job, with all the terms under which it runs."""

    job: CheckJob
    command: CheckCommand
    terms: tuple[Term, ...]


def checks_in(document: Settings, path: str, owner: str | None) -> list[JobCheck]:
    """The checks that the file runs, and other commands that may hold one."""
    name = posixpath.basename(path)
    read = _READERS.get(owner or name)
    return list(read(document, name)) if read else []


def _github(workflow: Settings, name: str) -> Iterator[JobCheck]:
    if "runs" in workflow:
        action = CheckJob("this action", "runs")
        for step in tables(table(workflow, "runs").get("steps")):
            yield from _github_step(action, step)
        return

    titles = [name.rpartition(".")[0], string(workflow.get("name"))]
    if _is_only_a_chore(titles):
        return
    shared = [*_github_triggers(workflow.get("on")), *_thresholds(workflow, "env")]
    for key, value in table(workflow, "jobs").items():
        body = table(value)
        names = [key, string(body.get("name"))]
        if _is_only_a_chore(names):
            continue
        subject = f"the job {key}"
        terms = (*shared, *_github_terms(body, subject))
        job = CheckJob(subject, key, terms, _github_variants(body))
        steps = tables(body.get("steps")) or [{"uses": string(body.get("uses"))}]
        checks = [check for step in steps for check in _github_step(job, step)]
        yield from _or_the_job_itself(job, checks, [*names, *titles])


def _github_triggers(on: "Setting | None") -> Iterator[Term]:
    subject = "this workflow"
    events = on if isinstance(on, dict) else dict.fromkeys(strings(on), "")
    if "workflow_call" in events and not events.keys() & _GITHUB_EVENTS:
        yield Term(TRIGGER, subject, "on", "$caller")
    for event, value in events.items():
        event = event.removesuffix("_target")
        filters = table(value)
        branches = strings(filters.get("branches"))
        is_for_tags = "tags" in filters and not branches
        if event not in _GITHUB_EVENTS or is_for_tags:
            continue
        yield Term(TRIGGER, subject, event, event)
        if not branches or any(map(_TRUNK.fullmatch, branches)):
            yield Term(TRIGGER, subject, "branches", f"{event} for the main branch")
        # Where both are given, pull requests are what keeps a change out.
        if event == "pull_request" or "pull_request" not in events:
            yield from _terms(PATHS, subject, filters, "paths")
            yield from _terms(PATHS_IGNORED, subject, filters, "paths-ignore")


def _github_step(job: CheckJob, step: Settings) -> Iterator[JobCheck]:
    options = table(step, "with")
    script = string(step.get("run") or options.get("run") or options.get("command"))
    commands = list(commands_in(script))
    if action := string(step.get("uses")).partition("@")[0]:
        arguments = tuple(split(string(options.get("args"))))
        purpose = purpose_of(action.removeprefix("./.github/"))
        if purpose or action.startswith("./") or "/workflows/" in action:
            commands.append(CheckCommand(action, purpose, arguments))
    for command in _or_by_name(commands, string(step.get("name")), script):
        subject = _subject(command, job)
        terms = [*_github_terms(step, subject), *_thresholds_in(script, subject)]
        yield _check(job, command, terms)


def _github_terms(body: Settings, subject: str) -> Iterator[Term]:
    """Yield the terms that a job and a step set alike."""
    yield from _switch(MAY_FAIL, subject, body, "continue-on-error")
    yield from _thresholds(body, "env", subject)
    condition = " ".join(re.sub(r"\$\{\{|\}\}", "", string(body.get("if"))).split())
    # Only a plain chain of `&&` can be taken apart.
    is_chain = "||" not in condition and "!(" not in condition
    for part in condition.split(" && ") if is_chain else [condition]:
        if part.lower() in ("false", "0"):
            yield Term(DISABLED, subject, "if:", "if: false")
        elif part and not _USUALLY_TRUE.fullmatch(part):
            yield Term(CONDITION, subject, "if:", part)


def _github_variants(job: Settings) -> tuple[tuple[str, ...], ...] | None:
    matrix = table(job, "strategy").get("matrix", {})
    if not isinstance(matrix, dict) or "uses" in job:
        return None
    if any(isinstance(value, str) for value in matrix.values()):
        return None
    hosts = [host for host in strings(job.get("runs-on")) if "$" not in host]
    return tuple((*row, *hosts) for row in _matrix_rows(matrix))


def _matrix_rows(matrix: Settings) -> list[tuple[str, ...]]:
    """The values of each run. Shards are left out, since they share the same tests."""
    dimensions = {
        key: values if isinstance(values, list) else [values]
        for key, values in matrix.items()
        if key not in ("include", "exclude")
    }
    combinations = islice(product(*dimensions.values()), _MOST_VARIANTS)
    rows = [dict(zip(dimensions, each, strict=True)) for each in combinations if each]
    for unwanted in tables(matrix.get("exclude")):
        rows = [row for row in rows if row | unwanted != row]
    plain = list(rows)
    for extra in tables(matrix.get("include")):
        # An entry that fits a combination only adds values to it.
        given = {key: value for key, value in extra.items() if key in dimensions}
        if not any(row | given == row for row in plain):
            rows.append(extra)
    kept = [
        {key: row[key] for key in row if not re.search("shard|partition|chunk", key)}
        for row in rows
    ]
    return list(dict.fromkeys(tuple(strings(row)) for row in kept)) or [()]


def _gitlab(pipeline: Settings, _name: str) -> Iterator[JobCheck]:
    @cache
    def extended(key: str) -> Settings:
        body: Settings = {}
        for parent in strings(table(pipeline, key).get("extends")):
            body |= extended(parent)
        return body | table(pipeline, key)

    def script_of(value: "Setting | None") -> list[str]:
        lines = []
        for item in value if isinstance(value, list) else [value]:
            match strings(table(item).get("!reference")):
                case [key, part]:
                    lines += strings(extended(key).get(part))
                case _:
                    lines += strings(item)
        return lines

    shared = list(_thresholds(pipeline, "variables"))
    for key in pipeline:
        body = extended(key)
        names = [key, string(body.get("stage"))]
        is_job = body.keys() & {"script", "extends", "trigger"} and key[:1] != "."
        if not is_job or _is_only_a_chore(names):
            continue
        subject = f"the job {key}"
        script = "\n".join(script_of(body.get("script")))
        terms = [
            *shared,
            *_gitlab_terms(body, subject),
            *_thresholds_in(script, subject),
        ]
        matrices = tables(table(body, "parallel").get("matrix")) or [{}]
        rows = tuple(row for matrix in matrices for row in _matrix_rows(matrix))
        job = CheckJob(subject, key, tuple(terms), rows)
        checks = [_check(job, command) for command in commands_in(script)]
        if not script or not does_nothing(script):
            yield from _or_the_job_itself(job, checks, names)


def _gitlab_terms(job: Settings, subject: str) -> Iterator[Term]:
    yield from _thresholds(job, "variables", subject)
    rules = tables(job.get("rules"))
    for body in (job, *rules):
        yield from _switch(MAY_FAIL, subject, body, "allow_failure")
        yield from _terms(PATHS, subject, body, "changes")
    yield from _terms(PATHS, subject, table(job, "only"), "changes")

    stops = [body for body in (job, *rules) if body.get("when") in ("manual", "never")]
    for body in stops:
        if condition := string(body.get("if")):
            yield Term(CONDITION, subject, "if:", f"not {condition}")
        elif body is job or stops[1:] == rules or stops == rules:
            yield Term(DISABLED, subject, "when:", f"when: {body['when']}")
    starts = [string(rule.get("if")) for rule in rules if rule not in stops]
    if starts and all(starts):
        yield Term(CONDITION, subject, "if:", " or ".join(starts))
    for key, words in (("only", "it is for"), ("except", "it is not for")):
        if refs := strings(
            table(job, key).get("refs") if table(job, key) else job.get(key)
        ):
            yield Term(CONDITION, subject, f"{key}:", f"{words} {', '.join(refs)}")


def _other_ci(pipeline: Settings, _name: str) -> Iterator[JobCheck]:
    """Yield the checks of any CI system's YAML, with the whole file as one job."""
    subject = "this pipeline"
    terms = []
    commands: list[CheckCommand] = []
    for key, values in leaves(pipeline):
        if _COMMAND_KEYS.search(key):
            commands += commands_in("\n".join(values))
        found = re.search("allow_failures?|continueOnError|soft_fail", key)
        for value in values if found else []:
            if found and value != "false":
                terms.append(Term(MAY_FAIL, subject, found[0], f"{found[0]}: {value}"))

    matrix = {key: pipeline[key] for key in _DIMENSIONS.split() if key in pipeline}
    listed_rows = table(pipeline, "matrix") or table(pipeline, "jobs")
    matrix["exclude"] = listed_rows.get("exclude", [])
    extras = tables(listed_rows.get("include"))
    extras += tables(table(pipeline, "environment").get("matrix"))
    rows = [*_matrix_rows(matrix), *(tuple(strings(extra)) for extra in extras)]
    job = CheckJob(subject, "", tuple(terms), tuple(rows))
    checks = [_check(job, command) for command in commands]
    if pipeline:
        yield from _or_the_job_itself(job, checks, ["ci"])


def _pre_commit(config: Settings, _name: str) -> Iterator[JobCheck]:
    shared = list(_hook_files(config, "pre-commit"))
    for repo in tables(config.get("repos")):
        for hook in tables(repo.get("hooks")):
            key = string(hook.get("id"))
            subject = f"the hook {key}"
            terms = [*shared, *_hook_files(hook, subject)]
            if strings(hook.get("stages", config.get("default_stages"))) == ["manual"]:
                terms.append(Term(DISABLED, subject, "manual", "stages: [manual]"))
            entry = string(hook.get("entry"))
            if entry and does_nothing(entry):
                continue
            known = [each for each in commands_in(entry or key) if each.purpose]
            command = known[0] if known else CheckCommand(key, "lint")
            arguments = (*command.arguments, *strings(hook.get("args")))
            command = replace(command, arguments=arguments)
            job = CheckJob(subject, key, tuple(terms))
            yield JobCheck(job, command, (*terms, *command.terms(subject)))


def _hook_files(body: Settings, subject: str) -> Iterator[Term]:
    """Yield the alternatives of `files` and `exclude`, each as a path pattern."""
    for measure, key in ((PATHS, "files"), (EXCLUSION, "exclude")):
        expression = re.sub(r"\(\?x\)|\(\?:|#.*|[\s()^$\\]", "", string(body.get(key)))
        for choice in filter(None, expression.split("|")):
            yield Term(measure, subject, key, choice.replace(".*", "*"))


def _package_scripts(package: Settings, _name: str) -> Iterator[JobCheck]:
    for key, value in table(package, "scripts").items():
        script = string(value)
        job = CheckJob(f"the script {key}", key)
        is_check = purpose_of(key) and not re.search(r"--(write|fix|watch)\b", script)
        for command in _or_by_name(list(commands_in(script)), key, script):
            yield _check(
                job, command if is_check else replace(command, purpose=UNKNOWN)
            )


def _tox(config: Settings, _name: str) -> Iterator[JobCheck]:
    for key, value in config.items():
        body = table(value)
        if key.startswith("testenv") and not is_chore(key):
            subject = f"tox's {key}"
            terms = _switch(MAY_FAIL, subject, body, "ignore_outcome")
            job = CheckJob(subject, key, tuple(terms))
            script = re.sub(r"\{posargs[^{}]*\}", "", string(body.get("commands")))
            # A leading `-` is how tox ignores a command's failure.
            script = re.sub(r"(?m)^- ?(\w.*[^\\\n])$", r"\1 || true", script)
            script = re.sub(r"\{env_?python\}", "python", script)
            yield from (_check(job, command) for command in commands_in(script))


def _verify(config: Settings, _name: str) -> Iterator[JobCheck]:
    entries = config.get("verify")
    for entry in entries if isinstance(entries, list) else []:
        script = string(entry) or string(table(entry).get("run"))
        job = CheckJob("verify", "verify")
        commands = [each for each in commands_in(script) if each.purpose]
        if not commands and not does_nothing(script):
            # Whatever is listed here is a check, and nothing else can stand in for it.
            program, *arguments = split(script)
            commands = [CheckCommand(program, script, tuple(arguments))]
        for command in commands:
            paths = _terms(PATHS, _subject(command, job), table(entry), "paths")
            yield _check(job, command, list(paths))


def _check(
    job: CheckJob, command: CheckCommand, terms: list[Term] | None = None
) -> JobCheck:
    own = command.terms(_subject(command, job))
    return JobCheck(job, command, (*job.terms, *(terms or []), *own))


def _subject(command: CheckCommand, job: CheckJob) -> str:
    return f"{command.tool} in {job.subject}"


def _or_by_name(
    commands: list[CheckCommand], name: str, script: str
) -> list[CheckCommand]:
    """The commands, or one that stands for a step that only its name shows to check."""
    purpose = purpose_of(name)
    if any(command.purpose for command in commands) or does_nothing(script):
        return commands
    if purpose in (UNKNOWN, ANY):
        return commands
    masked = re.search(r"\|\| true\s*$", script) and "\n" not in script.strip()
    return [CheckCommand(f'"{name}"', purpose, mask="|| true" if masked else "")]


def _or_the_job_itself(
    job: CheckJob, checks: list[JobCheck], names: list[str]
) -> list[JobCheck]:
    """The checks, with one for the whole job if only its names show that it checks."""
    if any(check.command.purpose for check in checks):
        return checks
    is_build = any(re.search(r"(?i)\bbuild", name) for name in names[:2])
    if is_build or any(map(purpose_of, names[:2])):
        return [*checks, _check(job, CheckCommand("", ANY))]
    return checks


def _is_only_a_chore(names: list[str]) -> bool:
    words = re.split(r"[\W_]+", " ".join(names))
    checks = [word for word in words if purpose_of(word) in ("test", "lint", "types")]
    return (
        any(map(is_chore, names)) and not checks and "ci" not in map(str.lower, words)
    )


def _terms(measure: Measure, subject: str, body: Settings, key: str) -> Iterator[Term]:
    for value in strings(body.get(key)):
        if measure == PATHS and value.startswith("!"):
            yield Term(PATHS_IGNORED, subject, key, value[1:])
        else:
            yield Term(measure, subject, key, value)


def _switch(measure: Measure, subject: str, body: Settings, key: str) -> Iterator[Term]:
    value = ", ".join(strings(body.get(key)))
    if value.lower() not in ("", "false", "no"):
        yield Term(measure, subject, key, f"{key}: {value}")


def _thresholds(body: Settings, key: str, subject: str = "CI") -> Iterator[Term]:
    """Yield the variables that are named like a least coverage."""
    for name, value in table(body, key).items():
        is_percentage = re.fullmatch(r"[1-9]\d(\.\d+)?|100", string(value))
        if _THRESHOLD_NAME.fullmatch(name) and (is_percentage or value == "0"):
            yield Term(MINIMUM, subject, name, string(value))


def _thresholds_in(script: str, subject: str) -> Iterator[Term]:
    """Yield the least coverage that a script assigns, or compares with."""
    found = re.findall(r"""\b(\w+)["}]*(?:=| < | -lt )["']?([\d.]+)""", script)
    return _thresholds({"found": dict(found)}, "found", subject)


_READERS: dict[str, Callable[[Settings, str], Iterator[JobCheck]]] = {
    "github": _github,
    "gitlab": _gitlab,
    "other-ci": _other_ci,
    "pre-commit": _pre_commit,
    "package.json": _package_scripts,
    "tox.ini": _tox,
    "gzhooks": _verify,
}
