"""The isolated-combat check, which a candidate for Slay's combat policy must pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.slay.schema import VARIANTS
from evaluation.contest import Contest
from evaluation.intervals import mean_interval
from evaluation.progress import progress_bar
from evaluation.results import Results
from training.games.slay_decks import hero_in

#: The share of its HP that a candidate may lose in a fight, beyond what production does.
HP_MARGIN = 0.02
#: Each fight is played on one seed for this many games of the paired evaluation.
GAMES_PER_SEED = 10
MIN_SEEDS = 20

#: Every elite and boss, by act.
ENCOUNTERS = {
    1: ("Gremlin Nob", "Lagavulin", "Three Sentries", "The Guardian", "Hexaghost", "Slime Boss"),
    2: (
        *("Gremlin Leader", "Slavers", "Book of Stabbing"),
        *("Bronze Automaton", "The Collector", "The Champ"),
    ),
    3: ("Giant Head", "Nemesis", "Reptomancer", "Awakened One", "Time Eater", "Donu and Deca"),
}


def fights_of(character: str) -> list[dict[str, Any]]:
    return [
        hero_in(act, character) | {"encounter": encounter}
        for act, encounters in ENCOUNTERS.items()
        for encounter in encounters
    ]


def isolated_combat(contest: Contest) -> dict[str, Any]:
    """The same fights with nothing between them, so that no luck in a run hides worse fighting."""
    seeds = max(contest.games // GAMES_PER_SEED, MIN_SEEDS)
    fights = fights_of(VARIANTS.chosen(contest.options))
    leads, by_encounter = [], {}
    with progress_bar(2 * seeds * len(fights), contest.show_progress, unit="fights") as progress:
        for number, fight in enumerate(fights):
            seed = contest.seed * len(fights) + number
            pair = contest.play(seeds, seed, progress, reset_options=fight)
            ours, theirs = (_hp_left(results) / fight["max_hp"] for results in pair)
            leads.append(ours - theirs)
            by_encounter[fight["encounter"]] = [float(ours.mean()), float(theirs.mean())]
    lead = np.concatenate(leads)
    low, high = mean_interval(lead) or [-1.0, 1.0]
    summary = (
        f"HP left over {len(lead):,} fights: a lead of {low:+.1%} to {high:+.1%}, which must be "
        f"above {-HP_MARGIN:.0%}"
    )
    return {
        "passed": low > -HP_MARGIN,
        "summary": summary,
        "fights": len(lead),
        "difference": float(lead.mean()),
        "ci95": [low, high],
        "hp_left": by_encounter,
    }


def _hp_left(results: Results) -> np.ndarray:
    """Zero after a fight that was lost, or never finished."""
    return np.where(results.outcomes > 0, results.stat("hp"), 0)
