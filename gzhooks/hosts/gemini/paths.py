"""Where Gemini's file tools will write. They rewrite a path after the hook has seen it.

They drop NULs and the `@` of a mention, take out `..` without looking at the disk, and
decode `%20` and its kin. `replace` also searches for a relative path that is missing.
"""

import os


def written(folder: str, path: str) -> str:
    """The file that `write_file` writes."""
    return _decoded(os.path.join(folder, _cleaned(folder, path)))


def edited(folder: str, path: str) -> tuple[str, ...]:
    """Each file that `replace` may edit."""
    direct = written(folder, path)
    if os.path.isabs(path):
        return (direct,)
    found = [direct] if os.path.exists(direct) else _search(folder, path)
    # The tool decodes what it has found once more.
    return tuple(map(_decoded, found)) or (direct,)


def _cleaned(folder: str, path: str) -> str:
    path = path.replace("\0", "")
    if not path.startswith("@"):
        return path
    # A folder such as `@types` keeps its name, if it is there.
    first_name = path.partition("/")[0]
    if first_name != "@" and os.path.exists(os.path.join(folder, first_name)):
        return path
    return path[1:].lstrip("/\\") or path


def _decoded(path: str) -> str:
    """As JavaScript decodes a URI: one bad escape leaves all of them as they are."""
    path = os.path.normpath(path)
    if "%" not in path:
        return path
    import re
    from urllib.parse import unquote

    if re.search(r"%(?![0-9A-Fa-f]{2})|%00", path):
        return path
    try:
        return os.path.normpath(unquote(path, errors="strict"))
    except UnicodeDecodeError:
        return path


def _search(folder: str, path: str) -> list[str]:
    """The unignored files of that name whose paths end as this one does.

    The tool gives up after some folders, so it may find any one of them.
    """
    from gzhooks.errors import GzError
    from gzhooks.git.run import project_files

    ending = _cleaned(folder, path)
    try:
        names = project_files(folder)
    except GzError:
        return []
    file_name = os.path.basename(ending)
    alike = (name for name in names if os.path.basename(name) == file_name)
    full_paths = (os.path.join(folder, name) for name in alike)
    return [full_path for full_path in full_paths if full_path.endswith(ending)]
