"""The earlier place of `check_trunk_push`."""

from gzhooks.audit.range import check_trunk_push

__all__ = ["check_trunk_push"]
