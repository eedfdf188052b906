"""python -m training.imitate collect|clone"""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import sys
from collections.abc import Sequence
from typing import Any

from envs.errors import SparringError, unknown
from evaluation.command import SUCCESS, print_figures, print_result, run_command
from evaluation.values import find_env
from training.imitate.settings import CloneSettings, CloneShares, CollectSettings, CollectShares
from training.settings.commands import ConfigFlag
from training.settings.flags import read_flags

STEPS = {
    "collect": "Stores an agent's demonstrations. Run it again to carry on.",
    "clone": "Trains a policy and its value on demonstrations. Run it again to carry on.",
}
SCHEMAS = {
    "collect": [CollectSettings, CollectShares],
    "clone": [CloneSettings, ConfigFlag, CloneShares],
}


def main(argv: Sequence[str] | None = None) -> int:
    step, *words = (sys.argv[1:] if argv is None else argv) or [""]
    if step in ("-h", "--help"):
        print("usage: python -m training.imitate collect|clone [FLAG ...]\n")
        print("\n".join(f"  {name:9}{about}" for name, about in STEPS.items()))
        return SUCCESS
    if not step or step.startswith("-"):
        raise SparringError("Say which step comes first: collect or clone. See --help.")
    if step not in STEPS:
        raise unknown("step", step, STEPS)
    given: dict[str, Any] = {}
    for typed in read_flags(SCHEMAS[step], f"training.imitate {step}", STEPS[step], words):
        given |= typed
    if "env" in given:
        given["env"] = find_env(given["env"])
    if step == "collect":
        from training.imitate.collecting import collect

        result = collect(**given)
    else:
        from training.imitate.cloning import clone

        result = clone(**given)
    print_figures("Demonstrations" if step == "collect" else "The clone", result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
