"""The `Game` records of Orbit Wars."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from envs.game import Benchmark, Conformance, Game, Matches, Play, Programs, variant
from envs.orbit.batch import orbit_batch
from envs.orbit.deployed.player import Search
from envs.search.rollouts import ROLLOUTS
from envs.story import Teller


def _agents() -> Mapping[str, Any]:
    from envs.orbit.agents import AGENTS

    return AGENTS


def _formats() -> Mapping[str, Any]:
    from envs.orbit.formats import FORMATS

    return FORMATS


def _teller() -> type[Teller]:
    from envs.orbit.story import OrbitTeller

    return OrbitTeller


def _play() -> Play:
    from envs.orbit.play import PLAY

    return PLAY


def _benchmark() -> Benchmark:
    from envs.orbit.benchmark import BASELINES, WORKLOADS

    return Benchmark(WORKLOADS, BASELINES)


def _conformance() -> Conformance:
    from envs.orbit.conformance import check_file, check_games

    return Conformance(check_file, check_games)


def _matches() -> Matches:
    from envs.orbit.matches import check_agent, open_match
    from envs.orbit.players import kaggle_agent

    return Matches(check_agent, open_match, kaggle_agent)


def _programs() -> Programs:
    from envs.orbit.episodes import read_episodes
    from envs.orbit.programs import ProgramBot, nearest_actions
    from harnesses.kaggle import find_agent_file

    return Programs(find_agent_file, ProgramBot, nearest_actions, read_episodes)


DUEL = Game(
    "orbit/Duel-v1",
    "Kaggle's Orbit Wars, for two players",
    variant(orbit_batch, 2, True),
    pretrained="pretrained_duel",
    earlier={"pretrained_v0": "pretrained"},
    search=ROLLOUTS | Search().settings,
    agents=_agents,
    formats=_formats,
    play=_play,
    teller=_teller,
    benchmark=_benchmark,
    training="training.games.orbit:TRAINING",
    conformance=_conformance,
    matches=_matches,
    programs=_programs,
)
FOUR_PLAYER = replace(
    DUEL,
    id="orbit/FourPlayer-v1",
    summary="Kaggle's Orbit Wars, for four players",
    batch=variant(orbit_batch, 4, True),
    pretrained="pretrained_four_player",
)
DUEL_V0 = replace(
    DUEL,
    id="orbit/Duel-v0",
    summary="orbit/Duel-v1 with only a shortlist of launches, and a weaker pretrained",
    batch=variant(orbit_batch, 2, False),
    pretrained="pretrained",
)
FOUR_PLAYER_V0 = replace(
    DUEL_V0,
    id="orbit/FourPlayer-v0",
    summary="orbit/FourPlayer-v1 with only a shortlist of launches, and a weaker pretrained",
    batch=variant(orbit_batch, 4, False),
)
