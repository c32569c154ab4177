"""The multi-file patch format, in a tool's call and in a shell command."""

import pytest

from gzhooks.gate.apply_patch import patch_call
from tests.hosts.support import patch_adding, patch_of
from tests.support import judge_command

UPDATE = ("*** Update File: a.py", "@@", "-x = 1", "+x = 2")


@pytest.mark.parametrize(
    ("patch", "written", "removed"),
    [
        (patch_of(*UPDATE, "*** Add File: b", "*** Delete File: c"), "a.py b", "c"),
        (patch_of(UPDATE[0], "*** Move to: b.py", *UPDATE[1:]), "b.py", "a.py"),
        (patch_adding("a.py").replace("\n", "\r\n"), "a.py", ""),
        (f"cat <<'EOF'\n{patch_adding('a.py')}EOF", "a.py", ""),
        (patch_of("  *** Add File: a.py  ", "+x", " *** Delete File: b"), "a.py", "b"),
        (patch_of("*** Add File:a:b.py", "+x"), "a:b.py", ""),
        (patch_of(*UPDATE, "\t*** Delete File: b"), "a.py", "b"),
        # These headers are lines of a file that tells of patches.
        (patch_of(*UPDATE, " *** Delete File: b", "-*** Add File: c"), "a.py", ""),
        (patch_of("*** Add File: a.py", "+x\f*** Delete File: b"), "a.py", ""),
        (patch_of("*** Move to: b.py"), "b.py", ""),
        (patch_of("*** Add File: ", "*** Add File: a\0b"), "", ""),
        ("No patch at all", "", ""),
    ],
)
def test_which_files_a_patch_names(patch, written, removed):
    call = patch_call("/project", patch)

    assert (" ".join(call.written), " ".join(call.removed)) == (written, removed)


@pytest.mark.parametrize(
    "command",
    [
        "apply_patch <<'EOF'\nPATCHEOF",
        "applypatch <<EOF\nPATCHEOF",
        "apply_patch 'PATCH'",
        "apply_patch <<< 'PATCH'",
        "true; apply_patch \"$(cat <<'EOF'\nPATCHEOF\n)\"",
        "cat <<'EOF' | apply_patch\nPATCHEOF",
        "echo 'PATCH' | apply_patch",
        "printf '%s' 'PATCH' | apply_patch",
        "printf '%s\\n' '*** Begin Patch' 'HEADER' '+x' '*** End Patch' | apply_patch",
        "printf '*** Begin Patch\\nHEADER\\n+x\\n*** End Patch\\n' | apply_patch",
        "bash -lc \"apply_patch 'PATCH'\"",
    ],
)
def test_a_patch_in_a_shell_command_is_judged_in_its_folder(project, command):
    command = command.replace("PATCH", patch_adding("new.py"))
    command = command.replace("HEADER", "*** Add File: new.py")

    assert judge_command(command, str(project.root)) is None
    verdict = judge_command(f"cd src && {command}", str(project.root))
    assert verdict.reason.startswith("src/new.py is guarded")


def test_a_patch_that_is_only_shown_or_saved_changes_nothing(project):
    patch = patch_adding("src/new.py")

    for command in (f"echo '{patch}' | wc", f"echo '{patch}' > notes | apply_patch"):
        assert judge_command(command, str(project.root)) is None
