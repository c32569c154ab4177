"""Says which dependencies a change adds, removes or moves to another version."""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from gzhooks.flags.files import ChangedFile
from gzhooks.pipeline.events import Flag
from gzhooks.text import listed

_LOCK_FILES = {
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pixi.lock"),
    *("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
    *("bun.lock", "bun.lockb", "deno.lock", "Cargo.lock", "go.sum", "go.work.sum"),
    *("Gemfile.lock", "gradle.lockfile", "packages.lock.json", "composer.lock"),
    *("flake.lock", "mix.lock", "Package.resolved", "Podfile.lock", "pubspec.lock"),
}
_MOST_NAMES = 5

# Yields each dependency's name, and what is asked of it, such as a version.
_ManifestReader = Callable[[str], Iterator[tuple[str, str]]]


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in _LOCK_FILES


def dependencies(path: str, text: str | None) -> object:
    """A value that changes only when the file's dependencies do. None for none."""
    if is_lock_file(path):
        return text
    try:
        return _declared(path, text) or None
    except ValueError:
        return text


def lock_file_note(file: ChangedFile) -> Flag:
    return file.note("dependency-changed", "This lock file changed")


def dependency_flags(files: list[ChangedFile]) -> Iterator[Flag]:
    """Yield a note for each changed lock file, and each change of dependencies."""
    for file in files:
        if is_lock_file(file.path):
            if file.before != file.after:
                yield lock_file_note(file)
            continue
        try:
            old = _declared(file.old_path, file.before)
            new = _declared(file.path, file.after)
        except ValueError:
            message = (
                "This manifest cannot be parsed, so its dependencies may have changed"
            )
            yield file.note("dependency-changed", message)
            continue
        if old != new:
            yield file.note("dependency-changed", _difference(old, new))


def _declared(path: str, text: str | None) -> dict[str, list[str]]:
    """What the manifest asks of each dependency. Raises ValueError if it is broken."""
    found: dict[str, set[str]] = {}
    for pattern, read in _MANIFESTS:
        if text and fnmatchcase(f"/{path}", f"*/{pattern}"):
            for name, wanted in read(text):
                found.setdefault(name, set()).add(wanted)
            break
    return {name: sorted(found[name]) for name in sorted(found)}


def _difference(old: dict[str, list[str]], new: dict[str, list[str]]) -> str:
    groups = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "changed": [name for name in new if name in old and old[name] != new[name]],
    }
    parts = [
        f"{verb} {listed(names, _MOST_NAMES)}"
        for verb, names in groups.items()
        if names
    ]
    return f"Dependencies: {'; '.join(parts)}"


def _requirements(text: str) -> Iterator[tuple[str, str]]:
    for line in text.replace("\\\n", " ").split("\n"):
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if found := re.fullmatch(r"(\w[\w.-]*+)(?![\w.+-]*:)(.*)", line):
            name = re.sub(r"[-_.]+", "-", found[1]).lower()
            yield name, "".join(found[2].split())
        elif line:
            yield line, ""  # An option, such as another index, or a URL.


def _pyproject(text: str) -> Iterator[tuple[str, str]]:
    lists = (
        r"project\.(optional-)?dependencies.*|dependency-groups\.[^.]+"
        r"|build-system\.requires|tool\.(uv|pdm|hatch)\..*dependencies(\..*)?"
    )
    for key, values in _leaves(text, "toml"):
        if re.fullmatch(lists, key):
            yield from _requirements("\n".join(values))
    yield from _keys("toml", r"tool\.(?:poetry\..*dependencies|uv\.sources)")(text)


def _keys(syntax: str, tables: str) -> _ManifestReader:
    """A reader of manifests whose dependencies are the keys of these tables."""
    # Only TOML has tables under a name, and only JSON has names with dots.
    name = r"[^.]+" if syntax == "toml" else ".+"

    def read(text: str) -> Iterator[tuple[str, str]]:
        leaves = dict(_leaves(text, syntax))
        for key, values in leaves.items():
            # A package in the same repository has the project's own version.
            is_own_version = key.removesuffix(".version") + ".path" in leaves
            found = re.fullmatch(rf"(?:{tables})\.({name})(.*)", key)
            if found and not is_own_version:
                yield found[1], f"{found[2].removesuffix('.version')} {values}"

    return read


def _leaves(text: str, syntax: str) -> Iterator[tuple[str, list[str]]]:
    from gzhooks.flags.settings.documents import leaves, parse

    return leaves(parse(text, syntax))


def _lines(pattern: str) -> _ManifestReader:
    """A reader of manifests in which this pattern finds each name and its version."""

    def read(text: str) -> Iterator[tuple[str, str]]:
        for name, wanted in re.findall(rf"(?m)^[ \t]*{pattern}", text):
            yield name, re.sub(r"""[\s'"]""", "", wanted)

    return read


def _xml(text: str) -> Iterator[tuple[str, str]]:
    """Yield the dependencies of a Maven or a .NET project."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text.encode(errors="replace"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError from error

    def fields(element: ElementTree.Element) -> dict[str, str]:
        children = {_tag(child.tag): (child.text or "").strip() for child in element}
        return children | element.attrib

    properties: dict[str, str] = {}
    for element in root.iter():
        if _tag(element.tag) in ("properties", "PropertyGroup"):
            properties |= fields(element)
    for element in root.iter():
        if re.fullmatch(
            "dependency|plugin|Package(Reference|Version)", _tag(element.tag)
        ):
            own = fields(element)
            name = own.get("artifactId") or own.get("Include") or own.get("Update", "")
            version = own.get("version") or own.get("Version", "")
            yield name, properties.get(version.strip("${}()"), version)


def _tag(name: str) -> str:
    """An XML element's name without its namespace."""
    return name.rpartition("}")[2]


_GEMS = _lines(r"""(?:gem|\w+\.add_\w*dependency)[ (]+["']([^"'\n]+)["']([^#\n]*)""")
_GRADLE = _lines(
    r"""(?:\w*(?:[iI]mplementation|[aA]pi|Only|Processor)|classpath|kapt|ksp|id)"""
    r"""[ (]+(?:\w+\()?["']?([\w.-]+(?::[\w.-]+)?)(.*)"""
)
_MANIFESTS: tuple[tuple[str, _ManifestReader], ...] = (
    ("pyproject.toml", _pyproject),
    ("*requirements*.txt", _requirements),
    ("*requirements*.in", _requirements),
    (
        "package.json",
        _keys("json", r"\w*[dD]ependencies|(?:pnpm\.)?overrides|resolutions"),
    ),
    (
        "Cargo.toml",
        _keys(
            "toml", r"(?:(?:workspace|target\..*)\.)?[\w-]*dependencies|patch\.[^.]+"
        ),
    ),
    (
        "go.mod",
        _lines(r"(?:require |replace )?([\w.~/-]+) ((?:v\d|=>)\S*(?: [^/\s]\S*)*)"),
    ),
    ("Gemfile", _GEMS),
    ("*.gemspec", _GEMS),
    ("pom.xml", _xml),
    ("*.[cf]sproj", _xml),
    ("Directory.*.props", _xml),
    ("*.gradle", _GRADLE),
    ("*.gradle.kts", _GRADLE),
    ("*.versions.toml", _keys("toml", "versions|libraries|plugins")),
)
