"""A deck against a fight, and what a choice does to the elites and bosses to come."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from _sparring_native import slay, slay_advice, slay_search

from envs.agents.bots import HEURISTIC, RANDOM
from envs.agents.loading import PRETRAINED
from envs.batch import SEARCH
from envs.errors import SparringError
from envs.native import checked_budget
from envs.slay.content import name_of, table
from envs.slay.positions import Position
from evaluation.advisor import wording
from evaluation.advisor.advice import Advice, Difference, Fight, Interval, Option
from evaluation.advisor.networks import Meter, Networks
from evaluation.intervals import (
    holds_zero,
    interval_text,
    mean_interval,
    paired_rate_interval,
    wilson_interval,
)

#: At a budget of 1, and at most.
FIGHTS, MAX_FIGHTS = 200, 1_000_000
#: Between two reports of progress: by the search at its default budget, and by a quick agent.
SEARCHED_AT_ONCE, QUICK_AT_ONCE = 3, 256
#: Of a fight to come, for each deck.
FEWEST_PREVIEWS, MOST_PREVIEWS = 4, 600
MOVES_PER_PREVIEW = 36
#: The last row of the map that can hold an elite.
LAST_ELITE_ROW = 13


def is_agent(name: object) -> bool:
    """Whether it is meant as an agent's name, and not as a position or its file."""
    return isinstance(name, str) and name.partition("+")[0] in (
        SEARCH,
        PRETRAINED,
        HEURISTIC,
        RANDOM,
    )


def read_agent(name: str) -> int:
    """As the engine numbers its fighters."""
    plain = {HEURISTIC: slay_advice.heuristic, PRETRAINED: slay_advice.policy}
    agents = plain | {SEARCH: slay_search.default_budget}
    budget = str(name).removeprefix(f"{SEARCH}+budget=")
    if name not in agents and not (budget != name and budget.isdecimal()):
        raise SparringError(
            f"The advisor cannot fight with {name!r}. Use {SEARCH}, {SEARCH}+budget=N, "
            f"{PRETRAINED} or {HEURISTIC}. `sparring evaluate --fight` takes any agent."
        )
    return agents[name] if name in agents else checked_budget(int(budget))


def play_fights(
    run: slay.Run, anew: bool, networks: Networks, agent: int, count: int, seed: int, meter: Meter
) -> Fight:
    """The run's fight, from its start if `anew`. Each adds 1 to `meter`."""
    at_once = SEARCHED_AT_ONCE * slay_search.default_budget // agent if agent > 0 else QUICK_AT_ONCE
    at_once, parts = min(max(at_once, 1), QUICK_AT_ONCE), []
    for first in range(0, count, at_once):
        some = min(at_once, count - first)
        parts.append(networks.simulator.fight(run, anew, first, some, seed, agent))
        meter.add(some)
    *hp, damages = np.frombuffer(b"".join(parts), np.float32).reshape(count, 3).T
    at_end, after = np.array(hp, int)
    losses = (run.state() if anew else run.fight_state())["hp"] - at_end
    wins = int(np.count_nonzero(at_end))
    low, high = wilson_interval(wins, count)
    return Fight(
        encounter=name_of("encounters", str(run.encounter)),
        fights=count,
        win_rate=wins / count,
        ci95=(low, high),
        hp_loss=float(losses.mean()),
        hp_loss_ci95=_mean_interval(losses),
        damage=float(damages.mean()),
        damages=tuple(damages.tolist()),
        hp_losses=tuple(losses.tolist()),
        wins=tuple((at_end > 0).tolist()),
        hp_after=tuple(after.tolist()),
    )


def _mean_interval(values: np.ndarray) -> Interval:
    low, high = mean_interval(values) or (values[0], values[0])
    return float(low), float(high)


def against(fight: Fight, other: Fight) -> Fight:
    """With its `change` from the other, which was played on the same seeds."""
    wins = np.array(fight.wins, float) - other.wins
    losses = np.array(fight.hp_losses) - other.hp_losses
    damages = np.array(fight.damages) - other.damages
    low, high = paired_rate_interval(wins)
    change = Difference(
        win_rate=float(wins.mean()),
        ci95=(low, high),
        hp_loss=float(losses.mean()),
        hp_loss_ci95=_mean_interval(losses),
        damage=float(damages.mean()),
        damage_ci95=_mean_interval(damages),
    )
    return replace(fight, change=change)


