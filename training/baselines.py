"""Our trainer in turns with the one that a game's community already uses. Loads no torch."""

from __future__ import annotations

from collections.abc import Mapping
from time import process_time

from training.games import Update

TURNS = 2


def cpu_rates(updates: Mapping[str, Update], seconds: float) -> dict[str, float]:
    """Steps a CPU second over whole updates. Each gets `seconds` or more, after one to warm up."""
    for update in updates.values():
        update()
    steps, spent = dict.fromkeys(updates, 0.0), dict.fromkeys(updates, 0.0)
    for _ in range(TURNS):
        for key, update in updates.items():
            start = process_time()
            steps[key] += update()
            while process_time() - start < seconds / TURNS:
                steps[key] += update()
            spent[key] += process_time() - start
    return {key: steps[key] / spent[key] for key in updates}
