"""The former name of `gzhooks.hosts.claude`."""

from gzhooks.hosts.claude import *  # noqa: F403
