"""An adapter that posts each event to a URL, as a signed CloudEvent.

Register it with: gz adapter add -- gzhooks-webhook URL
The signing secret comes from GZHOOKS_WEBHOOK_SECRET.
"""

import argparse
import os
import sys

import msgspec

from gzhooks.delivery import jsonfile, webhook
from gzhooks.streams import prepare_streams


def main(argv: list[str] | None = None) -> int:
    prepare_streams()
    parser = argparse.ArgumentParser(
        prog="gzhooks-webhook",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("url", metavar="URL")
    parser.add_argument("event_file", metavar="EVENT_FILE", help="added by the drain")
    parser.add_argument(
        "--source",
        default="gzhooks",
        metavar="URI",
        help="names this project to the receiver",
    )
    parser.add_argument(
        "--timeout", type=float, default=20, metavar="SECONDS", help="default: 20"
    )
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--contract", choices=["3"], help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args(argv)
    if not (args.source and 0 < args.timeout <= 600):
        parser.error(
            "--source must not be empty, and --timeout must be above 0 and at most 600"
        )
    secret = os.environ.get(webhook.SECRET_VARIABLE, "")
    try:
        event = jsonfile.read(args.event_file)
        reply = webhook.send(
            event, args.url, secret, source=args.source, timeout=args.timeout
        )
    except (OSError, jsonfile.Malformed) as error:
        parser.error(f"EVENT_FILE is not an event: {error}")
    sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
    return 0
