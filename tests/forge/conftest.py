import json
import os
from functools import cache
from pathlib import Path

import pytest

from tests.change.conftest import branched, work  # noqa: F401
from tests.forge.stand_in import GitHub, serving


def octokit_file(name):
    """A file of the packages in `package.json`, or None if they are not installed."""
    folder = os.environ.get("GZHOOKS_OCTOKIT")
    return Path(folder, "node_modules/@octokit", name) if folder else None


@cache
def validator_for(route):
    from openapi_schema_validator import OAS30Validator

    description = _description()
    operation = description["paths"]["/repos/{owner}/{repo}/" + route]["get"]
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    return OAS30Validator(schema | {"components": description["components"]})


@cache
def _description():
    return json.loads(octokit_file("openapi/generated/api.github.com.json").read_text())


@pytest.fixture
def github():
    """The stand-in. Each answer that it gave must fit GitHub's own description."""
    with serving(GitHub()) as stand_in:
        yield stand_in
    if octokit_file(""):
        for route, body in stand_in.answers:
            validator_for(route).validate(body)


@pytest.fixture
def octokit():
    if not octokit_file(""):
        pytest.skip("GZHOOKS_OCTOKIT does not name a folder where npm installed them")
