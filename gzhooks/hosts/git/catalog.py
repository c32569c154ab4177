"""The former name of `gzhooks.hosts.git`."""

from gzhooks.hosts.git import *  # noqa: F403
