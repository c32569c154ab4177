"""Loads the bash grammar's compiled module alone.

`import tree_sitter_bash` brings in pathlib, tempfile and shutil for a feature that we do not use, and that
takes longer than all the rest of judging a command.
"""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language


def load_bash() -> Language:
    package = find_spec("tree_sitter_bash")
    spec = package and PathFinder.find_spec(
        "tree_sitter_bash._binding", package.submodule_search_locations
    )
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("tree-sitter-bash is not installed")
    spec.loader.exec_module(binding := module_from_spec(spec))
    return Language(binding.language())
