"""The choices between fights.

Two opinions are joined. The agent's look-ahead judges the hero who leaves the room. And each choice
is played on through the act's boss, in the same worlds, where the critic judges who is left.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from _sparring_native import slay, slay_search

from envs.slay.choices import CHANCE_ERROR, chance_interval, chance_of, log_odds_of
from envs.slay.content import name_of
from envs.slay.positions import Position
from evaluation.advisor import wording
from evaluation.advisor.advice import Advice, Fight, Option
from evaluation.advisor.fights import coming_fights, previews
from evaluation.advisor.networks import Meter, Networks, Progress
from evaluation.advisor.plans import Plan, free_rewards, list_plans
from evaluation.intervals import Z95

#: At a budget of 1, for the futures and for the coming fights.
WORK, PREVIEW_WORK = 560_000, 130_000
#: The share of that for a position with nothing to compare.
LONE_SHARE = 0.25
#: Each round has an equal share of the work, and passes on the better half, or at least so many.
ROUNDS, FINALISTS = 3, 4
RUNS_AT_ONCE, FEWEST_WORLDS, MOST_WORLDS = 160, 6, 4000
WORK_PER_FLOOR, ROWS_PER_ACT = 45, 16
#: In log-odds: how far the futures mislead about a choice, since weaker agents play them and the
#: critic ends them.
FUTURES_ERROR = 0.06
#: The look-ahead's errors have heavy tails: this share of a clear gap to the futures is one.
SURPRISE = 0.5
#: Of the futures, against the critic, in the best choice's own chance.
FUTURES_WEIGHT = 0.6
SCREENS = {
    "map": "the path",
    "rewards": "the rewards",
    "grid": "which card",
    "shop": "the shop",
    "rest": "the campfire",
    "chest": "the chest",
    "boss_relic": "the boss's relics",
}


@dataclass(frozen=True)
class Estimates:
    """In log-odds of winning: each plan's, its standard error beside the others, and the shared."""

    odds: np.ndarray
    errors: np.ndarray
    shared_error: float


def advise_choice(
    position: Position,
    networks: Networks,
    budget: float,
    seed: int,
    progress: Progress | None,
    with_fights: bool,
) -> Advice:
    run, free_actions, free_words = free_rewards(position)
    plans = [Plan((), ("Play on",), 0, 0, run)]
    if position.kind == "choice":
        effort = max(round(min(budget, 1) * slay_search.default_budget), 1)
        plans = list_plans(position, run, networks.look_ahead, effort) or plans
    is_past_boss = run.position[1] >= ROWS_PER_ACT - 1
    act = min(run.act + is_past_boss, run.final_act)
    changed = [at for at, plan in enumerate(plans) if _changes_deck(run, plan.after)]
    shows_fights = with_fights and (changed or not plans[0].actions)
    work = budget * WORK * (1 if len(plans) > 1 else LONE_SHARE)
    meter = Meter(work + budget * PREVIEW_WORK * bool(shows_fights), progress)
    meter.add(0)

    futures = Futures(run, plans, networks, act, seed)
    estimates = futures.race(work, meter)
    fights: list[tuple[Fight, ...]] = [()]
    if shows_fights:
        heroes = [Position.of(each) for each in (run, *(plans[at].after for at in changed))]
        encounters = coming_fights(position, act)
        fights = previews(heroes, encounters, networks, budget * PREVIEW_WORK, seed, meter)
    effects = dict(zip(changed, fights[1:], strict=False))

    ranked = np.argsort(-estimates.odds, kind="stable").tolist()
    choices = [
        replace(
            _option(plans[at], estimates, at, ranked[0]),
            actions=(*free_actions, *plans[at].actions),
            steps=(*free_words, *plans[at].steps),
            fights=effects.get(at, ()),
        )
        for at in ranked
    ]
    best, *others = choices
    verdict = wording.verdict(best.choice, [each.choice for each in others if each.tied])
    if free_words:
        verdict = f"First {wording.and_list(map(wording.lowered, free_words))}. {verdict}"
    title = f"{wording.place(position)}: {_screen_name(run)}"
    if not best.actions:
        title, verdict = wording.place(position), f"The chance of winning is {best.win_chance:.0%}."
    notes = [wording.chance_note(position)]
    if worlds := futures.chances.shape[1]:
        notes.append(
            f"{'The best choices were' if others else 'The run was'} played on through Act {act}'s "
            f"boss in {'the same ' * bool(others)}{worlds:,} imagined futures."
        )
    if shows_fights:
        notes.append(
            f"The pretrained policy played each coming fight {fights[0][0].fights:,} times with "
            "the deck as it would be now, at full HP and with no potions."
        )
    return Advice(
        kind="choice" if best.actions else "outlook",
        title=title,
        verdict=verdict,
        choices=tuple(choices),
        fights=fights[0],
        notes=tuple(notes),
        position=position,
    )


def _screen_name(run: slay.Run) -> str:
    return name_of("events", run.event) if run.screen == "event" else SCREENS[run.screen]


def _changes_deck(run: slay.Run, after: slay.Run) -> bool:
    """By a card that is known. An event's or a relic's may be one world's luck."""
    if run.screen == "grid":
        is_known = not run.offer()["kind"].startswith("transform")
    else:
        is_known = run.screen in ("rewards", "shop", "rest")
    before, now = run.state(), after.state()
    is_same_hero = not after.outcome and len(before["relics"]) == len(now["relics"])
    return is_known and is_same_hero and before["deck"] != now["deck"]


def _option(plan: Plan, estimates: Estimates, at: int, best: int) -> Option:
    odds, errors = estimates.odds.tolist(), estimates.errors.tolist()
    chance, best_chance = float(chance_of(odds[at])), float(chance_of(odds[best]))
    interval = chance_interval(odds[at], math.hypot(estimates.shared_error, errors[at]))
    option = Option(choice=plan.words, win_chance=chance, ci95=interval)
    if at == best:
        return option
    error = math.hypot(errors[at], errors[best])
    low, high = chance_interval(odds[at], error)
    return replace(
        option,
        behind=best_chance - chance,
        behind_ci95=(best_chance - high, best_chance - low),
        tied=odds[best] - odds[at] <= Z95 * error,
    )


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
                    self._run, plans, numbers, self._seed, self._act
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
        doubt = noise**2 + FUTURES_ERROR**2
        surprises = odds - leads
        surprises -= np.average(surprises, weights=1 / (self._errors**2 + doubt + 1e-9))
        prior = self._errors**2 + SURPRISE**2 * np.maximum(surprises**2 - Z95**2 * doubt, 0)
        trust = prior / (prior + doubt)
        joined = leads + trust * surprises
        best = int(joined.argmax())
        played = float(np.average(odds - joined, weights=1 / doubt)) + joined[best]
        weight = FUTURES_WEIGHT * CHANCE_ERROR**2 / (CHANCE_ERROR**2 + level_noise**2 / 2)
        gap = played - self._own_odds
        shared = math.hypot(CHANCE_ERROR, weight * level_noise, gap * (1 - weight) / 2)
        level = self._own_odds + weight * gap
        return Estimates(joined - joined[best] + level, np.sqrt(trust * doubt), shared)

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
