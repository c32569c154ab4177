"""Runs `gz ci` as a forge's job would."""

import json
import re
from urllib.parse import unquote

from tests.forge.stand_in import REPOSITORY, TOKEN, pull_request


def request_event(repo, number=1):
    head, base = repo.git("rev-parse", "HEAD", "main").split()
    return {"pull_request": pull_request(number, head, base)}


def job_variables(folder, event, name="pull_request", github=None):
    (folder / "event.json").write_text(json.dumps(event))
    variables = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "GITHUB_REPOSITORY": REPOSITORY,
    }
    return variables | ({"GITHUB_API_URL": github.url} if github else {})


def ci(repo, *flags, event=None, name="pull_request", github=None, env=None, code=None):
    """The job's result, with its `summary`. With a stand-in, it takes approvals."""
    folder = repo.root.parent
    variables = job_variables(folder, event or request_event(repo), name, github)
    if github:
        variables["GITHUB_TOKEN"] = TOKEN
        flags = ("--approvals", *flags)
    (folder / "summary.md").write_text("")
    result = repo.gz("ci", *flags, env=variables | (env or {}), code=code)
    result.summary = (folder / "summary.md").read_text()
    assert TOKEN not in result.text + result.summary
    return result


def outcome(repo, *flags, **options):
    """The codes of the job's problems, and the kinds of its exceptions."""
    result = ci(repo, "--json", *flags, **options)
    problems = [each["code"] for each in result.json["problems"]]
    assert result.code == bool(problems)
    return problems, [each["kind"] for each in result.json["exceptions"]]


def commands_in(log):
    """Each command that the runner would find: its name, properties and message."""
    found = []
    for line in re.split(r"\r\n|\r|\n", log):
        command = re.match(r"\s*::([^ :]*) ?(.*?)::(.*)", line)
        if command:
            pairs = (each.split("=", 1) for each in command[2].split(",") if each)
            properties = {key: unquote(value) for key, value in pairs}
            found.append((command[1], properties, unquote(command[3])))
        elif "##[" in line:
            found.append(("the older form", {}, line))
    return found
