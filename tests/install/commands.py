"""Finds every command that a user can run. It needs the standard library alone."""

import re

PACKAGES = ("envs", "evaluation", "harnesses", "training")
RUNS = re.compile(r'^if __name__ == "__main__":$', re.MULTILINE)
#: Our own worker processes are run as modules too, but take no flags.
TAKES_FLAGS = re.compile(r"\b(run_command|argparse)\b")


def find_commands(root):
    """The module names to put after `python -m`, for the packages in the folder `root`."""
    names = []
    for path in sorted(path for package in PACKAGES for path in (root / package).rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        if path.stem == "__main__" or (RUNS.search(text) and TAKES_FLAGS.search(text)):
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            names.append(name.removesuffix(".__main__"))
    return names
