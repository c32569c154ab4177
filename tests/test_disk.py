"""Durable writes as macOS needs them, with its call stood in for on any system."""

import errno
import fcntl
import os

import pytest

from gzhooks import disk
from gzhooks.ledger.files import append
from gzhooks.project.config import find_project

F_FULLFSYNC = 51
OBPI = "OBPI-0.1.0-01-work"


def watch_syncs(monkeypatch, error_number=None):
    """Give `fcntl` the full sync, and list each sync with the inode that it was for."""
    syncs = []
    real_fcntl, real_fsync = fcntl.fcntl, os.fsync

    def control(descriptor, command, *arguments):
        if command != F_FULLFSYNC:
            return real_fcntl(descriptor, command, *arguments)
        if error_number:
            raise OSError(error_number, os.strerror(error_number))
        syncs.append(("full", os.fstat(descriptor).st_ino))
        return 0

    def fsync(descriptor):
        syncs.append(("fsync", os.fstat(descriptor).st_ino))
        real_fsync(descriptor)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", fsync)
    return syncs


@pytest.mark.parametrize(
    ("refusal", "kind"),
    [
        (None, "full"),
        (errno.ENOTSUP, "fsync"),
        (errno.EINVAL, "fsync"),
        (errno.ENOTTY, "fsync"),
    ],
)
def test_every_durable_write_is_a_full_sync_unless_the_file_system_refuses(
    project, monkeypatch, refusal, kind
):
    monkeypatch.chdir(project.root)
    found = find_project()
    ledger, notes = project / found.ledger_for(OBPI), project / "src/notes"
    ledger.unlink(missing_ok=True)
    syncs = watch_syncs(monkeypatch, refusal)

    append(found, OBPI, [b"{}\n"])
    disk.replace(str(notes), b"text")

    synced = [ledger, ledger.parent, ledger.parent.parent, notes, notes.parent]
    assert syncs == [(kind, path.stat().st_ino) for path in synced]


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOSPC, errno.EDQUOT])
def test_a_full_sync_that_fails_fails_the_command_and_leaves_no_event(
    project, monkeypatch, number
):
    obpi = project.start()
    syncs = watch_syncs(monkeypatch, number)

    error = project.refusal("obpi", "block", obpi, "--reason", "waiting")

    assert os.strerror(number) in error["message"]
    assert syncs == []
