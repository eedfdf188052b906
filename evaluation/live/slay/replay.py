"""Moved to `log`."""

from evaluation.live.slay.log import read_records, replay

__all__ = ["read_records", "replay"]
