"""The between-rounds learner, on a toy that is no tank."""

import errno
import json
import os
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from envs.agents.runtime import MEMORY_FIELD
from envs.errors import SparringError
from envs.spec import Spec, pack_masks
from evaluation import load_agent
from tests.envs.exports import write_export
from tests.training.rounds.trainers import EagerTrainer, HeldTrainer, jobs_of, wait_until
from training.export.exporter import Exporter
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.ppo.returns import ReturnScale
from training.rounds import store
from training.rounds.learner import RoundLearner
from training.rounds.passes import Passes, round_returns
from training.rounds.process import Experience, Start, TrainerProcess
from training.rounds.settings import RoundSettings
from training.runs import atomic

SPEC = Spec(spaces.Box(-1, 1, (2,), np.float32), spaces.MultiDiscrete([2, 3]))
MASK = pack_masks(np.array([1, 1, 1, 0, 1], np.bool_))
STATES = np.eye(2, dtype=np.float32)


class Warnings(list):
    __call__ = list.append


def open_learner(folder, trainer=EagerTrainer, warn=None, every=50, spec=SPEC, **more):
    warn = Warnings() if warn is None else warn
    settings = RoundSettings(checkpoint_every=every)
    return RoundLearner(spec, folder, settings, trainer=trainer, warn=warn, **more)


def play_round(learner, decisions=8, **ending):
    """The first component is paid for matching the state. Returns the share that did."""
    paid = 0
    for step in range(decisions):
        action = learner.act({"observation": STATES[step % 2]}, MASK)
        learner.pay(reward := float(action[0] == step % 2))
        paid += reward
    learner.end_round({"paid": paid}, **ending)
    return paid / decisions


def play_settled(learner, rounds, **more):
    for _ in range(rounds):
        before, share = learner.progress.rounds, play_round(learner, **more)
        wait_until(lambda: learner.progress.rounds > before)  # noqa: B023
    return share


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def weights(folder):
    return {name: data for name, data in contents(folder).items() if name.endswith(".npy")}


@pytest.fixture(scope="module")
def five_rounds(tmp_path_factory):
    """A folder whose checkpoints are of rounds 4 and 2."""
    folder = tmp_path_factory.mktemp("five_rounds")
    with open_learner(folder, every=2) as learner:
        play_settled(learner, 5)
    return folder


@pytest.fixture
def folder(five_rounds, tmp_path):
    return Path(shutil.copytree(five_rounds, tmp_path / "bot"))


def test_it_learns_logs_each_round_and_leaves_an_agent(tmp_path):
    with open_learner(tmp_path) as learner:
        assert play_settled(learner, 1, decisions=128) < 0.65
        assert play_settled(learner, 14, decisions=128) > 0.8
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [point.step for point in board.Scalars("round/paid")] == list(range(1, 16))
    # Four epochs of two minibatches.
    assert {point.value for point in board.Scalars("train/optimizer_steps")} == {8}
    bot = load_agent(tmp_path / "latest")
    assert [bot(state)[0] for state in STATES] == [0, 1]


def test_what_is_recorded_is_what_the_trained_network_says(tmp_path):
    with open_learner(tmp_path) as learner:
        play_settled(learner, 3, decisions=32, cut_short_at={"observation": STATES[1]})
        job, passes = jobs_of(learner)[-1], learner._trainer.passes
    passes._load(job.model)
    played = job.experience
    seen = {"observation": torch.from_numpy(played.observations["observation"])}
    with torch.no_grad():
        head, values = passes._runner.evaluate(seen, torch.from_numpy(played.masks))
    assert len(played.actions) == 32 and 1 not in played.actions[:, 1]
    log_probs = head.log_prob(torch.from_numpy(played.actions))
    assert played.log_probs == pytest.approx(log_probs.numpy(), abs=1e-5)
    assert played.values[:-1] == pytest.approx(passes._scale.to_returns(values).numpy(), abs=1e-5)
    assert played.values[-1] == pytest.approx(played.values[1]) and played.values[-1]


@given(st.lists(st.tuples(st.floats(-2, 2), st.floats(-2, 2)), min_size=1), st.floats(-2, 2))
def test_returns_are_gae_with_the_last_value(steps, last_value):
    rewards, values = np.array(steps, np.float32).T.copy()
    expected, advantage, following = [], 0.0, last_value
    for reward, value in reversed(steps):
        advantage = reward + 0.99 * following - value + 0.99 * 0.95 * advantage
        expected.insert(0, advantage + (following := value))
    experience = Experience({}, None, None, None, rewards, np.float32([*values, last_value]), {})
    assert round_returns(experience, RoundSettings()).tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("decisions", [1, 4, 9])
