"""When a change to CI or to a tool's config is a warning, and when it is not."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings import check_settings, holds_settings, settings_flags

CI = ".github/workflows/ci.yml"
GITLAB = ".gitlab-ci.yml"
HOOKS = ".pre-commit-config.yaml"
OURS = ".gzkit/hooks.toml"

WORKFLOW = """\
on:
  push:
  pull_request:
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: ruff check .
      - run: mypy src
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: [3.9, 3.10]
    steps:
      - run: pip install pytest
      - run: pytest
"""
PIPELINE = """\
.python:
  script: [pytest]
unit:
  extends: .python
lint:
  script:
    - !reference [.python, before_script]
    - ruff check
pages:
  script: [mkdocs build]
"""
HOOK_LIST = """\
repos:
  - repo: https://example.com/hooks
    rev: v1
    hooks:
      - id: flake8
        exclude: ^old/
      - id: mypy
"""


def flags(*files):
    return list(settings_flags([ChangedFile(*file) for file in files]))


def warnings(*files):
    found = flags(*files)
    assert all(flag.kind != "not-read" for flag in found)
    return [flag.message for flag in found if flag.kind == "check-weakened"]


def edit(path, text, old, new):
    assert old in text
    return path, text, text.replace(old, new)


def workflow(old, new):
    return edit(CI, WORKFLOW, old, new)


def in_job(line):
    return workflow("  test:\n", f"  test:\n    {line}\n")


def running(script):
    step = json.dumps({"run": script})
    return f"on: push\njobs:\n  test:\n    steps:\n      - {step}\n"


def scripts(**named):
    return json.dumps({"scripts": named}, indent=2)


def pytest_table(line):
    return f"[tool.pytest.ini_options]\n{line}\n"


def vitest(members):
    return f"export default defineConfig({{ test: {{ {members} }} }}) as Config"


def jest(members):
    return f"const config = {{ {members} }};\nmodule.exports = config;"


def assert_says(expected, *files):
    """Assert that the only warning has these words, or with None that there is none."""
    found = warnings(*files)
    assert len(found) == (expected is not None), found
    assert expected is None or expected in found[0]


# fmt: off
COMMANDS = [
    ("pytest", "pytest -k one_test", "pytest in the job test now runs only tests that"),
    ("pytest", "pytest -kfast", "match -k fast"),
    ("python -m unittest", "python -m unittest -kfast", "match -k fast"),
    ("rspec", "rspec -elogin", "match -e login"),
    ("cargo clippy", "cargo clippy -- -Adead_code", "dead_code"),
    ("pytest", "pytest || true", "may now fail unnoticed, with || true"),
    ("pytest", "set +e\npytest", "with set +e"),
    ("pytest", "exit 0\npytest", "no longer runs pytest"),
    ("pytest", "echo pytest", "no longer runs pytest"),
    ("pytest", "# pytest", "no longer runs pytest"),
    ("pytest", "pytest --collect-only", "runs less, with --collect-only"),
    ("pytest", "pytest \\\n --ignore tests/test_git.py", "out tests/test_git.py"),
    ("pytest tests", "pytest tests/unit", "now checks only tests/unit"),
    ("pytest a/ b/", "pytest a/", "no longer checks b/"),
    ("pytest -m 'not a'", "pytest -m 'not a and not b'", "match -m not b"),
    ("pytest --cov-fail-under=90", "pytest --cov-fail-under 80", "down from 90"),
    ("go test -race ./...", "go test ./...", "no longer has -race"),
    ("go test ./...", "go test ./cmd/...", "now checks only ./cmd/"),
    ("cargo clippy -- -D warnings", "cargo clippy", "no longer has -Dwarnings"),
    ("cargo test", "cargo +nightly test -- --skip slow", "leaves out slow"),
    ("./mvnw verify", "./mvnw verify -DskipTests", "with -DskipTests"),
    ("./gradlew check", "./gradlew check -x test", "leaves out test"),
    ("eslint --max-warnings 0", "eslint --max-warnings 9", "up from 0"),
    ("npm test", "npm test -- -t login", "match -t login"),
    ("make lint test", "make lint", "no longer runs make test"),
    ("MIN_COV=80\npytest", "MIN_COV=70\npytest", "70 for MIN_COV"),
    ("pytest", "uv run --with mypy python -m pytest -q -n 4", None),
    ("pytest", "pytest tests/", None),
    ("pytest", "pytest --junitxml tests/out.xml", None),
    ("pytest", "pytest --ignore node_modules", None),
    ("pytest", "pytest || { echo failed; exit 1; }", None),
    ("pytest", "set +e\npytest\nexit $?", None),
    ("pytest", "pytest -m slow\npytest -m 'not slow'", None),
    ("pytest", "./scripts/run.sh", None),
    ("pytest", "tox", None),
    ("pytest -k a", "pytest -k 'a or b'", None),
    ("pytest a/ b/", "pytest .", None),
    ("pytest --ignore a/slow.py", "pytest --ignore b/slow.py", None),
    ("pytest\npytest -n 2", "pytest -n 2", None),
    ("flake8\nisort --check .", "ruff check", None),
    ("npm run test", "pnpm test", None),
    ("cargo clippy -- -D warnings", "cargo clippy -- --deny=warnings", None),
    ("npm ci\nnpm test", "npm test", None),
    ("rspec -e login", "rspec -elogin", None),
    ("pytest -k=fast", "pytest -kfast", None),
    ("go test ./...", "go test -mod=vendor ./...", None),
]

WORKFLOWS = [
    (in_job("continue-on-error: true"), "The job test may now fail unnoticed"),
    (in_job("if: ${{ false }}"), "The job test is now switched off"),
    (in_job("if: github.ref == 'x'"), "now runs only if github.ref == 'x'"),
    (in_job("env: {PYTEST_ADDOPTS: -k one}"), "match -k one"),
    (workflow("mypy src", "mypy src\n        if: false"), "mypy in the job lint is"),
    (workflow("      - run: mypy src\n", ""), "The job lint no longer runs mypy src"),
    (workflow("  pull_request:\n", ""), "This workflow no longer runs on pull_request"),
    (workflow("request:", "request: {paths: [a/**]}"), "only for changes to a/**"),
    (workflow("request:", "request: {paths-ignore: [a]}"), "for changes to a alone"),
    (workflow("request:", "request: {branches: [x]}"), "only for the branches x"),
    (workflow("request:", "request: {types: [labeled]}"), "a pull request is labeled"),
    (workflow(", windows-latest", ""), "instead of 4, and no longer with windows"),
    (workflow("3.9, 3.10", "3.9"), "no longer with 3.10"),
    (workflow("3.10]", "3.10]\n        exclude: [{python: 3.9}]"), "instead of 4"),
    (workflow("windows-latest", "ubuntu-22.04"), "no longer runs on Windows"),
    ((CI, WORKFLOW, WORKFLOW.partition("  test:")[0]), "The job test is gone"),
    ((CI, WORKFLOW, None), "This file is deleted"),
    ((f"{CI}.off", WORKFLOW, WORKFLOW, CI), "is gone"),
    ((CI, in_job("if: a")[2], workflow("request:", "request: {paths: [a]}")[2]),
     "now runs only for changes to a"),
    (in_job("continue-on-error: false"), None),
    (in_job("if: always() && github.repository == 'a/b'"), None),
    (workflow("  test:", "  unit:"), None),
    (workflow("3.9, 3.10", "3.10, 3.11"), None),
    (workflow("[3.9, 3.10]", "${{ fromJSON(inputs.versions) }}"), None),
    (workflow("request:", "request: {paths-ignore: ['**.md', docs/**]}"), None),
    (workflow("request:", "request: {branches: [main]}"), None),
    (workflow("run: ruff check .", "uses: astral-sh/ruff-action@v3"), None),
    (workflow("      - run: pip install pytest\n", ""), None),
    ((".github/workflows/release.yml", WORKFLOW, None), None),
    ((CI, None, WORKFLOW), None),
]

OTHER_SYSTEMS = [
    (edit(GITLAB, PIPELINE, "unit:", "unit:\n  allow_failure: true"), "may now fail"),
    (edit(GITLAB, PIPELINE, "unit:", "unit:\n  when: manual"), "with when: manual"),
    (edit(GITLAB, PIPELINE, "unit:", "unit:\n  rules: [when: never]"), "when: never"),
    (
        edit(
            GITLAB, PIPELINE, "unit:", "unit:\n  when: always\n  rules: [when: never]"
        ),
        "when: never",
    ),
    (edit(GITLAB, PIPELINE, "unit:", "unit:\n  only: [tags]"), "it is for tags"),
    (edit(GITLAB, PIPELINE, "unit:", ".unit:"), "The job unit is gone"),
    (edit(GITLAB, PIPELINE, "[pytest]", "[pytest -k a]"), "pytest in the job unit"),
    (edit(GITLAB, PIPELINE, "pages:", ".pages:"), None),
    (edit(GITLAB, PIPELINE, "extends: .python", "script: pytest"), None),
    (("appveyor.yml", "image: [a, b]", "image: [a]"), "no longer with b"),
    ((".travis.yml", "script: rake", "script: rake || true"), "may now fail"),
    (edit(HOOKS, HOOK_LIST, "      - id: mypy\n", ""), "The hook mypy is gone"),
    (edit(HOOKS, HOOK_LIST, "^old/", "^(old|src)/"), "flake8 now leaves out src/"),
    (edit(HOOKS, HOOK_LIST, "mypy", "mypy\n        stages: [manual]"), "switched off"),
    (edit(HOOKS, HOOK_LIST, "flake8", "ruff-check"), None),
    (edit(HOOKS, HOOK_LIST, "v1", "v2"), None),
    (("tox.ini", "[testenv]\ncommands = pytest", "[testenv]\ncommands = - pytest"),
     "may now fail"),
]

SCRIPTS = [
    ({"test": "jest"}, {}, "The script test is gone"),
    ({"test": "jest"}, {"test": "echo ok"}, "The script test no longer runs jest"),
    ({"test": "jest"}, {"test": "jest || exit 0"}, "may now fail"),
    ({"test": "jest"}, {"test": "jest src/a.test.js"}, "only src/a.test.js"),
    ({"test": "vitest run"}, {"test": "vitest run -t a"}, "match -t a"),
    ({"test": "node t.js"}, {"test": "true"}, "no longer runs"),
    ({"lint": "tsc && eslint ."}, {"lint": "eslint ."}, "no longer runs tsc"),
    ({"test": "jest"}, {"test": "vitest run"}, None),
    ({"test": "jest"}, {"test": "npm run test:unit", "test:unit": "jest"}, None),
    ({"test:watch": "jest --watch", "format": "prettier --write ."}, {}, None),
    ({"build": "tsc"}, {"build": "tsup"}, None),
]

CONFIGS = [
    ("pyproject.toml", "", pytest_table("addopts = '-k one_test'"),
     "pytest now runs only tests that match -k one_test"),
    ("pyproject.toml", "", "[tool.pytest]\naddopts = ['--deselect', 'a.py::b']",
     "leaves out a.py::b"),
    ("pytest.ini", None, "[pytest]\naddopts =\n  -q\n  -m 'not slow'", "-m not slow"),
    ("pytest.toml", None, "[pytest]\ntestpaths = ['tests/a']", "only tests/a"),
    ("setup.cfg", "", "[tool:pytest]\nnorecursedirs = .git slow", "leaves out slow"),
    ("tox.ini", "[pytest]\nfilterwarnings =\n error", "[pytest]", "filterwarnings"),
    ("pytest.ini", "[pytest]\nxfail_strict = True", "[pytest]", "xfail_strict"),
    ("pytest.ini", "[pytest]\npython_files = test_*.py",
     "[pytest]\npython_files = test_a*.py", "only test_a*.py"),
    ("pyproject.toml", "", pytest_table("testpaths = ['tests']"), None),
    ("pyproject.toml", pytest_table("addopts = '-k a'"), "", None),
    ("new/pyproject.toml", None, pytest_table("addopts = '-m unit'"), None),
    ("old/pyproject.toml", "[tool.mypy]\nstrict = true", None, None),
    (".coveragerc", "[report]\nfail_under = 90", "[report]\nfail_under = 9", "from 90"),
    (".coveragerc", "[report]\nfail_under = 90", None, "no longer demands 90"),
    (".coveragerc", "[run]", "[run]\nomit = src/a.py", "src/a.py out of its coverage"),
    (".coveragerc", "[run]", "[run]\nomit = tests/*", None),
    (".coveragerc", "[report]\nfail_under = 9", "[report]\nfail_under = 10", None),
    ("jest.config.js", jest(""), jest("testPathIgnorePatterns: ['/api/']"), "/api/"),
    ("jest.config.js", jest("coverageThreshold: { global: { lines: 90 } }"),
     jest("coverageThreshold: { global: { lines: 50 } }"), "50 for lines"),
    ("jest.config.js", jest("coverageThreshold: { global: { lines: 90 } }"),
     jest("...shared"), None),
    ("package.json", "{}", '{"jest": {"passWithNoTests": true}}', "passWithNoTests"),
    ("vitest.config.ts", vitest(""), vitest("testNamePattern: /a/"), "match"),
    ("vite.config.ts", vitest("include: ['src/**/*.test.ts']"),
     vitest("include: ['src/a/*.test.ts']"), "only src/a/*.test.ts"),
    ("vitest.config.ts", vitest(""),
     vitest("exclude: [...defaults, 'a.test.ts']"), "leaves out a.test.ts"),
    ("vitest.config.ts", vitest(""), vitest("exclude: ['**/dist/**']"), None),
    ("vitest.e2e.config.ts", None, vitest("include: ['test/e2e/**']"), None),
    ("ruff.toml", "select = ['E', 'F']", "select = ['E']", "no longer checks for F"),
    ("ruff.toml", "", "[lint]\nignore = ['F401']", "ruff now ignores F401"),
    ("ruff.toml", "select = ['E']", "select = ['ALL']\nignore = ['D']", None),
    ("ruff.toml", None, "ignore = ['E501']", None),
    ("mypy.ini", "[mypy]\nstrict = True", "[mypy]\nstrict = False", "strict = false"),
    ("tsconfig.json", '{"compilerOptions": {"strict": true, /* why */},} // end',
     '{"compilerOptions": {}}', "tsc no longer has strict = true"),
    ("tsconfig.json", '{"compilerOptions": {"strict": true}}', '{"extends": 1}', None),
    (".eslintrc.json", '{"rules": {"a": 2}}', '{"rules": {"a": 0}}', "now ignores a"),
    ("tsconfig.json", "{}", '{"exclude": ["src/old.ts"]}', "leaves out src/old.ts"),
    ("tsconfig.json", "{}", '{"exclude": ["node_modules", "dist"]}', None),
    ("pytest.ini", "[pytest]", "[pytest]\npython_functions = test_one*", "runs less"),
    ("pytest.ini", "[pytest]", "[pytest]\npython_functions = test_*", None),
    ("vitest.config.ts", "export default {test: {coverage: {exclude: [...config]}}}",
     "export default {test: {coverage: {exclude: [...config, 'a.ts']}}}", "a.ts out"),
    (".oxlintrc.json", "{}", '{"rules": {"a": "off"}}', "now ignores a"),
    (".rubocop.yml", "{}", "Lint/Void:\n  Enabled: false", "Enabled = false"),
    ("detekt.yml", "{}", "style:\n  A:\n    excludes: ['**/a/**']", "out **/a/**"),
    ("eslint.config.mjs", "export default [{ rules: { a: ['error', {}] } }]",
     "export default [{ rules: { a: 'warn' } }]", "a set to warn"),
]

OUR_CONFIGS = [
    ("verify = ['pytest', 'mypy']", "verify = ['mypy']", "no longer runs pytest"),
    ("verify = ['pytest']", "", "verify no longer runs pytest"),
    ("verify = ['pytest']", "verify = ['./other.sh']", "no longer runs pytest"),
    ("verify = ['prove t']", "verify = ['true']", "no longer runs prove t"),
    ("verify = ['pytest']", "verify = ['pytest -k a']", "match -k a"),
    ("verify = ['pytest']", "verify = [{run = 'pytest', paths = ['a']}]",
     "only for changes to a"),
    ("verify = ['prove t']", "verify = ['prove t || true']", "may now fail"),
    ("", "guarded = ['src']", "now guards only src"),
    ("guarded = ['**']", "guarded = ['**', '!lib']", "no longer guards lib"),
    ("guarded = ['a', 'b']", "guarded = ['a']", "no longer guards b"),
    ("", "gate = 'warn'", "gate set to warn"),
    ("", "exempt_authors = ['me']", "the commits of me"),
    ("", "waive_humans = true", "waive_humans = true"),
    ("", None, "The config of gzhooks is gone"),
    (None, "gate = 'warn'", None),
    ("verify = ['pytest']", "verify = [{run = 'uv run pytest'}, 'mypy']", None),
    ("gate = 'warn'\nguarded = ['src']", "", None),
]

MOVES = [
    [(CI, WORKFLOW, None), (".github/workflows/checks.yml", None, WORKFLOW)],
    [(CI, running("pytest"), None), (GITLAB, None, PIPELINE)],
    [workflow("run: mypy src", "uses: ./.github/actions/a"),
     (".github/actions/a/action.yml", None, "runs: {steps: [run: mypy src]}")],
    [("pytest.ini", "[pytest]\naddopts = -m a\nxfail_strict = true", None),
     ("pyproject.toml", "", pytest_table("addopts = '-m a'\nxfail_strict = true"))],
    [(CI, running("pytest --cov-fail-under=90"), running("pytest")),
     (".coveragerc", None, "[report]\nfail_under = 90")],
    [(CI, running("pytest -m a"), running("pytest")),
     ("pytest.ini", None, "[pytest]\naddopts = -m a")],
    [("jest.config.js", jest("coverageThreshold: { global: { lines: 90 } }"), None),
     ("vitest.config.ts", None, vitest("exclude: ['e2e']"))],
    [(CI, running("mypy a b"), running("mypy a")), ("b/gone.py", "", None)],
    [("tox.ini", "[testenv]\ncommands = pytest {posargs}", None),
     ("tox.toml", None, "[env_run_base]\ncommands = [['pytest']]")],
]

ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)
)
UNREADABLE = {
    "broken": (CI, "jobs: ["),
    "a list": (CI, "- a"),
    "a scalar": (CI, "a"),
    "an alias of itself": (CI, "a: &a [*a]"),
    "an alias bomb": (CI, ALIAS_BOMB),
    "a list as a key": (CI, "[a]: b"),
    "deep YAML": (CI, "[" * 100_000),
    "deep JSON": ("package.json", "[" * 100_000),
    "deep TOML": ("pyproject.toml", "a = " + "[" * 100_000),
    "deep JavaScript": ("jest.config.js", "a = " + "[" * 5000 + "]" * 5000),
    "broken JavaScript": ("jest.config.js", "module.exports = {"),
    "too many commands": (CI, running("\n".join(f"mypy {n}" for n in range(2000)))),
    "no section": ("tox.ini", "a = b"),
    "a circle": (GITLAB, "a: {extends: b}\nb: {extends: a}"),
}
# fmt: on


@pytest.mark.parametrize(("old", "new", "expected"), COMMANDS)
def test_a_command_warns_only_if_it_runs_or_demands_less(old, new, expected):
    assert_says(expected, (CI, running(old), running(new)))


@pytest.mark.parametrize(("file", "expected"), WORKFLOWS + OTHER_SYSTEMS)
def test_a_job_warns_only_if_it_runs_or_counts_less(file, expected):
    assert_says(expected, file)


@pytest.mark.parametrize(("old", "new", "expected"), SCRIPTS)
def test_a_package_script_warns_only_if_it_checks_less(old, new, expected):
    assert_says(expected, ("web/package.json", scripts(**old), scripts(**new)))


@pytest.mark.parametrize(("path", "old", "new", "expected"), CONFIGS)
def test_a_tools_config_warns_only_if_it_demands_less(path, old, new, expected):
    assert_says(expected, (path, old, new))


@pytest.mark.parametrize(("old", "new", "expected"), OUR_CONFIGS)
def test_our_own_config_warns_only_if_it_demands_less(old, new, expected):
    assert_says(expected, (OURS, old, new))


@pytest.mark.parametrize("files", MOVES)
def test_what_moves_to_another_file_is_no_warning(files):
    assert warnings(*files) == []


def test_ci_does_not_make_up_for_our_own_checks():
    files = (OURS, "verify = ['pytest']", ""), (CI, None, WORKFLOW)
    assert_says("verify no longer runs pytest", *files)


def test_one_loss_in_several_jobs_is_one_warning():
    file = workflow("    runs-on", "    if: false\n    runs-on")
    assert_says("the same goes for the job test", file)


@pytest.mark.parametrize(
    ("file", "line", "shown"),
    [
        (in_job("continue-on-error: true"), 11, "+    continue-on-error: true"),
        (workflow("      - run: mypy src\n", ""), 9, "-      - run: mypy src"),
        (workflow("run: pytest", "run: pytest -k a"), 18, "+      - run: pytest -k a"),
        (("ruff.toml", "\n\n", "\n\nignore = ['F']\n"), 3, "+ignore = ['F']"),
    ],
)
def test_a_warning_shows_the_line_that_weakens(file, line, shown):
    (flag,) = flags(file)
    assert flag.line == line
    assert shown in flag.diff


def test_any_other_change_to_ci_is_a_note():
    found = flags(workflow("3.10]", "3.10, 3.11]"), ("ruff.toml", "", "a = 1"))
    assert [(f.kind, f.level, f.path) for f in found] == [("ci-changed", "note", CI)]


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_file_that_cannot_be_read_gets_a_note_and_no_warning(case):
    path, text = UNREADABLE[case]
    for file in (path, text, None), (path, "", text):
        kinds = [flag.kind for flag in flags(file)]
        assert kinds in (["not-read"], ["not-read", "ci-changed"])


def test_bytes_that_are_not_utf_8_hide_nothing():
    _, old, new = in_job("if: false # \udcff")
    assert_says("switched off", (CI, old, new))


KEYS = st.sampled_from(
    [
        "on",
        "push",
        "paths",
        "jobs",
        "test",
        "steps",
        "run",
        "uses",
        "with",
        "if",
        "env",
        "strategy",
        "matrix",
        "include",
        "exclude",
        "runs",
        "script",
        "extends",
        "rules",
        "when",
        "only",
        "parallel",
        "repos",
        "hooks",
        "id",
        "entry",
        "args",
        "stages",
        "scripts",
        "jest",
        "testMatch",
        "workflows",
        "os",
    ]
)
VALUES = st.recursive(
    st.sampled_from(["", "pytest -k", "never", "test", "|| ;", "'", "!", "{a,", "$"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
    ),
    max_leaves=20,
)


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES))
def test_values_of_any_type_are_read_and_no_change_is_no_warning(old, new):
    old, new = json.dumps(old), json.dumps(new)
    for path in CI, GITLAB, HOOKS, ".travis.yml", "package.json":
        flags((path, old, new))
        assert all(flag.level == "note" for flag in flags((path, old, old)))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"../{CI}", True),
        (f"app/{OURS}", True),
        ("packages/a/vitest.config.mts", True),
        (".eslintrc.cjs", True),
        (".github/dependabot.yml", False),
        ("my-package.json", False),
        ("src/config.py", False),
    ],
)
def test_settings_are_known_by_their_path_in_any_folder(path, expected):
    assert holds_settings(path) is expected


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("pyproject.toml", None, "[project]\nversion = '1'\n[tool.uv]", True),
        ("pyproject.toml", None, pytest_table("addopts = '-q'"), False),
        ("package.json", '{"version": "1"}', '{"version": "2"}', True),
        ("package.json", scripts(test="a"), scripts(test="b"), False),
        ("package.json", "{", "{{", False),
        ("setup.cfg", None, "[metadata]\nname = a", True),
        ("vite.config.ts", None, "export default { base: '/' }", True),
        (CI, "a: 1", "a: 2", False),
        ("main.py", None, "a", True),
    ],
)
def test_check_settings_change_only_with_the_checks(path, old, new, is_same):
    values = [repr(check_settings(path, text)) for text in (old, new)]
    assert (values[0] == values[1]) is is_same


def test_a_change_without_settings_loads_no_parser():
    script = """
import sys
from gzhooks.flags.dependencies import dependency_flags
from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings import settings_flags
files = [ChangedFile("main.py", "a", "b")]
assert not [*settings_flags(files), *dependency_flags(files)]
assert not {"yaml", "tree_sitter", "configparser", "tomllib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
