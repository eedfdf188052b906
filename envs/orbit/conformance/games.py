"""Plays the same games in both engines, and compares every state of every turn."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from _sparring_native import orbit as native

from envs.conformance import Difference, Verdict, first_difference
from envs.orbit import official
from envs.orbit.conformance.players import SCRIPTS, reckless
from envs.orbit.game import MALFORMED, FatalAction, Game
from envs.orbit.official import InterpretedGame, OfficialGame

#: On these maps a planet moves by a bit if `x**2` is computed as `x * x`.
HARD_SEEDS = (1382, 1582, 1993, 3519, 4498)
#: One game in this many goes through `env.step`, and the rest straight to the interpreter.
THROUGH_ENV_EVERY = 20
FOUR_PLAYER_SHARE = 0.4
#: Games in which all seats play alike, which is what brings ties.
MIRROR_SHARE = 0.2
#: The chance, on each turn of a sloppy player, of an action that may crash the engine.
RECKLESS_CHANCE = 0.0003


def check_games(count: int, seed: int) -> Iterator[Verdict]:
    """The first five games are on the hard seeds. The rest, and all the play, follow `seed`."""
    rng = random.Random(seed)
    names = [*official.AGENTS, *SCRIPTS]
    for number in range(count):
        # Kaggle's seeds have 31 bits, and ours up to 64.
        drawn = rng.getrandbits(rng.choice((31, 64)))
        agents = rng.choices(names, k=4 if rng.random() < FOUR_PLAYER_SHARE else 2)
        yield check_game(
            HARD_SEEDS[number] if number < len(HARD_SEEDS) else drawn,
            agents[:1] * len(agents) if rng.random() < MIRROR_SHARE else agents,
            play_seed=rng.getrandbits(64),
            through_env=number % THROUGH_ENV_EVERY == 0,
        )


def check_game(
    seed: int,
    agents: Sequence[str],
    *,
    play_seed: int = 0,
    through_env: bool = False,
    configuration: Mapping[str, Any] | None = None,
) -> Verdict:
    """`starter` and `random` are played by both engines too, and must launch alike."""
    reference = (OfficialGame if through_env else InterpretedGame)(seed, len(agents), configuration)
    game = Game.start(seed, len(agents), configuration)
    with official.global_seed(play_seed):
        difference = _play(reference, game, agents, play_seed)
    kinds = [f"{len(agents)} players", "through env.step" if through_env else "interpreter alone"]
    checks = tuple((kind, difference is None) for kind in kinds)
    return Verdict(f"seed {seed} ({', '.join(agents)})", difference, checks=checks)


def compare_states(reference: OfficialGame, game: Game) -> Difference | None:
    expected, found = (
        {**each.observation(), "over": each.over, "rewards": each.rewards()}
        for each in (reference, game)
    )
    return first_difference(expected, found, game.state.step - 1 if game.state.step else None)


def _play(
    reference: OfficialGame, game: Game, agents: Sequence[str], play_seed: int
) -> Difference | None:
    rng, native_rng = random.Random(f"scripts {play_seed}"), native.PythonRandom(play_seed)
    while not (difference := compare_states(reference, game)) and not game.over:
        observation, step, actions = reference.observation(), game.state.step, []
        for seat, name in enumerate(agents):
            if name in SCRIPTS:
                crashes = name == "sloppy" and rng.random() < RECKLESS_CHANCE
                actions.append((reckless if crashes else SCRIPTS[name])(observation, seat, rng))
                continue
            actions.append(official.rules().agents[name]({**observation, "player": seat}))
            if name == "starter":
                ours = game.state.starter_action(seat)
            else:
                ours = game.state.random_action(seat, native_rng)
            if ours != actions[-1]:
                return first_difference(actions[-1], ours, step, f"{name}'s action")
        expected, found = (
            _raises(reference, actions, MALFORMED),
            _raises(game, actions, FatalAction),
        )
        if expected or found:
            return first_difference(expected, found, step, f"raises on {actions!r:.200}")
    return difference


def _raises(game: OfficialGame | Game, actions: list[Any], errors: Any) -> bool:
    try:
        game.step(actions)
    except errors:
        return True
    return False
