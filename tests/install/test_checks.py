"""The checks and formatters that `gz init` proposes."""

import json
import sys
import tomllib

import pytest

from gzhooks.install.checks import checks, formatters
from gzhooks.install.checks.folder import Folder
from gzhooks.pipeline.scope import compile_patterns
from gzhooks.project.config import load_project
from tests.support import Repo, npm_install

CTEST = "ctest --test-dir build --output-on-failure --no-tests=error"
TERRAFORM_FMT = "terraform fmt -check -recursive"
PYTEST = {"pyproject.toml": "[tool.pytest.ini_options]\n", "tests/test_a.py": ""}
CI = {".github/workflows/ci.yml": "- run: make all  # No mypy, ruff or rubocop yet."}
RUBOCOP = {"Gemfile": "gem 'rubocop'", ".rubocop.yml": ""}


def package(scripts=None, **keys):
    return json.dumps({"scripts": scripts or {}, **keys})


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def tree(tmp_path):
    """Writes files, and gives their top folder."""

    def write(files):
        for name, text in files.items():
            Repo(tmp_path).write(name, text).chmod(0o755)
        return Folder.of(str(tmp_path), files)

    return write


@pytest.fixture
def proposed(tree):
    """Gives the command of each check that these files suggest."""
    return lambda files: [getattr(each, "run", each) for each in checks(tree(files))]


