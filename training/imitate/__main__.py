"""python -m training.imitate collect|clone"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from evaluation.display import print_figures
from evaluation.results import WINS_SUFFIX
from harnesses.command import SUCCESS, pick_command, print_result, read_flags, run_command
from training.imitate.collecting import CollectSettings, collect
from training.imitate.plan import CloneSettings, CloneShares
from training.settings.schema import ConfigFlag

COMMANDS = {
    "collect": "Stores an agent's demonstrations. Run it again to carry on.",
    "clone": "Trains a policy and its value on demonstrations. Run it again to carry on.",
}
SCHEMAS = {"collect": [CollectSettings], "clone": [CloneSettings, ConfigFlag, CloneShares]}


def main(argv: Sequence[str] | None = None) -> int:
    name, words = pick_command(COMMANDS, "training.imitate", argv)
    given: dict[str, Any] = {}
    for typed in read_flags(SCHEMAS[name], f"training.imitate {name}", COMMANDS[name], words):
        given |= typed
    if name == "collect":
        result = collect(**given)
    else:
        from training.imitate.cloning import clone

        result = clone(**given)
    shown = {key: each for key, each in result.items() if each or not key.endswith(WINS_SUFFIX)}
    print_figures("Demonstrations" if name == "collect" else "The clone", shown)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
