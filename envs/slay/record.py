"""The `Game` records of Slay the Spire."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from envs.agents.bots import HEURISTIC
from envs.game import Benchmark, Conformance, Game, Play
from envs.slay import run_schema, schema
from envs.slay.batch import CombatBatch
from envs.slay.climb_batch import CLIMB_ID, ClimbBatch
from envs.slay.options import read_game_seed
from envs.slay.run_batch import RunBatch
from envs.story import Teller


def _agents() -> Mapping[str, Any]:
    from envs.slay.agents import AGENTS

    return AGENTS


def _play() -> Play:
    from envs.slay.play import TextGame, read_start

    return Play(text_game=TextGame, read_start=read_start, read_seed=read_game_seed)


def _teller(name: str) -> type[Teller]:
    from envs.slay.story import TELLERS

    return TELLERS[name]


def _benchmark() -> Benchmark:
    from _sparring_native.slay import env as native

    workloads = {
        "engine_steps_per_s": (
            "Engine: random decisions, starter deck, Act 1",
            native.starter_fights,
        ),
        "act_two_steps_per_s": ("Engine: random decisions, Act 2 decks", native.act_two_fights),
        "observed_steps_per_s": ("Engine with observations and masks", native.observed_fights),
        "runs_generated_per_s": ("Runs generated, up to Neow", native.run_starts),
        "heuristic_runs_per_s": ("Whole runs played by the heuristic", native.heuristic_runs),
    }
    return Benchmark(workloads)


def _conformance() -> Conformance:
    from envs.slay.conformance import check_file

    return Conformance(check_file)


def _run_policy(options: Mapping[str, Any]) -> str:
    """A deck is built for a fighter, so the heuristic's has its own policy."""
    character = run_schema.VARIANTS.chosen(options)
    return (
        f"{character}_{HEURISTIC}" if options.get("combat", HEURISTIC) == HEURISTIC else character
    )


COMBAT = Game(
    "slay/Combat-v2",
    "Slay the Spire: a character's fights, through whole runs",
    CombatBatch,
    ladder=("ascension", (0, 5, 10, 15, 20)),
    score_title=lambda options: None if options.get("fight") else "floor",
    text_options=("game_seed",),
    variants=schema.VARIANTS,
    training="training.games.slay:COMBAT",
    agents=_agents,
    play=_play,
    teller=partial(_teller, "combat"),
    benchmark=_benchmark,
    conformance=_conformance,
)
RUN = replace(
    COMBAT,
    id="slay/Run-v4",
    summary="Slay the Spire: the choices between fights, while a frozen agent fights",
    batch=RunBatch,
    teller=partial(_teller, "run"),
    ladder=None,
    text_options=("game_seed", "combat"),
    pretrained="pretrained_run",
    variants=run_schema.VARIANTS,
    pretrained_variant=_run_policy,
    training="training.games.slay:RUN",
)
CLIMB = replace(
    COMBAT,
    id=CLIMB_ID,
    summary="Slay the Spire: the whole game, with any character",
    batch=ClimbBatch,
    teller=partial(_teller, "climb"),
    ladder=None,
    pretrained="pretrained_climb",
    variants=None,
    training="training.games.slay:CLIMB",
)