ECOSYSTEMS = {
    "nothing": ({"README.md": ""}, []),
    "a crate": ({"Cargo.toml": "[package]"}, ["cargo test"]),
    "a crate that is a workspace": (
        {"Cargo.toml": "[package]\n[workspace]", "crates/a/Cargo.toml": "[package]"},
        ["cargo test --workspace"],
    ),
    "Go": ({"go.mod": "", "Makefile": "test:\n"}, ["go test ./..."]),
    "Go modules inside a module": (
        {"go.mod": "", "sdk/go.mod": "", "sdk/a_test.go": "", "lint/go.mod": ""},
        ["go test ./...", "cd sdk && go test ./..."],
    ),
    "Go with tests for a cluster": (
        {"go.mod": "", "test/e2e/a_test.go": "package e2e"},
        ["go test $(go list ./... | grep -v /e2e)"],
    ),
    "a tutorial's Go module": (
        {"go.mod": "", "tutorials/a/go.mod": "", "tutorials/a/a_test.go": ""},
        ["go test ./..."],
    ),
    "Terratest": ({"go.mod": "require github.com/gruntwork-io/terratest v1"}, []),
    "Maven": ({"pom.xml": "", "core/pom.xml": ""}, ["mvn -B test"]),
    "Maven beside Gradle": (
        {"pom.xml": "", "mvnw": "", "build.gradle": ""},
        ["./mvnw -B test"],
    ),
    "Maven as CI runs it": (
        {"pom.xml": "", ".gitlab-ci.yml": "script: mvn clean verify"},
        ["mvn -B verify"],
    ),
    "Maven that would sign": (
        {"pom.xml": "maven-gpg-plugin", ".gitlab-ci.yml": "script: mvn verify"},
        ["mvn -B test"],
    ),
    "Maven that formats": ({"pom.xml": "<goal>apply</goal>"}, []),
    "Maven whose parent formats": (
        {"pom.xml": "<parent>", ".gitlab-ci.yml": "script: mvn test -Dlicense.skip"},
        [],
    ),
    "Gradle": (
        {"settings.gradle.kts": "", "gradlew": "", "app/build.gradle.kts": ""},
        ["./gradlew check"],
    ),
    "Gradle that formats": ({"build.gradle": "check.dependsOn spotlessApply"}, []),
    "Gradle that uploads a scan": (
        {"settings.gradle": "plugins { id 'com.gradle.develocity' }"},
        ["gradle check --no-scan"],
    ),
    ".NET": ({"App.sln": "App.Tests.csproj"}, ["dotnet test"]),
    ".NET with two solutions": (
        {"My App.sln": "App.Tests", "My App.Samples.sln": "App.Tests"},
        ["dotnet test './My App.sln'"],
    ),
    ".NET with no solution": (
        {"App.csproj": "Microsoft.NET.Test.Sdk"},
        ["dotnet test"],
    ),
    ".NET with no tests": ({"App.sln": "App.csproj"}, []),
    "RSpec": (
        {
            "Gemfile": "gem 'rspec'\ngem 'rubocop'",
            ".rubocop.yml": "",
            "spec/a_spec.rb": "",
        },
        ["bundle exec rubocop", "bundle exec rspec"],
    ),
    "RuboCop that nothing runs": (CI | RUBOCOP, []),
    "RuboCop as a task": (
        CI | RUBOCOP | {"Rakefile": "RuboCop::RakeTask.new"},
        ["bundle exec rubocop"],
    ),
    "Rails": (
        {
            "Gemfile": "",
            "bin/rails": "",
            "config/application.rb": "",
            "test/a_test.rb": "",
        },
        ["bin/rails test"],
    ),
    "Rake": (
        {"Gemfile": "", "Rakefile": "Rake::TestTask.new do"},
        ["bundle exec rake test"],
    ),
    "a Gemfile for a site": ({"Gemfile": "gem 'jekyll'"}, []),
    "Composer": ({"composer.json": package({"test": ["phpunit"]})}, ["composer test"]),
    "Composer that formats": (
        {
            "composer.json": package({"test": ["@style", "phpunit"], "style": "pint"}),
            "phpunit.xml.dist": "",
        },
        ["vendor/bin/phpunit"],
    ),
    "CMake": (
        {"CMakeLists.txt": 'option(A_BUILD_TESTS "Tests" OFF)\n  enable_testing()'},
        [f"cmake -B build -DA_BUILD_TESTS=ON && cmake --build build && {CTEST}"],
    ),
    "CMake with options of other kinds": (
        {
            "CMakeLists.txt": 'include(CTest)\noption(DISABLE_TESTS "No tests" OFF)\n'
            'cmake_dependent_option(A_B_BUILD_TESTS\n "Tests" OFF "TOP" OFF)'
        },
        [f"cmake -B build -DA_B_BUILD_TESTS=ON && cmake --build build && {CTEST}"],
    ),
    "CMake that must download its test library": (
        {"CMakeLists.txt": 'include(CTest)\noption(A_DOWNLOAD_DEPS "Get" OFF)'},
        [f"cmake -B build -DA_DOWNLOAD_DEPS=ON && cmake --build build && {CTEST}"],
    ),
    "CMake with no tests": ({"CMakeLists.txt": "project(a)"}, []),
    "Meson": (
        {"meson.build": "", "t/meson.build": "test('a', a)"},
        ["meson setup build && meson test -C build"],
    ),
    "Terraform": (
        {"main.tf": "", "modules/a/main.tf": "", "a.tftest.hcl": ""},
        [
            TERRAFORM_FMT,
            "terraform init -backend=false -input=false && terraform validate",
        ],
    ),
    "Terraform with a backend": (
        {"main.tf": 'terraform {\n  backend "s3" {}\n}', ".terraform.lock.hcl": ""},
        [
            TERRAFORM_FMT,
            "TF_DATA_DIR=.terraform/check terraform init -backend=false -input=false"
            " -lockfile=readonly && TF_DATA_DIR=.terraform/check terraform validate",
        ],
    ),
    "Terraform in a folder that CI does not validate": (
        CI | {"infra/main.tf": ""},
        [f"cd infra && {TERRAFORM_FMT}"],
    ),
    "Terraform that needs its caller's providers": (
        {"main.tf": "configuration_aliases = [aws.east]"},
        [TERRAFORM_FMT],
    ),
    "Elixir": ({"mix.exs": "", "test/a_test.exs": ""}, ["mix test"]),
    "Swift": ({"Package.swift": ".testTarget("}, ["swift test"]),
    "Flutter": (
        {
            "pubspec.yaml": "dependencies: {flutter: }",
            "test/a_test.dart": "",
            "android/build.gradle": "",
        },
        ["flutter test"],
    ),
    "Haskell": ({"a.cabal": "test-suite a"}, ["cabal test all"]),
    "Haskell with Stack": (
        {"a.cabal": "test-suite a", "stack.yaml": ""},
        ["stack test"],
    ),
    "Deno": ({"deno.json": '{"tasks": {"test": "deno test -A"}}'}, ["deno task test"]),
    "make": ({"Makefile": "test:\n", "a/go.mod": "", "a/a_test.go": ""}, ["make test"]),
    "make as CI runs it": (
        {"Makefile": "test:\ncheck:\n", ".gitlab-ci.yml": "script: make check"},
        ["make check"],
    ),
    "make beside a linter": (
        {"Makefile": "check: all\n\t./t", "package.json": package({"lint": "eslint"})},
        ["npm run lint", "make check"],
    ),
    "just": ({"justfile": "test *args:\n  ./t {{args}}"}, ["just test"]),
    "just with an argument": ({"justfile": "test name:\n  ./t {{name}}"}, []),
    "uv": (
        {"uv.lock": "", "pyproject.toml": "[tool.ruff.format]\n[tool.pytest]"},
        ["uv run ruff check .", "uv run pytest"],
    ),
    "uv with pytest in an extra": (
        {
            "uv.lock": "",
            "pyproject.toml": "[project.optional-dependencies]\nt = ['pytest']",
        },
        ["uv run --extra t pytest"],
    ),
    "ruff that fixes": ({"ruff.toml": "fix = true"}, ["ruff check --no-fix ."]),
    "ruff on the project's paths": (
        {"ruff.toml": "", "a/a.py": "", "Makefile": "lint:\n\truff check a"},
        ["ruff check a"],
    ),
    "ruff that the lock file lacks": ({"ruff.toml": "", "uv.lock": 'name = "a"'}, []),
    "ruff that the lock file has": (
        {"ruff.toml": "", "uv.lock": 'name = "ruff"'},
        ["uv run ruff check ."],
    ),
    "Python linters that nothing runs": (
        CI
        | {
            "pyproject.toml": "[tool.ruff]\n[tool.mypy]\nfiles = 'a'\n[tool.pyright]",
            "requirements.txt": "ruff\nmypy\npyright",
        },
        [],
    ),
    "mypy as a task in pyproject.toml": (
        CI
        | {"pyproject.toml": "[tool.mypy]\nfiles = 'a'\n[tool.poe]\ntasks.t = 'mypy'"},
        ["mypy"],
    ),
    "pytest on the project's folder": (
        PYTEST | {"template/test_a.py": "", "justfile": "test:\n  pytest tests/"},
        ["pytest tests/"],
    ),
    "pytest that updates": (
        {"pytest.ini": "[pytest]\naddopts = --snapshot-update"},
        [],
    ),
    "pytest with live tests": (
        PYTEST | {"tests/integration/test_a.py": ""},
        ["pytest --ignore=tests/integration"],
    ),
    "pytest with live tests that CI runs": (
        PYTEST | {"tests/integration/test_a.py": "", ".gitlab-ci.yml": "  - pytest -q"},
        ["pytest"],
    ),
    "mypy with its files": ({"mypy.ini": "[mypy]\nfiles = a"}, ["mypy"]),
    "mypy alone": ({"pyproject.toml": "[tool.mypy]", "src/a.py": ""}, ["mypy src"]),
    "mypy as CI runs it": (
        {
            "setup.cfg": "[mypy]",
            "app/a.py": "",
            ".github/workflows/ci.yml": "- run: mypy app",
        },
        ["mypy app"],
    ),
    "mypy as tox runs it": (
        {"tox.ini": "commands =\n  types: mypy t", "mypy.ini": "[mypy]", "t/a.py": ""},
        ["mypy t"],
    ),
    "mypy as CI alone knows": (
        {"mypy.ini": "[mypy]", ".gitlab-ci.yml": "script: mypy $TARGETS"},
        [],
    ),
    "mypy that only pre-commit has": (
        {
            "mypy.ini": "[mypy]",
            ".pre-commit-config.yaml": "repo: pre-commit/mirrors-mypy",
        },
        [],
    ),
    "pyright": (
        {"pyrightconfig.json": "{}", "requirements.txt": "pyright==1"},
        ["pyright"],
    ),
    "Django": ({"manage.py": "", "shop/tests.py": ""}, ["python3 manage.py test"]),
    "unittest": (
        {
            "setup.py": "",
            "t/test_a.py": "",
            "Makefile": "a:\n\tpython -m unittest discover -s t",
        },
        ["python3 -m unittest discover -s t"],
    ),
    "a back end in a folder": (
        inside("backend", PYTEST | {"poetry.lock": ""})
        | {"package.json": package({"test": "jest"})},
        ["npm run test", "cd backend && poetry run pytest"],
    ),
    "a back end that the root's pytest collects": (
        PYTEST | inside("api", PYTEST),
        ["pytest"],
    ),
    "a back end that the root's pytest passes by": (
        PYTEST | inside("api", PYTEST) | {"Makefile": "a:\n\tpytest tests"},
        ["pytest tests", "cd api && pytest"],
    ),
    "examples and fixtures": (
        inside("examples/a", PYTEST)
        | {"test/fixtures/a/Cargo.toml": "", "vendor/pom.xml": ""},
        [],
    ),
    "yarn": (
        {"yarn.lock": "", "package.json": package({"test": "x"})},
        ["yarn run test"],
    ),
    "a named manager": (
        {"package.json": package({"test": "x"}, packageManager="pnpm@9.0.0")},
        ["pnpm run test"],
    ),
    "a script for types that nothing runs": (
        {
            "package.json": package({"lint": "eslint", "typecheck": "tsc"}),
            ".gitlab-ci.yml": "script: npm run lint",
        },
        ["npm run lint"],
    ),
    "a linter that CI holds to changed lines": (
        {
            "package.json": package(
                {"lint": "eslint"}, devDependencies={"eslint-plugin-diff": "2"}
            )
        },
        [],
    ),
    "unit tests beside a browser's": (
        {"package.json": package({"test": "playwright test", "test:unit": "jest"})},
        ["npm run test:unit"],
    ),
}


