"""Kaggle's Orbit Wars: its official engine, its clock, and a host for agent files."""

MAIN_FILE, ARCHIVE_FILE = "main.py", "submission.tar.gz"
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar")
