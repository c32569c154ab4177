"""Remove our hooks, and only ours. The ledger, the config and the briefs stay."""

from gzhooks.agents import local_files
from gzhooks.cli.console import Parser, answer
from gzhooks.config.locate import require_root
from gzhooks.config.planned import PlannedFiles
from gzhooks.hosts.host import all_hosts
from gzhooks.text import listed


def build_parser() -> Parser:
    parser = Parser("uninstall", __doc__)
    parser.add_argument(
        "--dry-run", action="store_true", help="show the changes and make none"
    )
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    hosts, planned = all_hosts(), PlannedFiles(require_root())
    for host in hosts:
        host.plan_removal(planned)
    data = {"changed": list(planned.changed)}
    if args.dry_run:
        diff = planned.diff()
        return answer(args.json, {**data, "diff": diff}, diff or "Nothing to change.")

    planned.apply()
    lines = [f"Removed our hooks from {name}" for name in planned.changed]
    if not lines:
        lines.append("No hooks of ours were registered.")
    shared = listed([name for name in planned.changed if name not in local_files()])
    if shared:
        lines.append(f"Committing {shared} removes the hooks for your teammates too.")
    for host in hosts:
        lines += host.deactivate(planned.root)
    lines.append("The ledger, the config and the briefs stay.")
    return answer(args.json, data, "\n".join(lines))