@pytest.mark.parametrize(("files", "commands"), ECOSYSTEMS.values(), ids=ECOSYSTEMS)
def test_each_ecosystem_gets_its_own_checks(proposed, files, commands):
    assert proposed(files) == commands


@pytest.mark.parametrize(
    ("script", "setting"),
    [
        ("vitest", "CI=true "),
        ("tsc && vitest --coverage", "CI=true "),
        ("react-scripts test", "CI=true "),
        ("vitest run", ""),
        ("vitest run --exclude e2e", ""),
        ("jest --watchAll=false", ""),
        ("jest --watchman -w 2", ""),
        ("eslint --fix-dry-run . && prettier --check . && black --check .", ""),
        ("ng test --watch=false", ""),
        ("echo deploy --fix && mocha", ""),
    ],
)
def test_a_script_that_only_checks_is_proposed(proposed, script, setting):
    files = {"package.json": package({"test": script})}
    assert proposed(files) == [f"{setting}npm run test"]


UNFIT = [
    "eslint --fix .",
    "biome check --write",
    "prettier -w . && eslint",
    "vue-cli-service lint",
    "ruff format",
    "cargo +nightly fmt",
    "jest -u",
    "jest --updateSnapshot",
    "UPDATE_SNAPSHOTS=1 mocha",
    "jest --watch",
    "jest --watchAll --coverage",
    "mocha -w",
    "vitest watch",
    "ng test",
    "jest && npm publish",
    "terraform -chdir=a apply",
    "docker compose run app jest",
    "nyc mocha && codecov",
    "npx -y tsx e2e/run.ts",
    "./node_modules/.bin/jest -u",
]


