"""How well each choice between fights turns out, from two opinions.

The agent's look-ahead judges the hero who leaves the room. And each choice is played on through the
act's boss, in the same worlds, where the critic judges who is left.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from _sparring_native import slay

from envs.slay.choices import CHANCE_ERROR, log_odds_of
from evaluation.advisor.networks import Meter, Networks
from evaluation.advisor.plans import Plan
from evaluation.intervals import Z95

#: Each round has an equal share of the work, and passes on the better half, or at least so many.
ROUNDS, FINALISTS = 3, 4
RUNS_AT_ONCE, FEWEST_WORLDS, MOST_WORLDS = 160, 6, 4000
WORK_PER_FLOOR, ROWS_PER_ACT = 45, 16
#: Standard errors in log-odds, measured against runs played to their ends: see docs/benchmarks.md.
#: The critic's, which both opinions share, for a choice that outlasts the act and for another.
LASTING_ERROR, PASSING_ERROR = 0.08, 0.04
#: The futures' own, since weaker agents play them. And that of the best choice's chance.
STAND_IN_ERROR, LEVEL_ERROR = 0.03, 0.38
#: The look-ahead's errors have heavy tails: this share of a clear gap to the futures is one.
SURPRISE = 0.5
#: Of the futures, against the critic, in the best choice's chance.
FUTURES_WEIGHT = 0.7
#: In a run that is all but won no future is lost, whatever is chosen. So from the first of these
#: log-odds to the second, the hero fights with these shares of the HP, and the critic alone gives
#: the best choice's chance.
ALL_BUT_WON, HANDICAPS = (4.0, 7.0), (1.0, 0.7)


@dataclass(frozen=True)
class Estimates:
    """In log-odds of winning: each plan's, its standard error beside the others, and the shared."""

    odds: np.ndarray
    errors: np.ndarray
    shared_error: float


class Futures:
    """The plans of one position, played on through `act`."""

    def __init__(
        self,
        run: slay.Run,
        plans: Sequence[Plan],
        networks: Networks,
        act: int,
        seed: int,
    ) -> None:
        self._run, self._networks, self._act, self._seed = run, networks, act, seed
        self._actions = [plan.actions for plan in plans]
        self._leads = np.array([plan.lead for plan in plans])
        self._errors = np.array([plan.error for plan in plans])
        self._own_odds = float(log_odds_of(networks.win_chances([run])[0]))
        #: None where the futures are as hard as the run.
        self.handicap: float | None = None
        if self._own_odds > ALL_BUT_WON[0]:
            self.handicap = float(np.interp(self._own_odds, ALL_BUT_WON, HANDICAPS))
        is_lasting = run.screen not in ("map", "rest") and act < run.final_act
        self._critic_error = LASTING_ERROR if is_lasting else PASSING_ERROR
        rows_left = ROWS_PER_ACT - (run.position[1] + 1) * (act == run.act)
        self._usual_work = WORK_PER_FLOOR * (max(rows_left, 0) + 1)
        #: [plan, world], and NaN for the worlds that a plan was left out of.
        self.chances = np.zeros((len(plans), 0))

    def race(self, work: float, meter: Meter) -> Estimates:
        racing = [*range(len(self._actions))]
        if work < FEWEST_WORLDS * len(racing) * self._usual_work:
            meter.add(work)
            return self.estimates()
        spent, cost = 0.0, float(self._usual_work)
        for done in range(1, ROUNDS + 1):
            while count := self._worlds_for((work * done / ROUNDS - spent) / cost, len(racing)):
                first = self.chances.shape[1]
                plans, numbers = [self._actions[at] for at in racing], range(first, first + count)
                chances, took = self._networks.play_on(
                    self._run, plans, numbers, self._seed, self._act, self.handicap
                )
                more = np.full((len(self._actions), count), np.nan)
                more[racing] = chances.T
                self.chances = np.concatenate([self.chances, more], 1)
                spent, cost = spent + took, max(took / chances.size, 1)
                meter.add(took)
            odds = self.estimates().odds
            racing = sorted(racing, key=lambda at: -odds[at])[: max(len(racing) // 2, FINALISTS)]
        meter.add(max(work - spent, 0))
        return self.estimates()

    def _worlds_for(self, runs: float, plans: int) -> int:
        played = self.chances.shape[1]
        count = min(int(min(runs, RUNS_AT_ONCE) / plans), MOST_WORLDS - played)
        return max(count, FEWEST_WORLDS - played, 0)

    def estimates(self) -> Estimates:
        leads = self._leads - self._leads.max()
        if not self.chances.size:
            return Estimates(self._own_odds + leads, self._errors, CHANCE_ERROR)
        odds, noise, level_noise = self.played_odds()
        doubt, ever_won = noise**2 + STAND_IN_ERROR**2, np.nansum(self.chances, 1) > 0
        own_error = np.maximum(self._errors**2 - self._critic_error**2, 0)
        surprises = odds - leads
        surprises -= np.average(surprises, weights=(ever_won + 1e-9) / (own_error + doubt))
        # The futures cannot tell how far below one win in all of them a chance is.
        surprises = np.where(ever_won, surprises, np.minimum(surprises, 0) * ever_won.any())
        own_error += SURPRISE**2 * np.maximum(surprises**2 - Z95**2 * doubt, 0)
        trust = own_error / (own_error + doubt)
        joined = leads + trust * surprises
        best = int(joined.argmax())
        gap = float(odds[best]) - self._own_odds
        weight = FUTURES_WEIGHT / (1 + level_noise**2)
        shared = math.hypot(LEVEL_ERROR, weight * level_noise, gap * (1 - weight) / 2)
        # Futures that are never won must not make room for a chance far above the critic's.
        shared = min(shared, CHANCE_ERROR + abs(weight * gap) / Z95)
        if self.handicap:
            weight, shared = 0, CHANCE_ERROR
        errors = np.sqrt(trust * doubt + self._critic_error**2)
        return Estimates(joined - joined[best] + self._own_odds + weight * gap, errors, shared)

    def played_odds(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The futures' log-odds by plan, each one's noise beside the others, and the shared."""
        played = ~np.isnan(self.chances)
        counts, finalists = played.sum(1), played.all(1)
        # What a world gives to every choice does not come between them.
        luck = self.chances[finalists].mean(0)
        leads = self.chances - luck
        # Half a win and half a loss more keep a chance from 0 and 1, and its noise from 0.
        usual = (luck.sum() + 0.5) / (len(luck) + 1)
        never_won = np.nansum(self.chances, 1) == 0
        least = 0.5 / (len(luck) + 1)
        chances = np.where(never_won, 0, usual + np.nanmean(leads, 1)).clip(least, 1 - least)
        peers = int(finalists.sum())
        bias = np.where(finalists, peers / max(peers - 1, 1), peers / (peers + 1))
        spread = bias * np.nanvar(leads, 1) + 2 * usual * (1 - usual) / counts
        middle = (chances + usual) / 2
        noise = np.sqrt(spread / counts) / (middle * (1 - middle))
        level_noise = math.sqrt((luck.var() + least) / len(luck)) / (usual * (1 - usual))
        return log_odds_of(chances), noise, level_noise
