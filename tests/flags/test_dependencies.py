"""Which changes to a manifest or a lock file get a note, and what it names."""

import pytest

from gzhooks.flags.dependencies import dependencies, dependency_flags, is_lock_file
from gzhooks.flags.files import ChangedFile

POM = """<project xmlns="urn:pom"><version>{own}</version>
<properties><a.version>{a}</a.version></properties>
<dependency><artifactId>a</artifactId><version>${{a.version}}</version></dependency>
</project>"""

# fmt: off
CHANGES = [
    ("pyproject.toml", "[project]\ndependencies = ['a>=1', 'b']",
     "[project]\ndependencies = ['a>=2', 'c']", "added c; removed b; changed a"),
    ("pyproject.toml", "", "[dependency-groups]\ndev = ['a']", "added a"),
    ("pyproject.toml", "", "[tool.poetry.group.dev.dependencies]\na = '1'", "added a"),
    ("requirements/dev.txt", "a==1", "a==2 # why", "changed a"),
    ("requirements.txt", "", "--index-url https://a", "added --index-url https://a"),
    ("package.json", None, '{"devDependencies": {"@a/b.js": "1"}}', "added @a/b.js"),
    ("Cargo.toml", "[dependencies]\na = '1'", "[dependencies.a]\ngit = 'x'",
     "changed a"),
    ("Cargo.toml", "[target.'cfg(unix)'.dev-dependencies]\na = '1'", "", "removed a"),
    ("go.mod", "require (\n\ta.b/c v1.0.0\n)", "require a.b/c v1.1.0", "changed a.b/c"),
    ("Gemfile", "", "gem 'a', '~> 1'", "added a"),
    ("a.gemspec", "  s.add_development_dependency 'a'", "", "removed a"),
    ("pom.xml", POM.format(own=1, a=1), POM.format(own=1, a=2), "changed a"),
    ("build.gradle.kts", "", '  testImplementation("g:a:1")', "added g:a"),
    ("gradle/libs.versions.toml", "[versions]\na = '1'", "", "removed a"),
    ("src/A.csproj", "<Project/>",
     '<Project><PackageReference Include="A" Version="1"/></Project>', "added A"),
]
NO_CHANGES = [
    ("pyproject.toml", "[project]\nversion = '1'\ndependencies = ['A_b >= 1', 'c']",
     "[project]\nversion = '2'\ndependencies = ['c', 'a-b>=1']"),
    ("package.json", None, '{"version": "2", "scripts": {"a": "b"}}'),
    ("Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = {version = '1'}"),
    ("Cargo.toml", "[dependencies]\na = {path = 'a', version = '1'}",
     "[dependencies]\na = {path = 'a', version = '2'}"),
    ("go.mod", "go 1.21\nrequire a v1.0.0 // indirect", "go 1.22\nrequire a v1.0.0"),
    ("Gemfile", "gem 'a'", 'gem "a" # why'),
    ("pom.xml", POM.format(own=1, a=1), POM.format(own=2, a=1)),
    ("uv.lock", "a", "a"),
    ("main.py", "a", "b"),
]
# fmt: on


def notes(path, old, new):
    found = list(dependency_flags([ChangedFile(path, old, new)]))
    assert all((f.kind, f.level) == ("dependency-changed", "note") for f in found)
    is_changed = repr(dependencies(path, old)) != repr(dependencies(path, new))
    assert is_changed == bool(found)
    return [flag.message for flag in found]


@pytest.mark.parametrize(("path", "old", "new", "expected"), CHANGES)
def test_a_note_names_what_was_added_removed_and_changed(path, old, new, expected):
    assert notes(path, old, new) == [f"Dependencies: {expected}"]


@pytest.mark.parametrize(("path", "old", "new"), NO_CHANGES)
def test_a_version_bump_or_a_new_layout_is_no_change(path, old, new):
    assert notes(path, old, new) == []


def test_a_lock_file_is_noted_without_being_parsed():
    assert is_lock_file("web/pnpm-lock.yaml")
    assert notes("web/pnpm-lock.yaml", "[", "[[") == ["This lock file changed"]


@pytest.mark.parametrize("path", ["package.json", "Cargo.toml", "pom.xml"])
def test_a_broken_manifest_is_noted(path):
    (message,) = notes(path, None, "<{\udcff")
    assert "cannot be parsed" in message
