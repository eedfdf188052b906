"""The isolated-combat check, which a candidate for Slay's combat policy must pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from evaluation.contest import Contest
from evaluation.intervals import mean_interval
from evaluation.progress import progress_bar
from evaluation.results import Results

#: The share of its HP that a candidate may lose in a fight, beyond what production does.
HP_MARGIN = 0.02
#: Each fight is played on one seed for this many games of the paired evaluation.
GAMES_PER_SEED = 10
MIN_SEEDS = 20

EARLY = {
    "deck": {"Strike": 5, "Defend": 4, "Bash": 1, "Pommel Strike": 1, "Shrug It Off": 1}
    | {"Carnage": 1, "Inflame": 1, "Armaments": 1},
    "relics": ["Burning Blood", "Vajra"],
    "potions": ["Fire Potion"],
    "hp": 70,
}
MIDDLE: dict[str, Any] = {
    "deck": {"Strike": 4, "Defend": 4, "Bash+": 1, "Pommel Strike+": 1, "Shrug It Off": 2}
    | {"Carnage+": 1, "Inflame+": 1, "Armaments+": 1, "Immolate": 1, "Disarm": 1, "Impervious": 1}
    | {"Battle Trance": 1, "Headbutt": 1, "Shockwave": 1},
    "relics": ["Burning Blood", "Vajra", "Coffee Dripper", "Anchor", "Bag of Preparation"],
    "potions": ["Block Potion", "Strength Potion"],
    "hp": 75,
}
LATE = {
    "deck": {"Strike": 2, "Defend": 4, "Bash+": 1, "Pommel Strike+": 1, "Shrug It Off+": 2}
    | {"Carnage+": 1, "Inflame+": 1, "Demon Form+": 1, "Immolate+": 1, "Disarm+": 1}
    | {"Impervious+": 1, "Battle Trance+": 1, "Shockwave+": 1, "Offering": 1, "Reaper": 1}
    | {"Feel No Pain+": 1, "True Grit+": 1, "Heavy Blade+": 1},
    "relics": [*MIDDLE["relics"], "Cursed Key", "Orichalcum", "Pen Nib", "Horn Cleat"],
    "potions": ["Block Potion", "Weak Potion"],
    "hp": 80,
}
#: Every elite and boss of the first three acts, each with a deck that could have reached it.
FIGHTS: list[dict[str, Any]] = [
    {**hero, "max_hp": 80, "encounter": encounter}
    for hero, encounters in (
        (EARLY, ("Gremlin Nob", "Lagavulin", "Three Sentries")),
        (EARLY, ("The Guardian", "Hexaghost", "Slime Boss")),
        (MIDDLE, ("Gremlin Leader", "Slavers", "Book of Stabbing")),
        (MIDDLE, ("Bronze Automaton", "The Collector", "The Champ")),
        (LATE, ("Giant Head", "Nemesis", "Reptomancer")),
        (LATE, ("Awakened One", "Time Eater", "Donu and Deca")),
    )
    for encounter in encounters
]


def isolated_combat(contest: Contest) -> dict[str, Any]:
    """The same fights with nothing between them, so that no luck in a run hides worse fighting."""
    seeds = max(contest.games // GAMES_PER_SEED, MIN_SEEDS)
    leads, by_encounter = [], {}
    with progress_bar(2 * seeds * len(FIGHTS), contest.show_progress, unit="fights") as progress:
        for number, fight in enumerate(FIGHTS):
            seed = contest.seed * len(FIGHTS) + number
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
