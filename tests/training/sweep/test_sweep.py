import json
import pickle
import shutil
import time
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_all_seats
from evaluation import arena
from tests.envs.exports import export_favouring
from tests.training.imitate import toys as errands
from tests.training.learner.test_self_play import Throws
from tests.training.learner.toys import ENV_ID, SMALL, metrics
from training import trainer
from training.settings.schema import read_settings
from training.sweep.__main__ import main
from training.sweep.halving import survivor_counts, sweep
from training.sweep.trials import Cloning, Interrupted, Training, do_job

WIDTHS = {"trunk_channels": [8, 16, 24, 32, 40]}


class Pretend:
    """Stands in for the trials. Widths near 24 score best, and a start costs a second."""

    def __init__(self, stop_at=None, broken=()):
        self.jobs, self.lengths, self.stop_at, self.broken = [], {}, stop_at, broken

    def __call__(self, _, jobs):
        for job in jobs:
            if len(self.jobs) == self.stop_at:
                self.stop_at = None
                raise Interrupted
            self.jobs.append(pickle.loads(pickle.dumps(job)))
            yield self.outcome(job)

    def outcome(self, job):
        if isinstance(job, Cloning):
            return {"seconds": job.keywords.get("duration", 1), "accuracy": 1.0}
        width, run = job.keywords["trunk_channels"], job.keywords["save_dir"]
        if width in self.broken:
            return {"seconds": 1.0, "error": "NaN."}
        extra, self.lengths[run] = job.length - self.lengths.get(run, 0), job.length
        return {"score": -abs(width - 23), "seconds": extra + 1, "trained_seconds": job.length}

    def widths(self):
        return [job.keywords["trunk_channels"] for job in self.jobs]


def pretend(folder, mapper, **settings):
    budget = {} if "duration" in settings else {"total_steps": 9000}
    return sweep(
        **{"env": ENV_ID, "vary": WIDTHS, **budget, **settings}, save_dir=folder, mapper=mapper
    )


@given(st.integers(2, 1000), st.floats(0.01, 0.9))
def test_every_round_drops_a_trial_and_the_last_has_a_choice(trials, keep):
    counts = survivor_counts(trials, keep)
    assert counts[0] == trials and counts[-1] >= 2
    assert counts == sorted(set(counts), reverse=True)


def test_the_better_half_goes_on_and_the_rounds_share_the_steps(tmp_path):
    trials = Pretend()
    result = pretend(tmp_path, trials)
    assert trials.widths() == [8, 16, 24, 32, 40, 24, 16, 32, 24, 16]
    assert [job.length for job in trials.jobs] == [600] * 5 + [1600] * 3 + [3100] * 2
    assert {job.final_length for job in trials.jobs} == {3100}
    assert sum(trials.lengths.values()) == 9000
    assert result["winner"]["values"] == {"trunk_channels": 24}
    assert json.loads((tmp_path / "sweep.json").read_text())["winner"] == result["winner"]


def test_a_time_budget_covers_cloning_and_the_cost_of_starting(tmp_path):
    errands.demonstrate(tmp_path / "demos", games=3)
    trials, vary = Pretend(stop_at=3), {"trunk_channels": [16, 24], "policy_lr": "1e-3, 1e-4"}
    settings = {"demos": tmp_path / "demos", "vary": vary, "duration": "100s"}
    assert not sweep(save_dir=tmp_path / "sweep", mapper=trials, **settings)["finished"]
    result = sweep(save_dir=tmp_path / "sweep", mapper=trials)
    assert result["seconds"] == pytest.approx(100)
    # The rate is no setting of a clone, so four trials need two.
    clones = {job.keywords["save_dir"]: job.keywords for job in trials.jobs[:2]}
    assert [each["duration"] for each in clones.values()] == [12.5, 12.5]
    for job in trials.jobs[2:6]:
        assert clones[job.keywords["init_from"]]["trunk_channels"] == job.keywords["trunk_channels"]


@pytest.mark.parametrize("stop_at", [0, 3, 5, 9])
def test_a_resume_repeats_no_finished_job(stop_at, tmp_path):
    whole, parts = Pretend(), Pretend(stop_at)
    expected = pretend(tmp_path, whole)
    shutil.rmtree(tmp_path)
    assert pretend(tmp_path, parts)["winner"] is None
    assert sweep(save_dir=tmp_path, mapper=parts) == sweep(save_dir=tmp_path) == expected
    assert parts.jobs == whole.jobs


def test_a_failed_trial_is_out_but_a_fault_in_all_can_be_fixed(tmp_path):
    with pytest.raises(SparringError, match="The first said: NaN"):
        pretend(tmp_path, Pretend(broken=WIDTHS["trunk_channels"]))
    result = pretend(tmp_path, Pretend(broken=[24]))
    assert result["winner"]["values"] == {"trunk_channels": 16}
    assert result["trials"][2]["error"] == "NaN."