def fight_advice(position: Position, sides: Sequence[tuple[str, Fight]]) -> Advice:
    """Each side is a name and its fights. The first is the position's own."""
    ranked = sorted(sides, key=lambda side: (-side[1].win_rate, side[1].hp_loss, -side[1].damage))
    (best_name, best), own = ranked[0], sides[0][1]
    choices = [
        _side(best_name, best),
        *(_side(name, against(each, best)) for name, each in ranked[1:]),
    ]
    verdict = (
        f"{_subject(best_name)} wins {best.win_rate:.0%} of {best.fights:,} fights "
        f"({interval_text([*best.ci95], '.0%')}), and loses {best.hp_loss:.1f} HP "
        f"({interval_text([*best.hp_loss_ci95], '.1f')})."
    )
    for option in choices[1:]:
        assert option.fights[0].change
        verdict += f" {_comparison(option.choice, option.fights[0].change)}"
    return Advice(
        kind="fight",
        title=f"{wording.place(position)}: this deck against {own.encounter}",
        verdict=verdict,
        choices=tuple(choices),
        fights=(own,),
        notes=(
            "The search is Sparring's strongest agent. It starts with the position's HP and "
            "potions, which it drinks only where they seem worth it to the run. HP lost is "
            "before relics such as Burning Blood heal, and a death loses all. Brackets hold 95% "
            "intervals.",
        ),
        position=position,
    )


def _subject(name: str) -> str:
    if is_agent(name):
        return f"The {name} agent"
    return wording.capitalized(name) if name.endswith(" deck") else f"The deck of {name}"


def _side(name: str, fight: Fight) -> Option:
    option = Option(
        choice=name,
        win_chance=fight.win_rate,
        ci95=fight.ci95,
        fight_win_chance=fight.win_rate,
        fight_ci95=fight.ci95,
        hp_loss=fight.hp_loss,
        hp_loss_ci95=fight.hp_loss_ci95,
        fights=(fight,),
    )
    if not (change := fight.change):
        return option
    return replace(
        option,
        behind=abs(change.win_rate),
        behind_ci95=(-change.ci95[1], -change.ci95[0]),
        tied=holds_zero(change.ci95) and holds_zero(change.hp_loss_ci95),
    )


def _comparison(name: str, change: Difference) -> str:
    wins = f"wins {-100 * change.win_rate:.1f} points less often"
    hp = f"loses {abs(change.hp_loss):.1f} HP {'more' if change.hp_loss > 0 else 'less'}"
    tests = (("wins", wins, change.ci95), ("HP lost", hp, change.hp_loss_ci95))
    real = [words for _, words, interval in tests if not holds_zero(interval)]
    alike = [measure for measure, _, interval in tests if holds_zero(interval)]
    sentences = [
        f"In the same fights, {wording.lowered(_subject(name))} {wording.and_list(real)}."
    ] * bool(real)
    sentences += [f"The two cannot be told apart in {' or '.join(alike)}."] * bool(alike)
    return " ".join(sentences)


def coming_fights(position: Position, act: int) -> list[str]:
    """That act's elites, unless the hero is past them, and its boss or all that it may have."""
    is_own = act == position.act
    kinds = (
        ("Boss",) if is_own and position.run.position[1] >= LAST_ELITE_ROW else ("Elite", "Boss")
    )
    rows = [row for row in table("encounters").values() if row["act"] == act]
    return [
        row["id"]
        for kind in kinds
        for row in rows
        if row["kind"] == kind and (kind == "Elite" or not is_own or row["id"] == position.boss)
    ]


def previews(
    heroes: Sequence[Position],
    encounters: Sequence[str],
    networks: Networks,
    work: float,
    seed: int,
    meter: Meter,
) -> list[tuple[Fight, ...]]:
    """Each hero's fights by the policy, at full HP and with no potions, against the first's."""
    pairs = len(heroes) * len(encounters)
    count = int(np.clip(work / pairs / MOVES_PER_PREVIEW, FEWEST_PREVIEWS, MOST_PREVIEWS))
    quiet, found = Meter(1, None), []
    for hero in heroes:
        fights = []
        for encounter in encounters:
            run = slay_advice.rested(hero.facing(encounter, seed))
            fights.append(play_fights(run, True, networks, slay_advice.policy, count, seed, quiet))
            meter.add(work / pairs)
        found.append(tuple(fights))
    return [found[0], *(tuple(map(against, fights, found[0])) for fights in found[1:])]
