"""The search's choices between fights, and its chance of winning the run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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
CHANCE_WEIGHTS = np.array([0.5, 0.46, 1.27, 0.4, -1.32, 0.87, -0.48])
FLOORS_PER_ACT, LAST_FLOOR = 17, 56
LEAST_CHANCE = 1e-4
#: The standard errors to either side of a 95% interval.
Z95 = 1.96


@dataclass(frozen=True)
class Choice:
    """An action of slay/Run-v4, and the search's chance of winning the run after it."""

    action: int
    text: str
    win_chance: float
    #: It covers this choice's own luck in the imagined worlds. It leaves out the critics' errors,
    #: and has no width where nothing was imagined.
    ci95: tuple[float, float]
    #: 0 where the policy decides alone: on the map, and where a choice may start a fight.
    worlds: int


class LookAhead:
    """One character's. `planner` has that character's fight tower."""

    def __init__(self, character: str, planner: slay_search.Planner, budget: int) -> None:
        self.bot = ExportBot(find_pretrained(RUN_ID, character), greedy=True, seed=None)
        self._leaves = Leaves(self.bot.policy.meta, self.bot.policy.model)
        self._planner, self._budget = planner, budget

    def prospects(self, runs: Sequence[slay.Run]) -> list[list[slay_search.Prospect]]:
        """Each run's likely choices, best first."""
        return self._planner.weigh(list(runs), self._budget, False, self._leaves)

    def choices(
        self, run: slay.Run, prospects: Sequence[slay_search.Prospect] | None = None
    ) -> list[Choice]:
        """All of them, or else its `prospects`. The best is first, with the position's chance."""
        if prospects is None:
            (prospects,) = self._planner.weigh([run], self._budget, True, self._leaves)
        if not prospects:
            raise SparringError("The run has no choice to make. Ask between its fights.")
        seen, menu = np.frombuffer(slay.macro.observation(run), np.int16), slay.macro.menu(run)
        scores = np.array([each.scores for each in prospects])
        odds = chance_terms(self.bot, seen[None]) @ CHANCE_WEIGHTS + (scores - scores[0]).mean(1)
        worlds = scores.shape[1] if scores.shape[1] > 1 else 0
        # Luck that a world gives to every choice does not come between them.
        error = Z95 * (scores - np.median(scores, 0)).std(1) / np.sqrt(max(worlds - 1, 1))
        chances = _chance(np.stack([odds, odds - error, odds + error], 1)).tolist()
        return [
            Choice(each.action, action_text(run, menu[each.action]), chance, (low, high), worlds)
            for each, (chance, low, high) in zip(prospects, chances, strict=True)
        ]


def win_chances(bot: ExportBot, observations: np.ndarray) -> np.ndarray:
    """For rows of slay/Run-v4, whose pretrained policy `bot` is."""
    return _chance(chance_terms(bot, observations) @ CHANCE_WEIGHTS)


def chance_terms(bot: ExportBot, observations: np.ndarray) -> np.ndarray:
    """[row, term]: the critic's log-odds as the search sees the run and as it is, and the rest."""
    index, shown = run_schema.INDEX["run"], observations.copy()
    shown[:, index["ascension"]] = slay_search.shown_ascension
    chances = bot.policy.values({OBSERVATION: np.concatenate([shown, observations])})
    chances = chances.astype(float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE).reshape(2, -1)
    of = {name: observations[:, index[name]] for name in ("act", "acts_left", "floor", "ascension")}
    last_floor = np.minimum(FLOORS_PER_ACT * (of["act"] + of["acts_left"]), LAST_FLOOR)
    left = (last_floor - of["floor"]).clip(0) / LAST_FLOOR
    level = of["ascension"] / HIGHEST_ASCENSION
    odds = np.log(chances / (1 - chances))
    return np.stack([*odds, np.ones_like(left), left, level, level * left, level * (1 - level)], 1)


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))
