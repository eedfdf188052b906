"""Checks a game's snapshots, and what it says of its hidden information, by playing."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

from harnesses.client import Client
from harnesses.connection import NOTHING_HIDDEN, RESAMPLE
from harnesses.errors import Violation
from harnesses.view import View

#: The steps of a game that is played to check something, and those between its snapshots.
MAX_STEPS, CHECK_EVERY = 24, 5
#: The games that are started to find two which look alike, and the draws of each.
SEEDS, DRAWS = 24, 12
NOT_SEEN = ("text", "rewards", "stats", "info")


def check_snapshots(client: Client, other: Client, seed: int) -> int:
    """Raises a Violation, or returns the snapshots checked. `other` restores them."""
    rng, views = random.Random(seed), [client.reset(seed)]
    states, script = [], list[Any]()
    while len(script) < MAX_STEPS and not views[-1].over:
        states.append(client.snapshot())
        script.append(views[-1].legal.sample(rng))
        views.append(client.act(script[-1]))
    checked = range(0, len(states), CHECK_EVERY)
    for at in checked:
        if seen(other.restore(states[at])) != seen(views[at]):
            raise Violation("showed another position after restore than before snapshot.")
        if _follow(other, views[at], script[at:]) != list(map(_result, views[at + 1 :])):
            raise Violation(
                "went on differently after restore. Put the whole game in state, with its random "
                "generator."
            )
        if RESAMPLE in other.connection.offers:
            draws = [_redrawn(other, states[at], at, script[at:]) for _ in range(2)]
            if seen(other.restore(states[at], at)) != seen(views[at]):
                raise Violation("changed what the seat to act sees in restore. Redraw the rest.")
            if draws[0] != draws[1]:
                raise Violation("gave two games for one state and seed. Draw from restore's seed.")
    check_hidden(other, seed)
    return len(checked)


def check_hidden(client: Client, seed: int = 0) -> None:
    """Raises a Violation if play shows that a search would see what its seat cannot."""
    offers, rng = client.connection.offers, random.Random(seed)
    if NOTHING_HIDDEN not in offers and RESAMPLE not in offers:
        return
    firsts: list[tuple[object, Any]] = []
    for number in range(SEEDS):
        if (view := client.reset((seed + number) % (1 << 64))).over:
            continue
        state = client.snapshot()
        twin = next((state for look, state in firsts if look == seen(view)), None)
        firsts.append((seen(view), state))
        if twin not in (None, state) and (parted := _part_ways(client, (twin, state), rng)):
            _check_redraws(client, (twin, state), *parted)
            return
    if NOTHING_HIDDEN in offers and firsts:
        _check_moves_show(client, firsts[0][1], rng)


def seen(view: View) -> object:
    """What a view tells its seat of the position."""
    own = {key: each for key, each in view.raw.items() if key not in NOT_SEEN}
    return view.seat, view.legal, view.result, view.raw.get("observation", own)


def _result(view: View) -> object:
    return seen(view), [round(reward, 6) for reward in view.rewards]


def _follow(client: Client, view: View, script: Sequence[Any]) -> list[object]:
    """Plays the actions for as long as they are legal."""
    results = []
    for action in script:
        if action not in view.legal:
            break
        results.append(_result(view := client.act(action)))
    return results


def _redrawn(client: Client, state: Any, seed: int, script: Sequence[Any]) -> list[object]:
    return _follow(client, client.restore(state, seed), script)


def _part_ways(
    client: Client, states: Sequence[Any], rng: random.Random
) -> tuple[list[Any], list[list[object]]] | None:
    """Random actions and what each of two states made of them, if that differs."""
    view, script, first = client.restore(states[0]), list[Any](), []
    while len(script) < MAX_STEPS and not view.over:
        script.append(view.legal.sample(rng))
        first.append(_result(view := client.act(script[-1])))
    second = _follow(client, client.restore(states[1]), script)
    return None if first == second else (script, [first, second])


def _check_redraws(
    client: Client, states: Sequence[Any], script: list[Any], futures: list[list[object]]
) -> None:
    """For two states that look alike and have different futures."""
    if NOTHING_HIDDEN in client.connection.offers:
        raise Violation(
            f'offers "{NOTHING_HIDDEN}", but two games that looked alike went on differently. '
            f'Chance counts as hidden: offer "{RESAMPLE}" instead.'
        )
    for seed in range(DRAWS):
        if [_redrawn(client, state, seed, script) for state in states] != futures:
            return
    raise Violation(
        f'offers "{RESAMPLE}", but its copies keep the true future whatever the seed. In restore, '
        "draw what is hidden and all chance anew."
    )


def _check_moves_show(client: Client, first: Any, rng: random.Random) -> None:
    """Looks for two moves that the next seat cannot tell apart, and that matter."""
    state = first
    for _ in range(MAX_STEPS):
        afters, states = [], []
        for _ in range(2):
            before = client.restore(state)
            if not (after := client.act(before.legal.sample(rng))).over:
                afters.append(seen(after) if after.seat != before.seat else object())
                states.append(client.snapshot())
        alike = len(states) == 2 and afters[0] == afters[1] and states[0] != states[1]
        if alike and _part_ways(client, states, rng):
            raise Violation(
                f'offers "{NOTHING_HIDDEN}", but a seat cannot see which move another has made. '
                f'Offer "{RESAMPLE}" instead.'
            )
        state = states[0] if states else first
