"""Policies with memory, in the live bot and as a run's fighter."""

import pytest

from envs.sources import open_batch
from evaluation.arena import play
from evaluation.live.rehearse import FAULTS, rehearse
from evaluation.live.slay.command import Settings
from harnesses.slay.mirror import Need
from tests.envs.exports import counting_export, write_export
from tests.evaluation.live.playing import game_at, new_bot, on_map, tell

ENVS = {"combat": "slay/Combat-v2", "macro": "slay/Run-v4"}


@pytest.fixture(scope="module")
def counters(tmp_path_factory):
    folders = {}
    for role, env in ENVS.items():
        with open_batch(env, 1) as batch:
            files = counting_export(batch.spec, sparse=role == "combat", env_id=env)
        folders[role] = str(write_export(tmp_path_factory.mktemp(role), files))
    return folders


def test_memory_lasts_a_fight_or_a_run_and_a_repeated_message_is_no_new_step(counters):
    bot = new_bot(**counters)
    for seed in (1, 2):
        game = game_at(run := on_map(seed, hp=900, max_hp=900), seed=seed)
        counts = {"combat": [], "macro": []}
        while run.floor < 4:
            answer = tell(bot, game.message)
            if answer.by in counts:
                if answer.command == "end":
                    tell(bot, game.message)
                memory = bot._mirror.memories[Need[answer.by.upper()]][-1]
                counts[answer.by].append((run.floor, memory.item()))
            game.send(answer.command)
        # The screens with one choice count too, as they do in training.
        between = [count for _, count in counts["macro"]]
        assert between == sorted(set(between)) and between[0] <= 2 and between[-1] > len(between)
        floors = [floor for floor, _ in counts["combat"]]
        expected = [floors[: at + 1].count(floor) for at, floor in enumerate(floors)]
        assert [count for _, count in counts["combat"]] == expected and len(set(floors)) > 1


def test_they_play_under_python_37(counters, python37):
    report = rehearse(Settings(**counters), 1, python=python37, started=1)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0]


def test_a_runs_fighter_starts_each_fight_afresh():
    firsts = []

    class Fighter:
        def choose(self, decisions):
            decisions.remember((count := decisions.recall(1)) + 1)
            firsts.append(count.item() == 0)
            return decisions.batch.agent_actions("heuristic")[:, 0]

    results = play("heuristic", ENVS["macro"], 1, options={"combat": Fighter()})
    assert 3 < sum(firsts) <= results.stat("floor")[0] < len(firsts)