@pytest.mark.parametrize("script", [*UNFIT, 'echo "Error: no test" && exit 1', ""])
def test_a_script_that_rewrites_watches_or_reaches_out_is_left_out(proposed, script):
    assert proposed({"package.json": package({"lint": script, "test": script})}) == []


def calling(script, **others):
    return {"package.json": package({"lint": script, **others}, workspaces=["tools/*"])}


def ways_to_call(command):
    """Projects whose `lint` script comes to run the command."""
    tool = {"tools/a/package.json": package({"lint": command})}
    turbo = json.dumps({"tasks": {"lint": {"dependsOn": ["^style"]}}})
    return {
        "another": calling("npm run a", a="yarn b", b=f"npm run a; {command}"),
        "pre": calling("eslint", prelint=command),
        "post of another": calling("pnpm a", a="eslint", posta=command),
        "a glob": calling("run-s 'lint:*'", **{"lint:js": command}),
        "concurrently": calling('concurrently "npm:a"', a=command),
        "a package": calling("turbo run lint") | tool,
        "a folder": calling("cd tools/a && npm run lint") | tool,
        "a prefix": calling("npm --prefix=tools/a run lint") | tool,
        "a task of turbo's": calling("turbo lint")
        | {"turbo.json": turbo, "tools/a/package.json": package({"style": command})},
        "a shell file": calling("./lint") | {"lint": f"#!/bin/sh\n{command}"},
        "a prerequisite": calling("make a") | {"Makefile": f"a: b\nb:\n\t@{command}"},
        "a variable": calling("make a")
        | {"Makefile": "include b.mk\na:\n\t$(B)", "b.mk": f"B ?= {command}"},
        "make again": calling("make a")
        | {"Makefile": "a:\n\t$(MAKE) -C b c", "b/Makefile": f"c:\n\t{command}"},
    }