def test_a_failed_sweeps_runs_are_not_carried_on_under_other_settings(tmp_path):
    with pytest.raises(SparringError, match="Every trial failed"):
        pretend(tmp_path, Pretend(broken=WIDTHS["trunk_channels"]))
    (tmp_path / "trials/1/checkpoints/64").mkdir(parents=True)
    assert pretend(tmp_path, Pretend(), seed=1)["finished"]
    assert (tmp_path / "set_aside/1/trials/1/checkpoints/64").exists()
    assert not (tmp_path / "trials/1").exists()


def pointing_with(prize):
    return partial(gym.make, ENV_ID, prize=prize)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"env": pointing_with(2)}, "with env=<"), ({"seed": None}, "with seed=3, but this asks for")],
)
def test_the_default_folder_is_never_taken_for_another_experiment(
    change, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    first = {"env": pointing_with(1), "vary": WIDTHS, "total_steps": 9000, "seed": 3}
    assert sweep(mapper=Pretend(), **first) == sweep(**first)
    with pytest.raises(SparringError, match=message):
        sweep(**{name: value for name, value in (first | change).items() if value is not None})


def test_a_sweep_is_not_returned_for_demonstrations_that_were_collected_anew(tmp_path):
    settings = {"env": errands.ENV_ID, "demos": tmp_path / "demos"}
    errands.demonstrate(tmp_path / "demos", games=3)
    pretend(tmp_path / "sweep", Pretend(), **settings)
    shutil.rmtree(tmp_path / "demos")
    errands.demonstrate(tmp_path / "demos", games=3, explore=0.5)
    with pytest.raises(SparringError, match="demos has changed"):
        pretend(tmp_path / "sweep", Pretend(), **settings)


def any_options(**options):
    return gym.make(ENV_ID)


def test_varied_options_keep_their_types_through_a_resume(tmp_path):
    vary = {"env_args.fair": "no,yes", "env_args.goal": [(3, 0), {1: 5}]}
    trials = Pretend(stop_at=0)
    pretend(tmp_path, trials, env=any_options, vary=vary, trunk_channels=8)
    sweep(save_dir=tmp_path, env=any_options, mapper=trials)
    assert [job.keywords["env_args"] for job in trials.jobs[:4]] == [
        {"fair": fair, "goal": goal} for fair in (False, True) for goal in ((3, 0), {1: 5})
    ]


def test_no_secret_is_recorded_or_reported(tmp_path):
    settings = {"env_args": {"password": "hunter1"}, "trunk_channels": 8}
    vary = {"env_args.api_token": "hunter2,hunter3"}
    result = pretend(tmp_path, Pretend(), env=any_options, vary=vary, **settings)
    assert "hunter" not in json.dumps(result) + (tmp_path / "sweep.json").read_text()


def test_the_opponent_is_named_and_an_env_may_be_a_modules_function(tmp_path):
    duel = {"env": "connect_four/Duel-v0", "eval_opponent": "heuristic"}
    assert pretend(tmp_path / "a", Pretend(), **duel)["opponent"] == "heuristic"
    own = pretend(tmp_path / "b", Pretend(), env="tests.training.imitate.toys:Errands")
    assert (own["env"], own["opponent"]) == ("<Errands>", None)


def test_a_long_job_shows_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("evaluation.progress.SECONDS_BEFORE_LINE", 0.01)
    said = []

    def waiting(_, jobs):
        for _ in range(1000):
            time.sleep(0.01)
            said.append(capsys.readouterr().err)
            if "Round 1 of 3: 0 of 5 trials" in "".join(said):
                raise Interrupted
        pytest.fail("The sweep was silent.")

    assert not pretend(tmp_path, waiting)["finished"]


def test_a_file_gives_the_grid_and_a_few_trials_are_drawn_from_it(tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text(
        f'env = "{ENV_ID}"\ntotal_steps = "1M"\ntrials = 4\n[vary]\n'
        'trunk_channels = [8, 16, 24]\nenv_args.prize = [1, 2, 3]\nnum_envs = "1k,2k"\n'
    )
    trials = Pretend()
    result = sweep(config, save_dir=tmp_path / "sweep", mapper=trials)
    assert len({json.dumps(each["values"]) for each in result["trials"]}) == 4
    for job, trial in zip(trials.jobs, result["trials"], strict=False):
        assert job.keywords["env_args"] == {"prize": trial["values"]["env_args.prize"]}
        assert job.keywords["n_envs"] in (1000, 2000) and job.judging["options"] == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vary": {"trunk_channels": 8}}, "two trials or more"),
        ({"vary": {"trunk_chanels": [8, 16]}}, "Did you mean 'trunk_channels'"),
        ({"vary": {"trunk_channels": [8, 8]}}, "each value once"),
        ({"vary": {"trunk_channels": [8, -1]}}, "trunk_channels is -1"),
        ({"vary": {"total_steps": [8, 16]}}, "cannot vary total_steps"),
        ({"vary": {"clone.lr": [1, 2]}}, "Add --demos"),
        ({"vary": {"seed": range(2000)}}, "2,000 trials"),
        ({"total_steps": None}, "needs one budget"),
        ({"total_steps": 5, "duration": 5}, "needs one budget"),
        ({"demos": "absent"}, "demonstrations.json is missing"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(SparringError, match=message):
        pretend(tmp_path / "sweep", Pretend(), **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sweep_carries_on_with_its_own_settings_only(version, tmp_path):
    fixture = Path(__file__).with_name(f"version_{version}.json")
    record = shutil.copy(fixture, tmp_path / "sweep.json")
    with pytest.raises(SparringError, match="total_steps=9000, but this asks for 5"):
        sweep(save_dir=tmp_path, total_steps=5)
    with pytest.raises(SparringError, match="no policy_lr, but this asks for"):
        sweep(save_dir=tmp_path, policy_lr=0.1)
    trials = Pretend()
    assert sweep(save_dir=tmp_path, mapper=trials)["finished"]
    assert trials.widths() == [16, 32, 24, 16]
    text = record.read_text()
    for old, new, message in (
        (f'"version": {version}', '"version": 3', "sparring-sweep format version 3"),
        ('"rounds"', '"round"', "does not match its checksum"),
    ):
        record.write_text(text.replace(old, new))
        with pytest.raises(SparringError, match=message):
            sweep(save_dir=tmp_path)


def seeds_played_by(module, monkeypatch):
    played, play_games = [], module.play_games
    monkeypatch.setattr(
        module,
        "play_games",
        lambda *given, **more: played.append(list(given[2])) or play_games(*given, **more),
    )
    return played


def test_the_command_finds_the_rate_that_learns_on_validation_seeds(tmp_path, capsys, monkeypatch):
    judged, picked_on = (seeds_played_by(each, monkeypatch) for each in (arena, trainer))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    flags += [f"--env={ENV_ID}", f"--save-dir={tmp_path}", "--total-steps=1536", "--games=40"]
    main([*flags, "--vary", "policy_lr=0,1e-9,linear:0.03:0"])
    winner = json.loads(capsys.readouterr().out)["winner"]
    assert (winner["trial"], winner["win_rate"], winner["steps"]) == ("3", 1, 640)
    rates = [row["train/policy_lr"] for row in metrics(winner["run"])]
    assert rates == pytest.approx([0.03 * (1 - update / 10) for update in range(10)])
    assert judged == [list(draw_seeds(SeedRange.VALIDATION, 1, 40))] * 5
    assert picked_on and set(judged[0]).isdisjoint(set().union(*picked_on))


def test_a_trial_that_has_already_passed_its_rounds_length_is_judged_and_not_failed(tmp_path):
    given = {"env": ENV_ID, "save_dir": str(tmp_path), "policy_lr": "linear:0.03:0", **SMALL}
    keywords = read_settings(given)
    judging = {"env": ENV_ID, "episodes": 4}
    first = do_job(Training(keywords, "steps", 1, 10, 0.0, judging))
    second = do_job(Training(keywords, "steps", 2, 20, first["trained_seconds"], judging))
    assert (second.get("steps"), second.get("score")) == (first["steps"], first["score"])


def test_self_play_trials_are_ranked_by_their_games_against_each_other(tmp_path):
    """Against even chances rock earns the most, but paper beats it, and scissors is not entered."""
    spec, rock, paper = open_all_seats(Throws, 1).spec, 0, 1

    def favouring(_, jobs):
        for job in jobs:
            throw = paper if job.keywords["seed"] == 2 else rock
            export_favouring(Path(job.keywords["save_dir"]), spec, throw)
            yield {"seconds": 1.0, "steps": 1, "trained_seconds": 1.0}

    given = {"env": Throws, "opponent": "self", "vary": {"seed": [1, 2]}, "total_steps": 2}
    result = sweep(save_dir=tmp_path, mapper=favouring, games=200, **given)
    loser, winner = result["trials"]
    assert result["winner"] == winner and result["opponent"] == "self"
    assert loser["score_ci95"][1] < 0 < winner["score_ci95"][0]
    assert sweep(save_dir=tmp_path, env=Throws) == result


def test_trials_start_from_their_clones(tmp_path):
    errands.demonstrate(tmp_path / "demos", games=60)
    result = sweep(
        env=errands.ENV_ID,
        demos=tmp_path / "demos",
        save_dir=tmp_path / "sweep",
        vary={"clone.lr": [0, 0.03]},
        clone_args={"batch_size": 32},
        value_warmup_updates=5,
        total_steps=128,
        games=20,
        **SMALL,
    )
    untaught, taught = result["trials"]
    assert result["winner"] == taught and taught["score"] > 2 * untaught["score"]
