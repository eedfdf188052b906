import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from stable_baselines3.common.callbacks import BaseCallback

from envs.seeds import RANGE_BITS, SeedRange
from tests.envs.toys import Nim
from tests.training.learner.toys import UPDATE, learner, metrics, newest, tensors
from training import Learner, trainer, validation
from training.monitor import Monitor
from training.progress import Progress
from training.runs import checkpoints
from training.settings.schema import Settings

pytestmark = pytest.mark.usefixtures("ten_points")


class Ticking(BaseCallback):
    def __init__(self, tick):
        super().__init__()
        self._on_rollout_end = tick

    def _on_step(self):
        return True


def schedule(settings, length):
    """The steps and games of each validation, if every game has `length` moves."""
    progress, points = Progress(), []
    for steps in range(0, settings.timestep_limit, settings.steps_per_update):
        before, progress = progress, replace(progress, steps=steps + settings.steps_per_update)
        if validation.is_due(progress, settings) or progress.is_finished(settings):
            games = validation.games_to_play(progress, settings)
            moves = {"evaluated_games": games, "evaluated_moves": games * length}
            progress = replace(progress, evaluated_steps=progress.steps, **moves)
            points.append((progress.steps, games))
        elif validation.is_extra_due(before, progress, settings):
            points.append((progress.steps, validation.afforded_games(progress, settings)))
    return points


@given(st.integers(1, 2000))
def test_evaluation_stays_a_few_percent_of_a_run_whatever_a_games_length(length):
    points = schedule(Settings(timestep_limit=20_000_000, steps_per_update=100_000), length)
    assert sum(games for _, games in points) * length < 0.06 * 20_000_000


@given(st.integers(1, 2000), st.integers(10, 200), st.integers(1, 2048))
def test_a_run_of_ten_updates_or_more_has_ten_points_spread_over_it(length, updates, size):
    points = schedule(Settings(timestep_limit=updates * size, steps_per_update=size), length)
    steps = [0, *(steps for steps, _ in points)]
    assert len(points) >= 10 and max(np.diff(steps)) <= 0.15 * updates * size + size


def test_few_games_draw_the_curve_of_a_slow_game_and_never_choose_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "MOVES_ALWAYS_AFFORDED", 1)
    sizes = {"eval_games": None, "steps_per_update": 16, "ppo_batch_size": 16, "verbose": 0}
    chosen, write = [], validation.write_model
    monkeypatch.setattr(validation, "write_model", lambda *a: chosen.append(a[-1]) or write(*a))
    counts = [row["eval/games"] for row in learner(tmp_path, **sizes).learn(160).metrics]
    assert len(counts) == 10 and counts[0] == 8
    assert chosen and all(len(results.seeds) >= 32 for results in chosen)


def test_a_timed_run_makes_up_for_the_points_that_a_long_pause_took(tmp_path, monkeypatch):
    # By update: a second each, but the third takes half the run.
    times = [1, 2, *range(12, 21)]
    monkeypatch.setattr(validation, "is_due", lambda *_: False)
    monkeypatch.setattr(Monitor, "seconds", lambda _: clock[-1])
    clock, run = (
        [0],
        learner(tmp_path, verbose=0, extensions=[Ticking(lambda: clock.append(times.pop(0)))]),
    )
    assert sum("eval/games" in row for row in run.learn(duration=20).metrics) == 10


def test_a_clear_lead_on_fewer_games_takes_the_best_place_at_once(tmp_path, monkeypatch):
    def first_update_only(progress, settings):
        return progress.steps == UPDATE

    monkeypatch.setattr(validation, "is_due", first_update_only)
    monkeypatch.setattr(validation, "afforded_games", lambda *_: 32)
    chosen, write = [], validation.write_model
    monkeypatch.setattr(validation, "write_model", lambda *a: chosen.append(a[-1]) or write(*a))
    learner(tmp_path, eval_games=64, seed=0, verbose=0).learn(10 * UPDATE)
    first, *early, _ = chosen
    assert early and all(len(each.seeds) == 32 for each in early)
    assert all(each.mean_score > first.mean_score + 0.1 for each in early)


def test_extra_points_change_nothing_that_self_play_learns_or_rates_by(tmp_path, monkeypatch):
    def trained(name):
        learner(tmp_path / name, Nim, opponent="self").learn(4 * UPDATE)
        return tensors(newest(tmp_path / name))

    with_extras = trained("a")
    monkeypatch.setattr(validation, "MIN_POINTS", 1)
    assert trained("b") == with_extras
    assert [sum("eval/games" in row for row in metrics(tmp_path / n)) for n in "ab"] == [4, 2]


def test_a_win_rate_that_decides_something_is_never_from_a_few_games():
    assert validation.games_to_play(Progress(), Settings(target_win_rate=0.9)) == 256


def test_the_best_model_is_picked_on_validation_seeds(tmp_path, monkeypatch):
    play_games, ranges = trainer.play_games, set()

    def watched(batch, agent, seeds, **rest):
        ranges.update(int(seed) >> RANGE_BITS for seed in seeds)
        return play_games(batch, agent, seeds, **rest)

    monkeypatch.setattr(trainer, "play_games", watched)
    learner(tmp_path).learn(UPDATE)
    assert ranges == {SeedRange.VALIDATION}


def test_a_lucky_score_on_few_games_does_not_keep_the_best_place(run):
    # The stored 1.0 stands for 16 games. On others the holder is judged anew, and here ties.
    manifest = json.loads((run / "best" / "checkpoint.json").read_text())
    with checkpoints.writing(
        run / "lucky", {k: v for k, v in manifest.items() if k != "sha256"} | {"score": 99}
    ) as draft:
        for name in manifest["files"]:
            (run / "best" / name).rename(draft / name)
    (run / "best").rename(run / "emptied")
    (run / "lucky").rename(run / "best")
    Learner(save_dir=run).learn(31 * UPDATE)
    assert checkpoints.verify(run / "best")["score"] == 99
    Learner(save_dir=run, eval_games=32).learn(32 * UPDATE)
    best = checkpoints.verify(run / "best")
    assert (best["score"], best["progress"]["steps"]) == (1, 32 * UPDATE)
