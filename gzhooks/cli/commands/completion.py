"""Print a script that makes your shell complete commands, flags and run ids.

For bash or zsh, put `eval "$(gzhooks completion SHELL)"` in its start-up file. For
fish, put `gzhooks completion fish | source` there.
"""

import argcomplete

from gzhooks.cli.console import Parser, is_gz_ours, say_json


def build_parser() -> Parser:
    parser = Parser("completion", __doc__)
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    programs = ["gz", "gzhooks"] if is_gz_ours() else ["gzhooks"]
    script = argcomplete.shellcode(programs, use_defaults=False, shell=args.shell)
    if args.json:
        say_json({"shell": args.shell, "script": script})
    else:
        # The script holds control characters that the shell needs as they are.
        print(script)
    return 0
