"""A run reviewed: its chance of winning floor by floor, and its costly choices and fights."""
