"""Lists the checks that a file runs: a CI system's jobs, hooks, scripts or `verify`."""

import posixpath
import re
import shlex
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
    first_command,
    is_chore,
    purpose_of,
    split,
)
from gzhooks.flags.settings.documents import (
    COMPUTED,
    Setting,
    Settings,
    leaves,
    string,
    strings,
    table,
    tables,
)
from gzhooks.flags.settings.terms import (
    BRANCHES,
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

_MOST_CHECKS = 1000
_MOST_VARIANTS = 1024
_GITHUB_EVENTS = ("pull_request", "push", "merge_group", "schedule")
_TRUNK = re.compile(r"main|master|trunk|dev(elop(ment)?)?|next|\*+")
# Conditions that hold for every ordinary change.
_USUALLY_TRUE = re.compile(
    r"true|always\(\)|success\(\)( \|\| failure\(\))?|! ?cancelled\(\)"
    r"|.*github\.repository(_owner)? == '[^']*'|.*(skip.ci|ci.skip|cache-hit).*"
)
_THRESHOLD_NAME = re.compile(r"(?i)(?!.*(version|warn|max)).{0,40}cov(erage)?(_.*)?")
# A single digit is more often a switch.
_PERCENTAGE = re.compile(r"[1-9]\d(\.\d+)?|100|0")
_OPTION_VARIABLES = {"PYTEST_ADDOPTS": "pytest", "RUSTFLAGS": "cargo"}
_COMMAND_INPUTS = ("run", "command", "args", "arguments")
_COMMAND_KEYS = re.compile(
    r"(^|\.)(\w*script|run|commands?|bash|pwsh|powershell|ps|sh|cmd)$"
)
# The top-level lists that make a matrix in AppVeyor and Travis.
_DIMENSIONS = "image os arch platform python node_js go rvm jdk rust php"
_TOX_SYNTAX = (
    (r"\\\n", " "),
    (r"\{env_?python\}", "python"),
    (r"\{posargs\}|\bposargs\b(?!:)", ""),
    (r"\{(\w+)\}", r"$\1"),
    (r"\{posargs:([^{}]*)\}", r"\1"),
    (r"(?m)^[\w!,-]+: ", ""),  # For which environments the command is.
    (r"(?m)^- ?(\w.*)", r"\1 || true"),
)
# Only its callers know when a reusable workflow or an action runs.
_WHEN_CALLED = Term(TRIGGER, "", "", COMPUTED)


class CheckJob(Struct, frozen=True):
    """Something that runs checks, and the terms that it sets for all of them."""

    # As a sentence names it, such as `the job lint`.
    subject: str
    key: str
    terms: tuple[Term, ...] = ()
    # The values of each run of its matrix. None if the file does not tell.
    variants: tuple[tuple[str, ...], ...] | None = None
    # False for a release, a bot, or a workflow that only runs when someone starts it.
    is_for_checks: bool = True


class JobCheck(Struct, frozen=True):
    """One check of a job, with all the terms under which it runs."""

    job: CheckJob
    command: CheckCommand
    terms: tuple[Term, ...]


def checks_in(document: Settings, path: str, owner: str | None) -> list[JobCheck]:
    """The checks that the file runs, and other commands that may hold one.

    Raises ValueError with a reason for the reader.
    """
    name = posixpath.basename(path)
    read = _READERS.get(owner or name)
    try:
        checks = list(islice(read(document, name), _MOST_CHECKS)) if read else []
    except RecursionError:
        raise ValueError("its jobs extend each other in a circle") from None
    if len(checks) == _MOST_CHECKS:
        raise ValueError("it has too many commands to compare")
    return checks


def _github(workflow: Settings, name: str) -> Iterator[JobCheck]:
    if "runs" in workflow:
        action = CheckJob("this action", "runs", (_WHEN_CALLED,))
        for step in tables(table(workflow, "runs").get("steps")):
            yield from _github_step(action, step)
        return

    titles = [name.rpartition(".")[0], string(workflow.get("name"))]
    triggers = list(_github_triggers(workflow.get("on")))
    is_for_checks = bool(triggers) and not _is_only_a_chore(titles)
    shared = [*triggers, *_variables(table(workflow, "env"), "this workflow")]
    for key, value in table(workflow, "jobs").items():
        body = table(value)
        names = [key, string(body.get("name"))]
        subject = f"the job {key}"
        job = CheckJob(
            subject,
            key,
            terms=(*shared, *_github_terms(body, subject)),
            variants=_github_variants(body),
            is_for_checks=is_for_checks and not _is_only_a_chore(names),
        )
        steps = tables(body.get("steps")) or [{"uses": string(body.get("uses"))}]
        checks = [check for step in steps for check in _github_step(job, step)]
        is_build = any(re.search(r"(?i)\bbuild", name) for name in names)
        is_named_so = is_build or any(map(purpose_of, names))
        yield from _or_the_job_itself(job, checks, is_check=is_named_so)


def _github_triggers(on: "Setting | None") -> Iterator[Term]:
    subject = "this workflow"
    events = on if isinstance(on, dict) else dict.fromkeys(strings(on), "")
    if "workflow_call" in events and not events.keys() & _GITHUB_EVENTS:
        yield _WHEN_CALLED
    for event, value in events.items():
        event = event.removesuffix("_target")
        filters = table(value)
        branches = strings(filters.get("branches"))
        is_for_tags = "tags" in filters and not branches
        if event not in _GITHUB_EVENTS or is_for_tags:
            continue
        yield Term(TRIGGER, subject, event, event)
        types = strings(filters.get("types"))
        is_for_commits = not types or "opened" in types or "synchronize" in types
        if event == "pull_request" and not is_for_commits:
            words = f"a pull request is {' or '.join(types)}"
            yield Term(CONDITION, subject, "types", words)
        # Where both are given, pull requests are what keeps a change out.
        if event == "pull_request" or "pull_request" not in events:
            yield from _terms(PATHS, subject, filters, "paths")
            yield from _terms(PATHS_IGNORED, subject, filters, "paths-ignore")
            if branches and not any(map(_TRUNK.fullmatch, branches)):
                yield Term(BRANCHES, subject, "branches", ", ".join(branches))


def _github_step(job: CheckJob, step: Settings) -> Iterator[JobCheck]:
    action = string(step.get("uses")).partition("@")[0]
    inputs = table(step, "with")
    script = string(step.get("run")) or _script_of_action(action, inputs)
    commands = list(commands_in(script))
    # GitHub's own actions only prepare a job, but any other may run a check.
    if action and not commands and not action.startswith("actions/"):
        arguments = tuple(split(string(inputs.get("args"))))
        commands.append(CheckCommand(action, purpose_of(action), arguments))
    for command in _or_by_name(commands, string(step.get("name")), script):
        subject = _subject(command, job)
        terms = [*_github_terms(step, subject), *_thresholds_in(script, subject)]
        yield _check(job, command, terms)


def _script_of_action(action: str, inputs: Settings) -> str:
    """The command line that an action is given to run, if any."""
    tool = re.search(r"/(cargo|gradle)", action)
    words = [string(inputs.get(key)) for key in _COMMAND_INPUTS]
    return " ".join([tool[1] if tool and any(words) else "", *words]).strip()


def _github_terms(body: Settings, subject: str) -> Iterator[Term]:
    """Yield the terms that a job and a step set alike."""
    yield from _switch(MAY_FAIL, subject, body, "continue-on-error")
    yield from _variables(table(body, "env"), subject)
    condition = " ".join(re.sub(r"\$\{\{|\}\}", "", string(body.get("if"))).split())
    for part in _conjuncts(condition):
        if part.lower() in ("false", "0"):
            yield Term(DISABLED, subject, "if:", "if: false")
        elif part and not _USUALLY_TRUE.fullmatch(part):
            yield Term(CONDITION, subject, "if:", part)


def _conjuncts(condition: str) -> list[str]:
    """The parts of the condition that must all hold."""
    parts = [""]
    depth = 0
    for token in re.split(r"(&&|\|\||[()])", condition):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "||" and not depth:
            return [condition]
        if token == "&&" and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _github_variants(job: Settings) -> tuple[tuple[str, ...], ...] | None:
    matrix = table(job, "strategy").get("matrix", {})
    if not isinstance(matrix, dict) or "uses" in job:
        return None
    if any(isinstance(value, str) for value in matrix.values()):
        return None
    given = [
        value
        for key, values in leaves(job)
        if re.fullmatch(r"runs-on.*|steps\.with\.\w+-version", key)
        for value in values
    ]
    fixed = [value for value in given if "$" not in value]
    return tuple((*row, *fixed) for row in _matrix_rows(matrix))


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

    shared = list(_variables(table(pipeline, "variables"), "this pipeline"))
    for key in pipeline:
        body = extended(key)
        names = [key, string(body.get("stage"))]
        is_job = body.keys() & {"script", "extends", "trigger"} and key[:1] != "."
        if not is_job:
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
        job = CheckJob(subject, key, tuple(terms), rows, not _is_only_a_chore(names))
        checks = [_check(job, command) for command in commands_in(script)]
        is_check = not script or first_command(script) is not None
        yield from _or_the_job_itself(job, checks, is_check=is_check)


def _gitlab_terms(job: Settings, subject: str) -> Iterator[Term]:
    yield from _variables(table(job, "variables"), subject)
    rules = tables(job.get("rules"))
    for body in (job, *rules):
        yield from _switch(MAY_FAIL, subject, body, "allow_failure")
        yield from _terms(PATHS, subject, body, "changes")
    yield from _terms(PATHS, subject, table(job, "only"), "changes")

    stops = ("manual", "never")
    starts = [string(rule.get("if")) for rule in rules if rule.get("when") not in stops]
    if job.get("when") in stops or (rules and not starts):
        when = job["when"] if job.get("when") in stops else rules[0]["when"]
        yield Term(DISABLED, subject, "when:", f"when: {when}")
        return
    if starts and all(starts):
        yield Term(CONDITION, subject, "if:", " or ".join(starts))
    for rule in rules:
        if rule.get("when") in stops and "if" in rule:
            yield Term(CONDITION, subject, "if:", f"not {string(rule['if'])}")
    for key, words in (("only", "it is for"), ("except", "it is not for")):
        refs = job.get(key)
        if names := strings(refs.get("refs") if isinstance(refs, dict) else refs):
            yield Term(CONDITION, subject, f"{key}:", f"{words} {', '.join(names)}")


def _other_ci(pipeline: Settings, _name: str) -> Iterator[JobCheck]:
    """Yield the checks of any CI system's YAML, with the whole file as one job."""
    subject = "this pipeline"
    terms: list[Term] = []
    commands: list[CheckCommand] = []
    for key, values in leaves(pipeline):
        if _COMMAND_KEYS.search(key):
            commands += commands_in("\n".join(values))
        elif found := re.search("allow_failures?|continueOnError|soft_fail", key):
            terms += _switch(MAY_FAIL, subject, {found[0]: list(values)}, found[0])
    job = CheckJob(subject, "", tuple(terms), _other_variants(pipeline))
    checks = [_check(job, command) for command in commands]
    yield from _or_the_job_itself(job, checks, is_check=bool(pipeline))


def _other_variants(pipeline: Settings) -> tuple[tuple[str, ...], ...]:
    """The runs of a matrix as Travis, AppVeyor, Azure or CircleCI writes it."""
    dimensions = {key: pipeline[key] for key in _DIMENSIONS.split() if key in pipeline}
    matrix = table(pipeline, "matrix") or table(pipeline, "jobs")
    rows = _matrix_rows({**dimensions, "exclude": matrix.get("exclude", [])})
    more: list[Setting] = [
        *tables(matrix.get("include")),
        *tables(table(pipeline, "environment").get("matrix")),
        *table(pipeline, "strategy", "matrix").values(),
    ]
    for workflow in table(pipeline, "workflows").values():
        jobs = table(workflow).get("jobs")
        for job in jobs if isinstance(jobs, list) else []:
            more.append([*job] if isinstance(job, dict) else job)
    rows += [tuple(strings(row)) for row in more]
    return tuple(filter(None, rows))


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
            if entry and not first_command(entry):
                continue
            known = [each for each in commands_in(entry or key) if each.purpose]
            command = known[0] if known else CheckCommand(key, _hook_purpose(key))
            arguments = (*command.arguments, *strings(hook.get("args")))
            command = replace(command, arguments=arguments)
            job = CheckJob(subject, key, tuple(terms))
            yield JobCheck(job, command, (*terms, *command.terms(subject)))


def _hook_purpose(key: str) -> str:
    purpose = purpose_of(key)
    return purpose if purpose in ("test", "types") else "lint"


def _hook_files(body: Settings, subject: str) -> Iterator[Term]:
    """Yield the alternatives of `files` and `exclude`, each as a path pattern."""
    for measure, key in ((PATHS, "files"), (EXCLUSION, "exclude")):
        expression = re.sub(r"\(\?x\)|\(\?:|#.*|[\s()^$\\]", "", string(body.get(key)))
        for choice in filter(None, expression.split("|")):
            yield Term(measure, subject, key, choice.replace(".*", "*"))


def _package_scripts(package: Settings, _name: str) -> Iterator[JobCheck]:
    for key, value in table(package, "scripts").items():
        script = string(value)
        only_helps = re.search(r"--(write|fix|watch)(?![\w=])", script)
        is_for_checks = purpose_of(key) not in (UNKNOWN, "coverage") and not only_helps
        job = CheckJob(f"the script {key}", key, is_for_checks=is_for_checks)
        commands = _or_by_name(list(commands_in(script)), key, script)
        checks = [_check(job, command) for command in commands]
        yield from _or_the_job_itself(job, checks, is_check=False)


def _tox(config: Settings, _name: str) -> Iterator[JobCheck]:
    config = table(config, "tool", "tox") or config
    bodies = {key: config[key] for key in config if re.match("testenv|env_run", key)}
    for key, value in (bodies | table(config, "env")).items():
        body = table(value)
        subject = f"tox's {key}"
        terms = tuple(_switch(MAY_FAIL, subject, body, "ignore_outcome"))
        job = CheckJob(subject, key, terms, is_for_checks=not is_chore(key))
        script = _tox_script(body.get("commands", ""))
        yield from (_check(job, command) for command in commands_in(script))


def _tox_script(commands: Setting) -> str:
    """The commands of a tox environment, from INI or TOML, as a shell script."""
    if isinstance(commands, list):
        commands = "\n".join(shlex.join(strings(words)) for words in commands)
    script = string(commands)
    for pattern, replacement in _TOX_SYNTAX:
        script = re.sub(pattern, replacement, script)
    return script


def _verify(config: Settings, _name: str) -> Iterator[JobCheck]:
    job = CheckJob("verify", "verify")
    yield from _or_the_job_itself(job, [], is_check=False)
    entries = config.get("verify")
    for entry in entries if isinstance(entries, list) else []:
        script = string(entry) or string(table(entry).get("run"))
        commands = [each for each in commands_in(script) if each.purpose]
        if not commands and (command := first_command(script)):
            # Whatever is listed here is a check, and nothing else can stand in for it.
            commands = [replace(command, purpose=str(command))]
        for command in commands:
            paths = _terms(PATHS, _subject(command, job), table(entry), "paths")
            yield _check(job, command, list(paths))


def _check(
    job: CheckJob, command: CheckCommand, terms: list[Term] | None = None
) -> JobCheck:
    own = command.terms(_subject(command, job))
    return JobCheck(job, command, (*job.terms, *(terms or []), *own))


def _subject(command: CheckCommand, job: CheckJob) -> str:
    kind = "the step " if command.tool.startswith('"') else ""
    return f"{kind}{command.tool} in {job.subject}"


def _or_by_name(
    commands: list[CheckCommand], name: str, script: str
) -> list[CheckCommand]:
    """The commands, or a placeholder if only the step's name says that it checks."""
    purpose = purpose_of(name)
    if purpose in (UNKNOWN, ANY) or any(command.purpose for command in commands):
        return commands
    first = first_command(script)
    if first is None:
        return commands
    # In a longer script, the first command may only prepare the check.
    mask = "" if "\n" in script.strip() else first.mask
    return [CheckCommand(f'"{name}"', purpose, mask=mask)]


def _or_the_job_itself(
    job: CheckJob, checks: list[JobCheck], *, is_check: bool
) -> list[JobCheck]:
    """The checks, with one that stands for the whole job if none of them is known."""
    if any(check.command.purpose for check in checks):
        return checks
    return [*checks, _check(job, CheckCommand("", ANY if is_check else UNKNOWN))]


def _is_only_a_chore(names: list[str]) -> bool:
    """True for `release` or `deploy-docs`, but not for `test-and-release`."""
    words = re.split(r"[\W_]+", " ".join(names).lower())
    checks = any(purpose_of(word) in ("test", "lint", "types") for word in words)
    return any(map(is_chore, names)) and not checks and "ci" not in words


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


def _variables(variables: Settings, subject: str) -> Iterator[Term]:
    """Yield the terms of variables that hold options, or a least coverage."""
    for name, setting in variables.items():
        value = string(setting)
        if tool := _OPTION_VARIABLES.get(name):
            yield from CheckCommand(tool, ANY, tuple(split(value))).terms(subject)
        elif _THRESHOLD_NAME.fullmatch(name) and _PERCENTAGE.fullmatch(value):
            yield Term(MINIMUM, subject, name, value)


def _thresholds_in(script: str, subject: str) -> Iterator[Term]:
    """Yield the least coverage that a script assigns, or compares with."""
    found = re.findall(r"""\b(\w+)["}]*(?:=| < | -lt )["']?([\d.]+)""", script)
    return _variables(dict(found), subject)


_READERS: dict[str, Callable[[Settings, str], Iterator[JobCheck]]] = {
    "github": _github,
    "gitlab": _gitlab,
    "other-ci": _other_ci,
    "pre-commit": _pre_commit,
    "package.json": _package_scripts,
    "tox": _tox,
    "tox.ini": _tox,
    "pyproject.toml": _tox,
    "gzhooks": _verify,
}