@pytest.mark.parametrize("way", ways_to_call(""))
def test_a_script_is_judged_by_all_that_it_calls(proposed, way):
    assert proposed(ways_to_call("eslint .")[way]) == ["npm run lint"]
    assert proposed(ways_to_call("eslint --fix .")[way]) == []


def test_a_make_target_that_deploys_is_left_out(proposed):
    assert proposed({"Makefile": "test: up\n\t./t\n\nup:\n\tkubectl apply -f ."}) == []


@pytest.mark.parametrize("row", ["uv", "yarn", "CMake", "pyright", "make", "Flutter"])
def test_a_manifest_reads_the_same_as_windows_saves_it(proposed, row):
    files, commands = ECOSYSTEMS[row]
    saved = {
        name: text.replace("\n", "\r\n").encode("utf-8-sig")
        for name, text in files.items()
    }
    assert proposed(saved) == commands


@pytest.mark.parametrize(
    "data",
    [
        b"\xff\xfe\x00",
        b"\x80{[",
        b"[" * 9000,
        b"[1]",
        b'{"scripts": 1, "workspaces": {}}',
    ],
    ids=range(5),
)
def test_a_broken_manifest_suggests_none_of_its_scripts(proposed, data):
    names = "package.json pyproject.toml composer.json pubspec.yaml tox.ini Makefile"
    files = dict.fromkeys(names.split(), data)
    found = proposed(files | inside("a", files | {"Cargo.toml": data}))
    assert found == ["cd a && cargo test"]


def workspace(*names, script=None, **needs):
    """A pnpm workspace, whose packages each have a test."""
    files = {
        "package.json": package({"test": script} if script else {}),
        "pnpm-workspace.yaml": "packages: ['packages/*']",
        "pnpm-lock.yaml": "",
    }
    for name in names:
        dependencies = {f"@acme/{each}": "workspace:*" for each in needs.get(name, ())}
        files[f"packages/{name}/package.json"] = package(
            {"test": "jest"}, name=f"@acme/{name}", dependencies=dependencies
        )
    return files


def set_up(tmp_path, files):
    """Gives, for a path, the folders of the checks that `gz init` has made it run."""
    repo = Repo.create(tmp_path / "repo", files)
    repo.gz("init", "--no-git-hooks")
    entries = load_project(str(repo.root)).config.verify

    def folders(path):
        commands = (
            getattr(each, "run", each)
            for each in entries
            if compile_patterns(getattr(each, "paths", ["**"])).covers(path)
        )
        visits = (f"{command.rpartition(' && ')[0]} && pwd" for command in commands)
        printed = repo.run("sh", "-c", "; ".join(f"({each})" for each in visits)).out
        return {line.rpartition("/")[2] for line in printed.splitlines()}

    return folders


def test_a_packages_check_runs_for_all_that_it_depends_on(tmp_path):
    everyone = {"api", "web", "db", "core", "cli", "job", "solo"}
    files = workspace(*everyone, script="pnpm -r test", api=["db"], db=["core"])
    files["packages/cli/a.js"] = 'import "@acme/web/undeclared";'
    files["packages/job/src/a.js"] = 'require("../../web/a.js")'
    files["packages/solo/tsconfig.json"] = '{"extends": "../../tsconfig.json"}'
    files["tsconfig.json"] = '{"paths": {"@acme/api": []}}'
    files["packages/base.json"] = files["packages/untested/package.json"] = "{}"
    runs_for = set_up(tmp_path, files)
    assert runs_for("packages/core/a.js") == {"core", "db", "api"}
    assert runs_for("packages/api/a.js") == {"api"}
    assert runs_for("packages/web/a.js") == {"web", "cli", "job"}
    for shared in ("pnpm-lock.yaml", "new.config.js", "packages/base.json"):
        assert runs_for(shared) == everyone
    assert runs_for("packages/untested/a.js") == everyone


