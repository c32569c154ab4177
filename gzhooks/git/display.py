"""Showing a patch and editing a message, which other modules of `git` do."""

from gzhooks.git import patches
from gzhooks.git.commit import edit_message, has_chosen_editor
from gzhooks.git.repository import Repository
from gzhooks.git.versions import Changes

__all__ = ["PatchDisplay", "edit_message", "has_chosen_editor"]


def PatchDisplay(repository: Repository, changes: Changes) -> patches.PatchDisplay:
    return repository.display(changes)
