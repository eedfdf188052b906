import json

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from envs.seeds import RANGE_BITS, SeedRange
from tests.training.learner.toys import UPDATE, learner
from training import Learner, trainer, validation
from training.progress import Progress
from training.runs import checkpoints
from training.settings.schema import Settings


@given(st.integers(1, 2000))
def test_evaluation_stays_a_few_percent_of_a_run_whatever_a_games_length(length):
    settings, progress, spent = Settings(), Progress(), 0
    for steps in range(10_000, 10_000_001, 10_000):
        progress = replace(progress, steps=steps)
        if validation.is_due(progress, settings):
            games = validation.games_to_play(progress, settings)
            progress = replace(
                progress,
                evaluated_steps=steps,
                evaluated_games=games,
                evaluated_moves=games * length,
            )
            spent += games * length
    assert 0 < spent < 0.03 * progress.steps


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
