"""The `Game` records of Tank Royale."""

from dataclasses import replace

from envs.game import Benchmark, Conformance, Game, Play, Programs
from envs.search.rollouts import ROLLOUTS
from envs.story import Teller
from envs.tank.batch import DuelBatch, TankBatch
from envs.tank.battle import BattleBatch

SEARCH = {
    "budget": 16,
    "depth": 6,
    "value_scale": 2,
    "visit_offset": 0,
    "spread": 1,
    "discount": 0.99,
}


def _benchmark() -> Benchmark:
    from _sparring_native import tank as native

    workloads = {
        "engine_steps_per_s": ("Engine: duel turns, random intents", native.random_turns),
        "sample_turns_per_s": ("Engine: duel turns between sample bots", native.sample_turns),
        "observed_steps_per_s": (
            "Duel turns with both observations and masks",
            native.observed_turns,
        ),
    }
    return Benchmark(workloads)


def _conformance() -> Conformance:
    from envs.tank.conformance import check_file

    return Conformance(check_file)


def _teller() -> type[Teller]:
    from envs.tank.story import RoundTeller

    return RoundTeller


def _battle_teller() -> type[Teller]:
    from envs.tank.story import BattleTeller

    return BattleTeller


def _play() -> Play:
    from envs.tank.programs import PLAY

    return PLAY


def _programs() -> Programs:
    from envs.tank.nearest import NearestActions
    from envs.tank.programs import FolderBot
    from harnesses.tank.booter import find_bot_folder

    return Programs(find_bot_folder, FolderBot, NearestActions)


DUEL = Game(
    "tank/Duel-v0",
    "Robocode Tank Royale: a 1v1 round",
    DuelBatch,
    script="walls",
    search=ROLLOUTS | SEARCH,
    benchmark=_benchmark,
    training="training.games.tank:TRAINING",
    conformance=_conformance,
    play=_play,
    teller=_teller,
    programs=_programs,
    earlier={"pretrained_v0": "pretrained"},
)
MELEE = replace(
    DUEL, id="tank/Melee-v0", summary="Robocode Tank Royale: a melee round", batch=TankBatch
)
BATTLE = replace(
    DUEL,
    id="tank/Duel-v1",
    summary="Robocode Tank Royale: a 1v1 battle of many rounds",
    batch=BattleBatch,
    script="expert",
    pretrained="pretrained_v1",
    benchmark=Benchmark,
    teller=_battle_teller,
    training="training.games.tank:BATTLE_TRAINING",
)
