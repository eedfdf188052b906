"""The choices between fights."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from _sparring_native import slay, slay_search

from envs.slay.choices import chance_interval, chance_of
from envs.slay.content import name_of
from envs.slay.positions import Position
from evaluation.advisor import wording
from evaluation.advisor.advice import Advice, Fight, Option
from evaluation.advisor.fights import coming_fights, previews
from evaluation.advisor.futures import ROWS_PER_ACT, Estimates, Futures
from evaluation.advisor.networks import Meter, Networks, Progress
from evaluation.advisor.plans import Plan, free_rewards, list_plans
from evaluation.intervals import Z95

#: At a budget of 1, for the futures and for the coming fights.
WORK, PREVIEW_WORK = 560_000, 130_000
#: The share of that for a position with nothing to compare.
LONE_SHARE = 0.25
SCREENS = {
    "map": "the path",
    "rewards": "the rewards",
    "grid": "which card",
    "shop": "the shop",
    "rest": "the campfire",
    "chest": "the chest",
    "boss_relic": "the boss's relics",
}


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
        if futures.handicap and others:
            notes[-1] += " They were made harder, since the run is all but won."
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
    return name_of("events", str(run.event)) if run.screen == "event" else SCREENS[run.screen]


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
