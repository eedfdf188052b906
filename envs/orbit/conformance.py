"""Checks the native rules against Kaggle's engine: on fresh games, and on its replays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from _sparring_native import orbit as native

from envs.conformance import Difference, Verdict, first_difference, replaying
from envs.errors import SparringError
from envs.orbit.deployed.observations import GARRISON, ID, OWNER, X, Y
from envs.orbit.game import MALFORMED, FatalAction, Game
from envs.orbit.kaggle import require_engine
from envs.records import read_records
from harnesses.kaggle import engine as official
from harnesses.kaggle.engine import ENV_NAME, SHARED, InterpretedGame, OfficialGame

#: On these maps a planet moves by a bit if `x**2` is computed as `x * x`.
HARD_SEEDS = (1382, 1582, 1993, 3519, 4498)
#: One game in this many goes through `env.step`, and the rest straight to the interpreter.
THROUGH_ENV_EVERY = 20
FOUR_PLAYER_SHARE = 0.4
#: The share of games in which all seats play alike, which makes ties likely.
MIRROR_SHARE = 0.2
#: The chance, on each turn of a sloppy player, of an action that may crash the engine.
RECKLESS_CHANCE = 0.0003


def check_games(count: int, seed: int) -> Iterator[Verdict]:
    """The first five games are on the hard seeds. The rest, and all the play, follow `seed`."""
    require_engine()
    rng = Random(seed)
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
    rng, native_rng = Random(f"scripts {play_seed}"), native.PythonRandom(play_seed)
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


def check_file(
    path: str | Path, tiers: tuple[str, ...] = (), first_act: bool = False
) -> Iterator[Verdict]:
    """A verdict for each replay in a file."""
    if tiers or first_act:
        raise SparringError("Orbit Wars has no tiers or acts. Leave out --tier and --first-act.")
    for number, replay in enumerate(read_records(path), 1):
        with replaying(path, number, "docs/orbit.md"):
            yield check_replay(replay)


def check_replay(replay: dict[str, Any]) -> Verdict:
    """Plays the recorded actions from the seed, and compares every recorded state."""
    seed, configuration = read_setup(replay)
    game = Game.start(seed, len(replay["steps"][0]), configuration)
    return Verdict(f"seed {seed}", _first_difference(game, replay["steps"]))


def read_setup(replay: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A replay's seed and configuration."""
    if replay.get("name", ENV_NAME) != ENV_NAME:
        raise SparringError(f"it is a game of {replay['name']!r:.40}, not {ENV_NAME}")
    if not replay.get("steps"):
        raise SparringError("it has no steps")
    configuration = {key: _whole(value) for key, value in replay.get("configuration", {}).items()}
    seed = _whole((replay.get("info") or {}).get("seed", configuration.get("seed")))
    if seed is None:
        raise SparringError("it has no info.seed, which kaggle-environments writes from 1.29")
    return seed, configuration


def _whole(value: Any) -> Any:
    """Some tools write 500 as 500.0. Past 2**53 that would have changed the number."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def _first_difference(game: Game, steps: list[list[dict[str, Any]]]) -> Difference | None:
    for index, seats in enumerate(steps):
        decision = index - 1 if index else None
        if index:
            if game.over:
                return Difference(decision, "over", False, True)
            # A step holds the actions that led to it.
            game.step([seat.get("action") for seat in seats])
        expected = {key: seats[0]["observation"][key] for key in SHARED}
        found = game.observation()
        # A seat that has failed has no reward, and a game in which all have ends early.
        for seat, recorded in enumerate(seats):
            if recorded["status"] in ("ACTIVE", "DONE"):
                expected[f"seat {seat}"] = {
                    "over": recorded["status"] == "DONE",
                    "reward": recorded["reward"],
                }
                found[f"seat {seat}"] = {"over": game.over, "reward": game.rewards()[seat]}
        if difference := first_difference(expected, found, decision):
            return difference
    return None


# Scripted players that between them reach every rule. They aim to cover, not to win.


def noop(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    return []


def raider(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Throws most of a garrison at a weak neighbour, comets included, and so ends games early."""
    others = [planet for planet in observation["planets"] if planet[OWNER] != seat]
    moves = []
    for source in _own(observation, seat):
        if others and source[GARRISON] > 8 and rng.random() < 0.2:
            target = min(
                rng.sample(others, min(len(others), 6)),
                key=lambda other: other[GARRISON] + math.dist(source[X : Y + 1], other[X : Y + 1]),
            )
            angle = _bearing(source, target) + rng.gauss(0, 0.03)
            moves.append([source[ID], angle, source[GARRISON] - rng.randrange(3)])
    return moves


