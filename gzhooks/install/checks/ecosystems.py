"""The table of ecosystems: how to know each one, and the commands that it suggests."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gzhooks.flags.settings.documents import table
from gzhooks.install.checks import node, python, scripts
from gzhooks.install.checks.folder import Folder
from gzhooks.install.checks.scripts import JUSTFILES, MAKEFILES, is_fit, is_in_use
from gzhooks.text import quoted

# Gives commands to run in a folder that has one of the ecosystem's manifests.
_Suggestions = Callable[[Folder], Iterable[str]]

_TASKS = ("test", "tests", "check")
_DOTNET = "*.sln *.slnx *.csproj *.fsproj"
_RAKE_TEST = re.compile(
    r"""TestTask\.(new|create)(?![( ]*[:"'](?!test\b))|task\W+test\b(?!:\w)"""
)
# An option that builds the tests or gets what they need, and is off unless asked for.
_CMAKE_TESTS_OFF = re.compile(
    r"(?im)^\s*(?:cmake_dependent_)?option *\(\s*(?!\w*(?:DISABLE|SKIP|NO|WITHOUT)_)"
    r"((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[a-z0-9]+_TESTS?"
    r"|(?:\w+_)?(?:DOWNLOAD|FETCH)_(?:DEPS|DEPENDENCIES|GTEST|GOOGLETEST|CATCH2?))"
    r'\s+"[^"]*"\s*(?:OFF\b|FALSE\b|\))'
)


def _none(folder: Folder) -> Iterable[str]:
    return ()


class Ecosystem(NamedTuple):
    # Globs, for the files by which a folder is one of its packages.
    manifests: str
    tests: _Suggestions
    linters: _Suggestions = _none
    formatters: _Suggestions = _none
    # False if a package's commands also take in the packages below it.
    nests: bool = False


def _command(command: str, *, given: str = "*", saying: str = "") -> _Suggestions:
    """Suggest the command if any file matches the globs `given` and the regex."""

    def suggest(folder: Folder) -> Iterator[str]:
        found = (each for each in folder.walk() if each.find(given))
        if any(not saying or re.search(saying, each.text(given)) for each in found):
            yield command

    return suggest


def _task(runner: str, tasks: Callable[[Folder], dict[str, str]]) -> _Suggestions:
    """The project's own task for its tests, if it is fit. Of several, the one in CI."""

    def suggest(folder: Folder) -> Iterator[str]:
        commands = [f"{runner} {name}" for name in _TASKS if name in tasks(folder)]
        ci = scripts.ci_text(folder)
        in_ci = [each for each in commands if re.search(rf"\b{each}(?![\w:-])", ci)]
        for command in (in_ci or commands)[:1]:
            if is_fit(folder, command):
                yield command

    return suggest


def _first(*choices: _Suggestions) -> _Suggestions:
    def suggest(folder: Folder) -> Iterable[str]:
        return next(filter(None, (list(choice(folder)) for choice in choices)), [])

    return suggest


def _wrapper(folder: Folder, script: str, otherwise: str) -> str:
    """The project's own script that starts a tool, or else the tool."""
    if not folder.find(script):
        return otherwise
    is_executable = os.access(folder.on_disk(script), os.X_OK)
    return f"./{script}" if is_executable else f"bash {script}"


def _cargo(folder: Folder) -> Iterator[str]:
    is_workspace = "workspace" in folder.document("Cargo.toml")
    yield "cargo test --workspace" if is_workspace else "cargo test"


def _go(folder: Folder) -> Iterator[str]:
    # Terratest's tests create real infrastructure.
    if "gruntwork-io/terratest" in folder.text("go.mod"):
        return
    if folder.parents and not folder.holds("*_test.go"):
        return
    # End-to-end tests need a running system, and those with no build tag would run.
    end_to_end = (each for each in folder.walk() if "/e2e" in f"/{each.path}")
    texts = (each.read(name) for each in end_to_end for name in each.find("*_test.go"))
    if any("//go:build" not in text for text in texts):
        yield "go test $(go list ./... | grep -v /e2e)"
    else:
        yield "go test ./..."


def _gofmt(folder: Folder) -> Iterator[str]:
    names = {each.name for each in folder.walk()}
    skipped = [f" !**/{name}/" for name in ("testdata", "vendor") if name in names]
    yield f"gofmt -w {{changed:*.go{''.join(skipped)}}}"


def _maven(folder: Folder) -> Iterator[str]:
    pom = re.sub(r"(?s)<!--.*?-->|<profiles>.*</profiles>", "", folder.text("pom.xml"))
    # A formatter with such a goal rewrites the sources in every build.
    if re.search(r"<goal>(apply|format|sort|write)</goal>", pom):
        return
    # A parent's goals are not in sight, but CI turns off those that would rewrite.
    ci = scripts.ci_text(folder)
    turned_off = re.search(r"(license|formatter|fmt|sort|rewrite)\.skip", ci)
    if turned_off and "<parent>" in pom:
        return
    # Modules may need each other's jars, but these plugins need a key or a daemon then.
    in_use = re.sub(r"(?s)<pluginManagement>.*?</pluginManagement>", "", pom)
    stops_early = re.search(r"(gpg|docker|jib|kubernetes)[\w-]*-plugin", in_use)
    verifies = re.search(r"\bmvnw? .*\bverify\b", ci)
    phase = "verify" if verifies and not stops_early else "test"
    yield f"{_wrapper(folder, 'mvnw', 'mvn')} -B {phase}"


def _gradle(folder: Folder) -> Iterator[str]:
    build = folder.text("build.gradle* settings.gradle*")
    formats = re.search(r"(dependsOn|finalizedBy).*(spotlessApply|ktlintFormat)", build)
    if not formats and "pom.xml" not in folder.files:
        # This plugin uploads a report of each build, unless it is told not to.
        scans = re.search(r"develocity|buildScan|gradle\.enterprise", build)
        option = " --no-scan" if scans else ""
        # Unlike `test`, every kind of project has this task.
        yield f"{_wrapper(folder, 'gradlew', 'gradle')} check{option}"


def _dotnet(folder: Folder) -> Iterator[str]:
    solutions = folder.find("*.sln *.slnx")
    sign = "(?i)test|spec" if solutions else r"Test\.Sdk|MSTest"
    candidates = solutions or folder.find(_DOTNET)
    tested = [each for each in candidates if re.search(sign, folder.read(each))]
    if tested and len(folder.find("*.sln *.slnx *.*proj")) == 1:
        yield "dotnet test"
    elif tested:
        # The shortest name is that of the main one.
        target = quoted(f"./{min(tested, key=len)}")
        settings = "".join(
            each.text("global.json") for each in (folder, *folder.parents)
        )
        if "Microsoft.Testing.Platform" in settings:
            target = f"--solution {target}" if solutions else f"--project {target}"
        yield f"dotnet test {target}"


def _ruby(folder: Folder) -> Iterator[str]:
    gems = folder.text("Gemfile *.gemspec")
    if folder.holds("*_spec.rb") and (".rspec" in folder.files or "rspec" in gems):
        yield "bundle exec rspec"
    elif folder.find("bin/rails") and folder.find("config/application.rb"):
        yield from _command("bin/rails test", given="*_test.rb")(folder)
    elif _RAKE_TEST.search(folder.text("Rakefile")):
        yield "bundle exec rake test"


def _rubocop(folder: Folder) -> Iterator[str]:
    is_installed = "rubocop" in folder.text("Gemfile *.gemspec")
    is_used = ".rubocop.yml" in folder.files and is_in_use(folder, "rubocop")
    if (
        is_installed
        and is_used
        and is_fit(folder, f"rubocop {folder.text('.rubocop')}")
    ):
        yield "bundle exec rubocop"


def _phpunit(folder: Folder) -> Iterator[str]:
    if folder.find("phpunit.xml phpunit.xml.dist phpunit.dist.xml"):
        required = table(folder.document("composer.json"), "require-dev")
        if "pestphp/pest" in required:
            yield "vendor/bin/pest"
        elif "symfony/phpunit-bridge" in required and "phpunit/phpunit" not in required:
            yield "vendor/bin/simple-phpunit"
        else:
            yield "vendor/bin/phpunit"


def _dart(folder: Folder) -> Iterator[str]:
    dependencies = table(folder.document("pubspec.yaml"), "dependencies")
    if "test" in folder.folders and folder.folders["test"].holds("*_test.dart"):
        yield "flutter test" if "flutter" in dependencies else "dart test"


def _haskell(folder: Folder) -> Iterable[str]:
    is_cabal_in_ci = re.search(r"\bcabal (v2-)?test", scripts.ci_text(folder))
    uses_stack = "stack.yaml" in folder.files and not is_cabal_in_ci
    command = "stack test" if uses_stack else "cabal test all"
    suites = r"(?im)^(test-suite|tests:)"
    return _command(command, given="*.cabal package.yaml", saying=suites)(folder)


def _just(folder: Folder) -> Iterable[str]:
    needs_argument = re.search(r"(?m)^@?test +[+$]?\w+[ :]", folder.text(JUSTFILES))
    return () if needs_argument else _task("just", scripts.just_recipes)(folder)


def _build_folder(folder: Folder) -> str:
    return "build-check" if "build" in {*folder.folders, *folder.files} else "build"


def _cmake(folder: Folder) -> Iterator[str]:
    lists = folder.text("CMakeLists.txt")
    if re.search(r"(?im)^\s*(enable_testing *\(|include *\( *CTest\b)", lists):
        options = "".join(f" -D{name}=ON" for name in _CMAKE_TESTS_OFF.findall(lists))
        build = _build_folder(folder)
        test = f"ctest --test-dir {build} --output-on-failure --no-tests=error"
        yield f"cmake -B {build}{options} && cmake --build {build} && {test}"


def _meson(folder: Folder) -> Iterable[str]:
    build = _build_folder(folder)
    command = f"meson setup {build} && meson test -C {build}"
    return _command(command, given="meson.build", saying=r"(?m)^\s*test *\(")(folder)


def _terraform(folder: Folder) -> Iterator[str]:
    """The checks that need no credentials. `terraform test` creates real resources."""
    yield "terraform fmt -check -recursive"
    is_wanted = not folder.parents or is_in_use(folder, "(terraform|tofu).validate")
    # A module that takes providers from its caller is not valid alone.
    if not is_wanted or "configuration_aliases" in folder.text("*.tf"):
        return
    # With the usual data folder, `init` would use a backend that was set up earlier.
    has_backend = re.search(r'(?m)^\s*(backend +"|cloud *\{)', folder.text("*.tf"))
    terraform = "TF_DATA_DIR=.terraform/check terraform" if has_backend else "terraform"
    lock = " -lockfile=readonly" if ".terraform.lock.hcl" in folder.files else ""
    yield f"{terraform} init -backend=false -input=false{lock} && {terraform} validate"


# Every row that fits a folder counts. rustfmt is no formatter here, as it also formats
# each module that a file declares.
LANGUAGES = (
    Ecosystem(
        python.MANIFESTS, python.tests, python.linters, python.formatters, nests=True
    ),
    Ecosystem("package.json", node.tests, node.linters, node.formatters, nests=True),
    Ecosystem("Cargo.toml", _cargo),
    Ecosystem("go.mod", _go, formatters=_gofmt, nests=True),
    Ecosystem("pom.xml", _maven),
    Ecosystem("settings.gradle* build.gradle*", _gradle),
    Ecosystem(_DOTNET, _dotnet),
    Ecosystem("Gemfile", _ruby, _rubocop),
    Ecosystem(
        "composer.json", _first(_task("composer", scripts.composer_scripts), _phpunit)
    ),
    Ecosystem("mix.exs", _command("mix test", given="*_test.exs")),
    Ecosystem(
        "Package.swift",
        _command("swift test", given="Package.swift", saying="testTarget"),
    ),
    Ecosystem("pubspec.yaml", _dart, nests=True),
    Ecosystem("build.sbt", _command("sbt test")),
    Ecosystem("project.clj", _command("lein test")),
    Ecosystem("stack.yaml cabal.project *.cabal", _haskell),
    Ecosystem("dune-project", _command("dune runtest")),
    Ecosystem("deno.json deno.jsonc", _task("deno task", scripts.deno_tasks)),
)
# These serve any language. The first that fits counts, where no language gave a test.
BUILD_TOOLS = (
    Ecosystem(JUSTFILES, _just),
    Ecosystem(MAKEFILES, _task("make", scripts.make_targets)),
    Ecosystem("CMakeLists.txt", _cmake),
    Ecosystem("meson.build", _meson),
    Ecosystem(
        "build.zig",
        _command("zig build test", given="build.zig", saying=r'step\(\s*"test"'),
    ),
    Ecosystem(
        "Makefile.am", _command("make check", given="Makefile.am", saying=r"\bTESTS\b")
    ),
    Ecosystem(
        "MODULE.bazel WORKSPACE WORKSPACE.bazel",
        _command("bazel test //...", given="BUILD BUILD.bazel", saying=r"_test\("),
    ),
    Ecosystem("*.tf", _terraform),
)