def test_python_and_go_packages_depend_on_each_other_by_name(tmp_path):
    project = "[project]\nname = '{}'\ndependencies = [{}]\n[tool.pytest]"
    files = {
        "core/pyproject.toml": project.format("Acme_Core", ""),
        "api/pyproject.toml": project.format("api", "'acme-core>=1'"),
        "lib/go.mod": "module example.com/acme/lib",
        "cli/go.mod": "module example.com/acme/cli\nrequire example.com/acme/lib v1",
    }
    tests = ("core/test_a.py", "api/test_a.py", "lib/a_test.go", "cli/a_test.go")
    runs_for = set_up(tmp_path, files | dict.fromkeys(tests, ""))
    assert runs_for("core/a.py") == {"core", "api"}
    assert runs_for("lib/a.go") == {"lib", "cli"}
    assert runs_for("cli/a.go") == {"cli"}


@pytest.mark.parametrize("home", ["", "packages/"])
def test_a_folders_name_is_only_text(tmp_path, home):
    names = ["a b", "a*b", "a-b", "{a,b}", "[ab]", "a", "it's $(x)", "-p", "!é", 'q"']
    runs_for = set_up(tmp_path, {f"{home}{name}/Cargo.toml": "" for name in names})
    for name in names:
        assert name in runs_for(f"{home}{name}/a.rs")
    assert runs_for(f"{home}it's $(x)/a.rs") == {"it's $(x)"}


def test_the_config_has_a_line_for_each_package(tmp_path):
    repo = Repo.create(tmp_path / "repo", workspace(*"abcdefg", a="b"))
    repo.gz("init", "--no-git-hooks")
    text = (repo / ".gzkit/hooks.toml").read_text()
    assert len(tomllib.loads(text)["verify"]) == 7
    assert (
        '\n    { run = "cd packages/a && pnpm run test", '
        'paths = ["**", "!packages/", "packages/{a,b}"] },\n'
    ) in text


@pytest.mark.parametrize(
    "script", ["vitest run", "turbo run test", "tsc && pnpm -r test"]
)
def test_a_root_script_that_does_more_than_call_the_packages_is_kept(proposed, script):
    assert proposed(workspace("a", "b", script=script)) == ["pnpm run test"]


def test_packages_get_their_own_checks_if_one_makes_the_root_script_unfit(proposed):
    files = workspace("a", "b", script="turbo run test")
    files["packages/b/package.json"] = package({"test": "jest -u"})
    assert proposed(files) == ["cd packages/a && pnpm run test"]


@pytest.mark.parametrize(
    ("build", "jobs", "commands"),
    [
        ("tsc", ["build test"], ["pnpm run build && pnpm run test"]),
        ("tsc && biome format --write", ["build test"], []),
        ("tsc", ["build", "test"], ["cd packages/a && pnpm run test"]),
        ("tsc", ["build test", "test"], ["cd packages/a && pnpm run test"]),
    ],
)
def test_a_workspace_is_built_first_if_ci_always_does_so(
    proposed, build, jobs, commands
):
    files = workspace("a")
    files["package.json"] = package({"build": build, "test": "pnpm -r test"})
    steps = ("\n- run: pnpm ".join(["steps:", *job.split()]) for job in jobs)
    files[".github/workflows/ci.yml"] = "\n".join(steps)
    assert proposed(files) == commands


def test_many_packages_share_one_check(proposed):
    names = [f"p{number}" for number in range(21)]
    assert proposed(workspace(*names)) == ["pnpm -r run test"]


def test_a_loop_over_many_packages_fails_if_any_does(proposed, tmp_path):
    names = [f"libs/p {number}" for number in range(21)]
    (loop,) = proposed({f"{name}/Cargo.toml": "" for name in names})
    assert loop.startswith("for each in libs/*/; do")
    script = f"cargo() {{ ! [ -e broken ]; }}; {loop}"
    Repo(tmp_path).run("sh", "-c", script)
    Repo(tmp_path).write("libs/p 13/broken", "")
    Repo(tmp_path).run("sh", "-c", script, code=1)


