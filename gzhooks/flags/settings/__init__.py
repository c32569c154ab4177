"""Finds where CI, a tool's config or our own now runs or demands less.

`kinds.py` knows the files, and `documents.py` parses them. `jobs.py` lists the checks
that a file runs, with the help of `commands.py`, and `tools.py` reads tools' settings.
Both come down to the terms of `terms.py`, such as a filter or a threshold. `pairing.py`
finds what became of each check, and `change.py` puts it all together as warnings.

A change with no such file loads only the first of those.
"""

from collections.abc import Iterator

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.settings.kinds import kind_of
from gzhooks.pipeline.events import Flag


def holds_settings(path: str) -> bool:
    """True if a file at this path can hold CI, test, coverage or lint settings."""
    return kind_of(path) is not None


def check_settings(path: str, text: str | None) -> object:
    """A value that changes only when the file's check settings do. None for none."""
    kind = kind_of(path)
    if kind is None or text is None:
        return None
    if kind.owner:
        return text

    from gzhooks.flags.settings.documents import parse
    from gzhooks.flags.settings.tools import sections

    try:
        return sections(parse(text, kind.syntax), owner=None) or None
    except ValueError:
        return text


def settings_flags(files: list[ChangedFile]) -> Iterator[Flag]:
    """Yield a warning for each weakened check, and a note for other changes to CI."""
    kinds = {file: kind_of(file.path) or kind_of(file.old_path) for file in files}
    ours = {file: kind for file, kind in kinds.items() if kind}
    if not ours:
        return

    from gzhooks.flags.settings.change import SettingsChange

    change = SettingsChange(files)
    for file in ours:
        try:
            change.read(file)
        except ValueError as error:
            yield file.not_read(str(error))

    warnings = change.warnings()
    yield from warnings

    warned = {warning.path for warning in warnings}
    for file, kind in ours.items():
        if kind.is_ci and file.path not in warned:
            yield file.note("ci-changed", f"This CI file {_what_happened(file)}")


def _what_happened(file: ChangedFile) -> str:
    if file.before is None:
        return "is new"
    if file.after is None:
        return "is deleted"
    return "changed" if file.old_path == file.path else "is renamed"