def test_a_long_round_keeps_its_last_decisions_in_order(tmp_path, decisions):
    settings, state = RoundSettings(kept_decisions=4), np.zeros(2, np.float32)
    with RoundLearner(SPEC, tmp_path, settings, trainer=EagerTrainer) as learner:
        for step in range(decisions):
            state[0] = step  # As a caller may, who writes each observation in place.
            learner.act({"observation": state}, MASK)
            learner.pay(step)
            learner.pay(1)
        learner.end_round()
    played, kept = jobs_of(learner)[0].experience, list(range(decisions))[-4:]
    assert played.observations["observation"][:, 0].tolist() == kept
    assert played.rewards.tolist() == [step + 1 for step in kept]
    assert played.figures["decisions"] == decisions


def killed_in_a_pass(folder, copy):
    """Leaves in `copy` what a kill would, and in `folder` what a finished pass does."""
    with open_learner(folder, HeldTrainer) as learner:
        play_round(learner)
        wait_until((folder / store.PENDING).exists)
        shutil.copytree(folder, copy)
        learner._trainer.released.set()
    return copy


def test_a_round_that_ended_before_a_kill_is_trained_on_at_the_next_start(folder, tmp_path):
    killed = killed_in_a_pass(folder, tmp_path / "killed")
    for _ in range(2):
        with open_learner(killed, warn=pytest.fail) as learner:
            assert learner.progress == store.Progress(6, 6, 0)
        assert contents(killed / "latest") == contents(folder / "latest")
    board = EventAccumulator(str(killed / "tensorboard")).Reload()
    assert board.Scalars("round/paid")[-1].step == 6 and not (killed / store.PENDING).exists()


def test_a_pending_round_is_not_used_if_damaged_or_after_a_rollback(folder, tmp_path):
    killed = killed_in_a_pass(folder, tmp_path / "killed")
    damaged = shutil.copytree(killed, tmp_path / "damaged")
    (damaged / store.PENDING).write_bytes((killed / store.PENDING).read_bytes()[:-40])
    with open_learner(damaged, warn=(warnings := Warnings())) as learner:
        assert learner.progress.rounds == 5 and "is damaged" in warnings[0]
    for rollback in (1, None):
        with open_learner(killed, rollback=rollback) as learner:
            assert learner.progress.rounds == 4


def test_a_stale_pass_is_dropped_whole_and_the_newest_round_is_trained(folder):
    before = store.read(folder / "latest").model
    with open_learner(folder, HeldTrainer) as learner:
        trainer, acting = learner._trainer, learner.policy
        play_round(learner)
        play_round(learner, decisions=5)
        wait_until(lambda: learner.progress.rounds == 6)
        assert learner.policy is acting
        halfway = iter([False, False, *[True] * 9]).__next__
        assert trainer.passes.run(trainer.jobs[0], stale=halfway) is None
        trainer.released.set()
    newest = trainer.jobs[-1]
    assert newest.model.export == before.export and len(newest.experience.actions) == 5
    expected = trainer.passes.run(newest, stale=lambda: False).model
    after = store.read(folder / "latest")
    assert after.progress == store.Progress(rounds=7, passes=6, dropped_passes=1)
    assert learner.policy.files == after.model.export == expected.export != before.export
    steps = [name for name in before.optimizer if name.endswith(".step")]
    assert steps and all(
        after.model.optimizer[name] == before.optimizer[name] + 4 for name in steps
    )


def test_a_starved_learner_warns_and_still_saves(tmp_path):
    learner = open_learner(tmp_path, HeldTrainer, warnings := Warnings(), every=5)
    for _ in range(7):
        play_round(learner)
    learner.close(patience=0)
    assert [message[:22] for message in warnings] == [
        "Training is starved: 3",
        "Training is starved: 6",
    ]
    assert store.read(tmp_path / "latest").progress == store.Progress(7, 0, 7)
    assert store.read(tmp_path / "checkpoint_1").progress.rounds >= 5


def test_a_pass_that_is_not_finite_changes_no_weight(folder):
    before = weights(folder / "latest")
    with open_learner(folder, warn=(warnings := Warnings())) as learner:
        learner.act({"observation": STATES[0]}, MASK)
        learner.pay(np.nan)
        learner.end_round()
    assert "not finite" in warnings[0] and weights(folder / "latest") == before