def swarm(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Sends equal fleets at one planet at fixed turns, so that two swarms often tie there."""
    planets, step = observation["planets"], observation["step"]
    if step % 17:
        return []
    target = planets[step // 70 % len(planets)]
    return [
        [source[ID], _bearing(source, target), ships]
        for source in _own(observation, seat)
        for ships in (3, 1 + step % 5)
    ]


def hoarder(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Raids early, then saves up for fleets past the size at which speed stops growing."""
    if observation["step"] < 150:
        return raider(observation, seat, rng)
    return [
        [source[ID], rng.uniform(-50, 50), source[GARRISON]]
        for source in _own(observation, seat)
        if source[GARRISON] > 1000
    ]


def sloppy(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """A raider whose actions are often malformed, in the ways that the engine puts up with."""
    moves = raider(observation, seat, rng)
    if rng.random() < 0.05:
        return rng.choice([None, tuple(moves), "abc", 7, {"moves": moves}, 0.5, True])
    if rng.random() < 0.3:
        planet = rng.choice(_own(observation, seat) or observation["planets"])
        source, held, angle = planet[ID], planet[GARRISON], rng.uniform(-7, 7)
        odd_moves = [
            [],
            [source, angle],
            [source, angle, 1, 1],
            (source, angle, 1),
            "123",
            [source, angle, 0],
            [source, angle, -3],
            [source, angle, held],
            [source, angle, held + 1],
            [source, angle, 10**30],
            [source, angle, 2.9],
            [source, angle, 0.9],
            [source, angle, "2"],
            [source, angle, True],
            [source, math.nan, 2],
            [source, 1e300, 1],
            [source, rng.randrange(-3, 4), 1],
            [source, "north", held + 1],
            [source, math.inf, 0],
            [float(source), angle, 1],
            [source + 0.5, angle, 1],
            [str(source), angle, 1],
            [None, angle, 1],
            [-1, angle, 1],
            [99, None, 1],
            [rng.choice(observation["planets"])[ID], angle, 1],
        ]
        moves.insert(rng.randint(0, len(moves)), rng.choice(odd_moves))
    return moves


def reckless(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """An action that may crash the engine."""
    source = rng.choice(_own(observation, seat) or observation["planets"])[ID]
    return rng.choice(
        [
            [source, 1.0, 1],
            [None],
            [[source, math.inf, 1]],
            [[source, "north", 1]],
            [[source, None, 1]],
            [[source, 1.0, math.nan]],
            [[source, 1.0, math.inf]],
            [[source, 1.0, "many"]],
            [[99, 1.0, None]],
        ]
    )


def _own(observation: dict[str, Any], seat: int) -> list[list[Any]]:
    return [planet for planet in observation["planets"] if planet[OWNER] == seat]


def _bearing(source: list[Any], target: list[Any]) -> float:
    return math.atan2(target[Y] - source[Y], target[X] - source[X])


#: (observation, seat, generator) -> action.
SCRIPTS: dict[str, Callable[[dict[str, Any], int, Random], Any]] = {
    script.__name__: script for script in (noop, raider, swarm, hoarder, sloppy)
}
