"""A plan's spec directory: its files, and guarded access to its document."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path

from gzhooks import disk
from gzhooks.delivery.lifecycle import document as shape
from gzhooks.delivery.lifecycle.document import PlanDocument, refusal
from gzhooks.delivery.outbox import jsonfile
from gzhooks.delivery.outbox.guard import guarded
from gzhooks.delivery.outbox.registration import find_root
from gzhooks.hints import Hint, NextCommand
from gzhooks.project.layout import program_in
from gzhooks.text import one_line


class Store:
    def __init__(self, spec_dir: str) -> None:
        if not os.path.isdir(spec_dir):
            message = f"{one_line(spec_dir)} is not a directory."
            raise refusal(
                "BAD_SPEC_DIR", message, "Name the folder that holds the plan's spec."
            )
        self.folder = os.path.abspath(spec_dir)
        self.plan_id = os.path.basename(self.folder)
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", self.plan_id):
            message = (
                "A plan takes its id from its folder, "
                f"and {self.plan_id!r} is not a valid id."
            )
            raise refusal(
                "BAD_PLAN_ID",
                message,
                "Rename it with lowercase letters, digits and hyphens.",
            )
        self.root = find_root(self.folder)
        self.path = os.path.join(self.folder, "lifecycle.json")
        self.lock = os.path.join(self.folder, ".lifecycle.lock")

    def command(self, action: str, *words: str) -> NextCommand:
        """What to type, from the current folder."""
        spec_dir = os.path.relpath(self.folder)
        return program_in(self.root).lifecycle(action, spec_dir, *words)

    def guard(self) -> AbstractContextManager[None]:
        return guarded(self.lock)

    def find(self) -> PlanDocument | None:
        try:
            document = shape.parse(jsonfile.read(self.path), self.path)
        except FileNotFoundError:
            return None
        except jsonfile.Malformed as error:
            raise shape.damaged(self.path, "CORRUPT", error) from None
        if document.plan.plan_id != self.plan_id:
            message = (
                f"{self.path} is for the plan {one_line(document.plan.plan_id)}, "
                f"not {self.plan_id}."
            )
            raise refusal(
                "PLAN_MISMATCH", message, "Give the folder its old name back."
            )
        return document

    def load(self) -> PlanDocument:
        document = self.find()
        if document:
            return document
        command = self.command(
            "transition", "spec-approved", "--artifact", "spec:spec:FILE"
        )
        raise refusal(
            "NOT_FOUND",
            f"{self.path} does not exist.",
            Hint("To start one:", command),
        )

    def save(self, document: PlanDocument) -> None:
        data = jsonfile.pretty(document)
        if len(data) > jsonfile.LIMIT:
            message = f"{self.path} would be larger than the limit of 16 MiB."
            raise refusal("PERSISTENCE", message, "Carry on in a new plan.")
        disk.replace(self.path, data)

    def plan_folder(self, document: PlanDocument) -> str | None:
        """Never relative to the current folder, so every command finds the same."""
        stored = document.plan.plan_dir
        return os.path.normpath(os.path.join(self.root, stored)) if stored else None

    def portable(self, folder: str) -> str:
        """Relative to the project root if it can be, so it holds in any clone."""
        real, root = Path(folder).resolve(), Path(self.root).resolve()
        in_project = self.root != self.folder and real.is_relative_to(root)
        if in_project:
            return real.relative_to(root).as_posix()
        return os.path.abspath(folder)
