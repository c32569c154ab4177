"""An adapter that logs each call, then takes its script's next step or succeeds."""

import json
import os
import sys
import time

folder, event_file, *flags = sys.argv[1:]
with open(event_file, encoding="utf-8") as file:
    event = json.load(file)
with open(f"{folder}/script.json") as file:
    script = json.load(file)
with open(f"{folder}/calls.jsonl", "a+") as log:
    log.seek(0)
    number = len(log.readlines())
    call = {
        "event": event,
        "flags": flags,
        "cwd": os.getcwd(),
        "pid": os.getpid(),
        "file": event_file,
    }
    call |= {"mode": os.stat(event_file).st_mode & 0o777, "stdin": sys.stdin.read()}
    log.write(json.dumps(call) + "\n")

step = script[number] if number < len(script) else {}
if "run" in step:
    exec(
        step.pop("run"),
        {"os": os, "sys": sys, "time": time, "folder": folder, "event": event},
    )
print(json.dumps({"event_id": event["event_id"], "status": "succeeded", **step}))