def test_checkpoints_rotate_and_a_rollback_restores_one(folder):
    with open_learner(folder, every=2) as learner:
        play_settled(learner, 4)
    rounds = [store.read(folder / name).progress.rounds for name in store.CHECKPOINTS]
    assert rounds == [8, 6, 4]
    displaced, restored = contents(folder / "latest"), contents(folder / "checkpoint_2")
    open_learner(folder, rollback=2).close()
    assert contents(folder / "latest") == restored
    assert contents(folder / "set_aside" / "1_latest") == displaced


@pytest.mark.parametrize(
    ("number", "message"), [(3, "There is no"), (4, "1 to 3"), (1, "cut short")]
)
def test_a_rollback_to_nothing_sound_changes_nothing(folder, number, message):
    next((folder / "checkpoint_1").glob("*.npy")).write_bytes(b"")
    before = contents(folder / "latest")
    with pytest.raises(SparringError, match=message):
        open_learner(folder, rollback=number)
    assert contents(folder / "latest") == before


def flip_last_bit(path):
    path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 1]))


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-4]),
    "cut short, or": lambda path: np.save(path, np.zeros((3, 3), np.float32)),
    "has changed": flip_last_bit,
    "is missing": Path.unlink,
    "not valid JSON": lambda path: path.with_name("rounds.json").write_text("{"),
    "missing required field": lambda path: path.with_name("rounds.json").write_text(
        json.dumps(store.FORMAT.stamp)
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_latest_is_set_aside_for_the_newest_checkpoint(folder, message):
    DAMAGE[message](max((folder / "latest").glob("*.npy")))
    damaged = contents(folder / "latest")
    with open_learner(folder, warn=(warnings := Warnings())) as learner:
        assert learner.progress.rounds == 4 and message in warnings[0]
    assert weights(folder / "latest") == weights(folder / "checkpoint_1")
    assert contents(folder / "set_aside" / "1_latest") == damaged


def test_init_from_counts_only_when_nothing_sound_is_left(folder, five_rounds):
    initial = str(five_rounds / "checkpoint_2")
    for rounds, name in [(5, "latest"), (4, "checkpoint_1"), (2, "checkpoint_2"), (0, "latest")]:
        with open_learner(folder, init_from=initial) as learner:
            assert learner.progress.rounds == rounds
        if rounds:
            for each in {name, "latest"}:
                flip_last_bit(folder / each / store.OPTIMIZER)
    assert weights(folder / "latest") == weights(five_rounds / "checkpoint_2")


def test_weights_for_other_spaces_or_of_a_newer_release_are_refused_and_kept(folder, tmp_path):
    other = Spec(spaces.Box(-1, 1, (3,), np.float32), SPEC.action_space)
    for place, more in [(folder, {}), (tmp_path / "new", {"init_from": str(folder)})]:
        with pytest.raises(SparringError, match=r"float32\[2\].*this game has.*float32\[3\]"):
            open_learner(place, spec=other, **more)
    manifest = folder / "latest" / store.MANIFEST
    manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(SparringError, match="Upgrade"):
        open_learner(folder)
    assert not (folder / "set_aside").exists()


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_stored_folder_trains_on_from_its_weights_and_optimiser(version, tmp_path):
    stored = Path(__file__).parent / version
    passes = Passes(Start(SPEC, None, RoundSettings(), store.read(stored).model, version))
    store.write(tmp_path / "again", store.Saved(passes.model(), store.read(stored).progress))
    again = store.read(tmp_path / "again")
    assert again.progress == store.Progress(1, 1, 0)
    assert sorted(weights(tmp_path / "again").values()) == sorted(weights(stored).values())
    optimizer = safetensors.numpy.load_file(stored / store.OPTIMIZER)
    np.testing.assert_equal(again.model.optimizer, optimizer)


def test_a_second_learner_on_the_folder_is_refused(folder):
    with open_learner(folder), pytest.raises(SparringError, match="Another bot is using"):
        open_learner(folder)
    open_learner(folder).close()


def test_a_crash_at_any_point_of_a_save_loses_nothing(folder, tmp_path, monkeypatch):
    """A copy of the folder before each write, rename and removal is what a kill there leaves."""
    crashes, copying = [], []

    def spy(owner, name):
        real = getattr(owner, name)

        def copy_first(*arguments, **keywords):
            path = Path(arguments[0])
            if not copying and folder in path.parents and path.suffix != ".npy":
                copying.append(True)
                crashes.append(Path(shutil.copytree(folder, tmp_path / f"crash_{len(crashes)}")))
                copying.clear()
            return real(*arguments, **keywords)

        monkeypatch.setattr(owner, name, copy_first)

    with open_learner(folder, every=1) as learner:
        play_settled(learner, 1)
        old, checkpoints = (
            weights(folder / "latest"),
            [weights(folder / name) for name in store.CHECKPOINTS[:2]],
        )
        for owner, name in [
            (Path, "write_bytes"),
            (Path, "rename"),
            (Path, "replace"),
            (shutil, "rmtree"),
        ]:
            spy(owner, name)
        play_settled(learner, 1)
    monkeypatch.undo()
    new, rounds = weights(folder / "latest"), []
    for crash in crashes:
        with open_learner(crash, warn=pytest.fail) as learner:
            rounds.append(learner.progress.rounds)
        assert weights(crash / "latest") == {6: old, 7: new}[learner.progress.rounds]
        assert [path.name for path in crash.glob(".*") if path.name != ".lock"] == []
        left = [weights(path) for path in crash.glob("checkpoint_*")]
        assert all(checkpoint in left for checkpoint in checkpoints)
    # The first copy is from before the round's own file has its name.
    assert len(crashes) > 12 and rounds[0] == 6 and set(rounds[1:]) == {7}


def test_a_full_disk_warns_once_and_loses_nothing_saved(folder, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder / "latest")
    with open_learner(folder, warn=(warnings := Warnings()), every=2) as learner:
        monkeypatch.setattr(atomic, "sync", full)
        play_settled(learner, 2)
        assert len(warnings) == 1 and "No space" in warnings[0]
        assert contents(folder / "latest") == before
        monkeypatch.undo()
        play_settled(learner, 1)
    assert store.read(folder / "latest").progress.rounds == 8


@pytest.mark.skipif(os.name == "nt", reason="it pauses a process by a signal")
def test_a_real_process_that_stalls_drops_passes_and_one_that_dies_stops_the_bot(folder):
    with open_learner(folder, TrainerProcess) as learner:
        process = learner._trainer._process
        process.send_signal(signal.SIGSTOP)
        for _ in range(3):
            play_round(learner)
        wait_until(lambda: learner.progress.rounds == 7)
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: learner.progress == store.Progress(8, 6, 2))
        process.kill()
        play_round(learner)
        with pytest.raises(SparringError, match=r"Training has stopped.*round 8 are saved"):
            wait_until(lambda: learner.act({"observation": STATES[0]}, MASK) is None)
    with open_learner(folder) as learner:
        assert learner.progress == store.Progress(9, 7, 2)


