"""Remove our hooks, and only ours. The ledger, the config and the briefs stay."""

from gzhooks.cli.console import Parser, answer
from gzhooks.config.layout import LOCAL_SETTINGS, SHARED_SETTINGS
from gzhooks.config.locate import require_root
from gzhooks.config.planned import Edits
from gzhooks.hosts.claude.settings import unregister
from gzhooks.hosts.git import setup
from gzhooks.text import listed


def main(argv: list[str]) -> int:
    parser = Parser("uninstall", __doc__)
    parser.add_argument(
        "--dry-run", action="store_true", help="show the changes and make none"
    )
    args = parser.parse_args(argv)
    edits = Edits(require_root())
    for name in (LOCAL_SETTINGS, SHARED_SETTINGS):
        edits.change_settings(name, unregister)
    for name, content in setup.config_without_hooks(edits.root).items():
        edits.write(name, content)
    data = {"changed": list(edits.changed)}
    if args.dry_run:
        diff = edits.diff()
        return answer(args.json, {**data, "diff": diff}, diff or "Nothing to change.")
    edits.apply()
    lines = [f"Removed our hooks from {name}" for name in edits.changed] or [
        "No hooks of ours were registered."
    ]
    if shared := [name for name in edits.changed if name != LOCAL_SETTINGS]:
        lines.append(
            f"Committing {listed(shared)} removes the hooks for your teammates too."
        )
    lines += setup.switch_off(edits.root)
    return answer(
        args.json,
        data,
        "\n".join([*lines, "The ledger, the config and the briefs stay."]),
    )
