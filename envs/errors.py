"""The error that bad input gets, and helpers for its message. This module runs on Python 3.7."""

from harnesses.errors import SparringError, nearest, one_line, printable, unknown, whole_number

__all__ = ["SparringError", "nearest", "one_line", "printable", "unknown", "whole_number"]