def test_a_fault_in_the_last_pass_is_raised_on_closing(folder):
    with (
        pytest.raises(SparringError, match="Training has stopped"),
        open_learner(folder) as learner,
    ):
        learner._trainer.run = None
        play_round(learner)


def test_a_training_runs_folder_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(SparringError, match=r"holds a training run.*--init-from"):
        open_learner(tmp_path)
    assert contents(tmp_path) == {"settings.json": b"{}"}


@pytest.mark.parametrize("setting", [{"lr": 0}, {"gae_gamma": np.nan}, {"niceness": -1}], ids=str)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SparringError, match=next(iter(setting))):
        RoundSettings(**setting)


def test_a_policy_with_memory_carries_it_through_a_round_and_learns_from_it(tmp_path):
    shape = NetworkSettings(memory="gru", memory_hidden=8)
    network = build_network(SPEC, shape, seed=0)
    exporter = Exporter(network, SPEC, None, {}, shape=asdict(shape), scale=ReturnScale())
    start = write_export(tmp_path / "start", exporter.files())

    class Remembering(EagerTrainer):
        def __init__(self, start):
            self.passes, self.jobs = Passes(start), []
            self.first_model = self.passes.model

    with open_learner(tmp_path / "bot", Remembering, init_from=str(start)) as learner:
        before = learner.policy
        play_settled(learner, 2, cut_short_at={"observation": STATES[0]})
        first, second = (job.experience for job in jobs_of(learner))
    memory = np.zeros((1, 8), np.float32)
    for seen, stored in zip(*first.observations.values(), strict=True):
        np.testing.assert_allclose(stored, memory[0], atol=1e-6)
        memory = before.step({"observation": seen[None]}, MASK[None], memory).memory
    assert memory.any() and not second.observations[MEMORY_FIELD][0].any()
    name = next(name for name in before.weights() if name.endswith("recurrent_weight"))
    assert (before.weights()[name] != learner.policy.weights()[name]).any()


def test_continuous_actions_are_refused(tmp_path):
    with pytest.raises(SparringError, match="only discrete actions"):
        open_learner(tmp_path, spec=Spec(SPEC.observation_space, SPEC.observation_space))