PRETTIER = "npx --no -- prettier --write --ignore-unknown"
FORMATTERS = {
    "uv run ruff format --force-exclude {changed:*.py *.pyi}": ECOSYSTEMS["uv"][0],
    "black {changed:*.py *.pyi}": {"pyproject.toml": "[tool.black]"},
    "black --force-exclude 'a|/(b/|c\\.py)|d' {changed:*.py *.pyi}": {
        "pyproject.toml": "[tool.black]\nexclude = 'a'\nforce-exclude = 'd'\n"
        "extend_exclude = '''\n/(\n  b/  # Generated\n  | c\\.py\n)\n'''"
    },
    "gofmt -w {changed:*.go !**/testdata/}": {"go.mod": "", "a/testdata/a.go": ""},
    f"{PRETTIER} {{changed}}": {"package.json": package({"format": "prettier -w ."})},
    f"{PRETTIER} --ignore-path .ignore {{changed:src/**/*.js src/**/*.ts ./*.md}}": {
        "package.json": package(
            {"format": "prettier --ignore-path=.ignore -w 'src/**/*.{js,ts}' '*.md'"}
        )
    },
}


@pytest.mark.parametrize(("command", "files"), FORMATTERS.items(), ids=range(6))
def test_a_formatter_gets_only_changed_files_that_are_its_own(tree, command, files):
    assert list(formatters(tree(files))) == [command]


@pytest.mark.parametrize(
    "script",
    [
        "prettier --no-semi -w .",
        "prettier -w '?(.)*.js'",
        "prettier -w '*.{js, ts}'",
        pytest.param(f"prettier -w '{'{a,b}' * 40}'", id="too many choices"),
    ],
)
def test_a_formatter_that_would_not_do_as_the_script_does_is_left_out(tree, script):
    assert list(formatters(tree({"package.json": package({"format": script})}))) == []


@pytest.fixture(scope="session")
def real_formatters(tmp_path_factory):
    """A folder with `.venv` and `node_modules`."""
    folder = tmp_path_factory.mktemp("formatters")
    npm_install(folder, "prettier@3", "@biomejs/biome@2")
    Repo(folder).run(sys.executable, "-m", "venv", ".venv")
    Repo(folder).run(folder / ".venv/bin/pip", "install", "black", "ruff")
    return folder


EXCLUDING = {
    "black": ("py", {"pyproject.toml": "[tool.black]\nexclude = '^/src/gen/$'"}),
    "black, verbose": (
        "py",
        {"pyproject.toml": "[tool.black]\nextend-exclude = '''\n/gen/ # Ours\n'''"},
    ),
    "black, included": ("py", {"pyproject.toml": "[tool.black]\ninclude = 'src/a.py'"}),
    "ruff": ("py", {"ruff.toml": "exclude = ['gen']\n[format]"}),
    "prettier": (
        "js",
        {
            "package.json": package({"format": "prettier -w ."}),
            ".prettierignore": "gen",
        },
    ),
    "prettier, by a glob": (
        "js",
        {"package.json": package({"format": "prettier -w src '!src/gen'"})},
    ),
    "biome": (
        "js",
        {
            "package.json": package({"format": "biome format --write"}),
            "biome.json": '{"files": {"includes": ["**", "!src/gen"]}}',
        },
    ),
}


@pytest.mark.full
@pytest.mark.parametrize(("extension", "files"), EXCLUDING.values(), ids=EXCLUDING)
def test_a_file_that_a_formatters_config_excludes_is_left_alone(
    tmp_path, real_formatters, extension, files
):
    repo = Repo.create(
        tmp_path / "repo", files | {".gitignore": ".venv\nnode_modules\n"}
    )
    for name in (".venv", "node_modules"):
        (repo / name).symlink_to(real_formatters / name)
    obpi_id = repo.init().start()
    ours = repo.write(f"src/a.{extension}", "x  =  1\n")
    generated = repo.write(f"src/gen/b.{extension}", "x  =  1\n")
    repo.gz("verify", obpi_id)
    assert ours.read_text().startswith("x = 1")
    assert generated.read_text() == "x  =  1\n"
