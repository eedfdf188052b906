"""The search's choices between fights, and its chance of winning the run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from _sparring_native import slay, slay_search

from envs.agents.loading import find_pretrained
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.slay import run_schema
from envs.slay.content import HIGHEST_ASCENSION
from envs.slay.leaves import RUN_ID, Leaves
from envs.slay.screens import action_text
from envs.spec import OBSERVATION

#: The search wins more than the policies whose chance the run's critic knows. Its log-odds are
#: `chance_terms` times these: a logistic fit to its runs, which new weights need anew.
CHANCE_WEIGHTS = np.array([0.66, 0.62, 1.28, 0.43, -1.25, 0.7, 0.56, -0.39, -0.1, 0.58, -0.31])
FLOORS_PER_ACT, LAST_FLOOR = 17, 56
LEAST_CHANCE = 1e-4
#: The standard errors to either side of a 95% interval.
Z95 = 1.96
#: Standard errors in log-odds, beyond luck: of a position's chance, and of how one choice stands to
#: the others if it was tried, or else left to the policy. docs/benchmarks.md has their measurement.
CHANCE_ERROR, CHOICE_ERROR, UNTRIED_ERROR = 0.5, 0.14, 0.2


@dataclass(frozen=True)
class Choice:
    """An action of slay/Run-v4, and the search's chance of winning the run after it."""

    action: int
    text: str
    win_chance: float
    #: It covers the luck of the imagined worlds and the critics' errors, most of which the choices
    #: of one decision share.
    ci95: tuple[float, float]
    #: 0 where the policy decides alone: on the map, and where a choice may start a fight.
    worlds: int


class Rating(NamedTuple):
    """An action's log-odds of winning less the best one's, and their standard error."""

    action: int
    lead: float
    error: float
    worlds: int


class LookAhead:
    """One character's. `planner` has that character's fight tower."""

    def __init__(self, character: str, planner: slay_search.Planner, budget: int) -> None:
        self.bot = ExportBot(find_pretrained(RUN_ID, character), greedy=True, seed=None)
        self.leaves = Leaves(self.bot.policy.meta, self.bot.policy.model)
        self._planner, self._budget = planner, budget

    def prospects(self, runs: Sequence[slay.Run]) -> list[list[slay_search.Prospect]]:
        """Each run's likely choices, best first."""
        return self._planner.weigh(list(runs), self._budget, False, self.leaves)

    def ratings(self, run: slay.Run, budget: int) -> list[Rating]:
        """For all that the run's menu has, best first."""
        (prospects,) = self._planner.weigh([run], budget, True, self.leaves)
        return _ratings(prospects)

    def choices(
        self, run: slay.Run, prospects: Sequence[slay_search.Prospect] | None = None
    ) -> list[Choice]:
        """All of them, or else its `prospects`. The best is first, with the position's chance."""
        ratings = self.ratings(run, self._budget) if prospects is None else _ratings(prospects)
        if not ratings:
            raise SparringError("The run has no choice to make. Ask between its fights.")
        seen, menu = np.frombuffer(slay.macro.observation(run), np.int16), slay.macro.menu(run)
        own = (chance_terms(self.bot, seen[None]) @ CHANCE_WEIGHTS).item()
        return [
            Choice(
                action,
                action_text(run, menu[action]),
                float(chance_of(own + lead)),
                chance_interval(own + lead, math.hypot(CHANCE_ERROR, error)),
                worlds,
            )
            for action, lead, error, worlds in ratings
        ]


def _ratings(prospects: Sequence[slay_search.Prospect]) -> list[Rating]:
    if not prospects:
        return []
    scores = np.array([each.scores for each in prospects])
    worlds = scores.shape[1] if scores.shape[1] > 1 else 0
    # Luck that a world gives to every choice does not come between them.
    luck = (scores - np.median(scores, 0)).std(1) / np.sqrt(max(worlds - 1, 1))
    errors = np.hypot(luck, CHOICE_ERROR if worlds else UNTRIED_ERROR).tolist()
    leads = (scores - scores[0]).mean(1).tolist()
    return [
        Rating(each.action, lead, error, worlds)
        for each, lead, error in zip(prospects, leads, errors, strict=True)
    ]


def win_chances(bot: ExportBot, observations: np.ndarray) -> np.ndarray:
    """For rows of slay/Run-v4, whose pretrained policy `bot` is."""
    return chance_of(chance_terms(bot, observations) @ CHANCE_WEIGHTS)


def chance_terms(bot: ExportBot, observations: np.ndarray) -> np.ndarray:
    """[row, term]: the critic's log-odds as the search sees the run and as it is, and the rest."""
    index, shown = run_schema.INDEX["run"], observations.copy()
    shown[:, index["ascension"]] = slay_search.shown_ascension
    chances = bot.policy.values({OBSERVATION: np.concatenate([shown, observations])})
    of = {name: observations[:, index[name]] for name in ("act", "acts_left", "floor", "ascension")}
    last_floor = np.minimum(FLOORS_PER_ACT * (of["act"] + of["acts_left"]), LAST_FLOOR)
    left = (last_floor - of["floor"]).clip(0) / LAST_FLOOR
    level = of["ascension"] / HIGHEST_ASCENSION
    odds = log_odds_of(chances.astype(float)).reshape(2, -1)
    middle, both, ones = level * (1 - level), odds.mean(0), np.ones_like(left)
    # The search adds more to the Watcher's policy than to the others'.
    flags = ones * (bot.spec.variant == "watcher"), last_floor < LAST_FLOOR
    terms = [*odds, ones, left, level, level * left, middle, both * level, both * middle, *flags]
    return np.stack(terms, 1)


def chance_of(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-log_odds))


def log_odds_of(chance: Any) -> Any:
    chance = np.clip(chance, LEAST_CHANCE, 1 - LEAST_CHANCE)
    return np.log(chance / (1 - chance))


def chance_interval(log_odds: float, error: float) -> tuple[float, float]:
    """The 95% interval, for a standard error in log-odds."""
    return float(chance_of(log_odds - Z95 * error)), float(chance_of(log_odds + Z95 * error))
