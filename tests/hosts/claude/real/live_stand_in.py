"""Runs Claude Code in this terminal, against an API that a test scripts as it goes.

Start it in an empty network namespace. Its arguments are a folder, and then Claude
Code's command line. The model makes the next call in the folder's `script.jsonl`, and
ends its turn if there is none. Each request is added to `requests.jsonl`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from stand_in import bring_up_loopback, serve


def main():
    bring_up_loopback()
    folder, command = Path(sys.argv[1]), sys.argv[2:]
    with (folder / "script.jsonl").open() as script:

        def next_call(messages):
            call = json.loads(script.readline() or "null")
            with (folder / "requests.jsonl").open("a") as requests:
                print(json.dumps(messages), file=requests)
            return call

        environment = os.environ | {"ANTHROPIC_BASE_URL": serve(next_call)}
        return subprocess.run(command, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
