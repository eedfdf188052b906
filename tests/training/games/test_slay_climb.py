"""Training for the whole game."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from _sparring_native import slay

from envs.agents.conversion import stored_names
from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.registry import make_batch
from envs.slay import climb_schema as climb
from envs.slay import run_schema, schema
from envs.slay.content import CHARACTERS
from evaluation.report import evaluate
from training import Learner
from training.games import training_of
from training.games.slay_climb.layers import Dense, narrow
from training.games.slay_climb.network import ChoiceNetwork, ClimbNetwork, FightNetwork
from training.networks.kernels import plain_torch
from training.networks.settings import NetworkSettings
from training.ppo.interface import State
from training.ppo.rollout import Rollout
from training.slay_climb import __main__ as command
from training.slay_climb.credit import CHANCE_LAMBDA, Credit
from training.slay_climb.muon import Muon
from training.trainer import Trainer

ENV, TINY, CPU = "slay/Climb-v0", NetworkSettings("climb", 16, 1, 16), torch.device("cpu")
WEIGHTS = {"win": 1.0, "acts": 0.03}
SMALL = {"n_envs": 16, "steps_per_update": 512, "ppo_batch_size": 256, "eval_games": 1}
SMALL |= {"trunk_channels": 16, "verbose": 0, "threads": 1}


@pytest.fixture(scope="module")
def network():
    """With no weight left at 0, and none on the term that only slay/Run-v4 trains."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        shaken = ClimbNetwork(TINY)
        for weight in shaken.parameters():
            weight += torch.randn_like(weight)
        shaken.choices.critic[-1].weight[:, -1] = shaken.choices.critic[-1].bias[-1] = 0
    return shaken


def started(slots, **options):
    batch = make_batch(ENV, slots, skip_forced=True, **options)
    batch.reset(seeds=np.arange(slots, dtype=np.uint64))
    return batch


@torch.no_grad()
def played(batch, network, steps):
    """A rollout of the heuristic's play, and by step and slot whether a run was won there."""
    rollout, out = Rollout(batch.spec, network, steps, batch.slots, CPU), batch.buffers
    seen, won = rollout.observations["observation"], np.zeros((steps, batch.slots), bool)
    for step in range(steps):
        seen[step] = torch.from_numpy(out.observations["observation"][:, 0])
        rollout.masks[step] = torch.from_numpy(out.masks[:, 0])
        actions = batch.agent_actions("heuristic")
        rollout.actions[step] = torch.from_numpy(actions[:, 0].astype(np.int16))
        batch.step(actions)
        rollout.rewards[step], rollout.elapsed[step] = out.rewards[:, 0], out.elapsed
        rollout.ended[step], won[step] = out.ended, out.outcomes[:, 0] > 0
        batch.reset(out.ended)
    every = torch.cat([seen.flatten(0, 1), torch.from_numpy(out.observations["observation"][:, 0])])
    rollout.values[...] = network.legal_logits({"observation": every}, None)[1].view(steps + 1, -1)
    return rollout, won


@pytest.mark.parametrize("character", CHARACTERS)
@torch.no_grad()
def test_a_characters_own_towers_agree_with_the_shared_ones_on_their_own_envs(network, character):
    batch = started(48, character=character)
    for _ in range(150):
        batch.step(batch.agent_actions("heuristic"))
        batch.reset(batch.buffers.ended)
    seen = torch.from_numpy(batch.buffers.observations["observation"][:, 0])
    logits, values = network({"observation": seen})
    fights = FightNetwork(TINY, schema.schema_for(character))
    choices = ChoiceNetwork(TINY, run_schema.schema_for(character))
    narrow(network.fights, fights.tower), narrow(network.choices, choices.tower)

    def in_fight(run):
        return slay.env.fight_of(run).observation(run.state()["act"], run.floor)

    for stage, own, observe in (
        (climb.IN_FIGHT, fights, in_fight),
        (climb.BETWEEN_FIGHTS, choices, slay.macro.observation),
    ):
        slots = (seen[:, climb.INDEX["stage"]] == stage).nonzero()[:, 0]
        rows = np.stack([np.frombuffer(observe(batch.run(at)), np.int16) for at in slots.tolist()])
        scores, own_values = own({"observation": torch.from_numpy(rows)})
        torch.testing.assert_close(scores, logits[slots, : scores.shape[1]], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(own_values, values[slots], atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_splitting_the_rows_between_the_towers_changes_nothing(network):
    rollout, _ = played(started(8, character=CHARACTERS), network, 30)
    seen = {"observation": rollout.observations["observation"].flatten(0, 1)}
    with plain_torch():
        whole = network.legal_logits(seen, None)
    torch.testing.assert_close(network.legal_logits(seen, None), whole, atol=1e-4, rtol=1e-4)


def test_a_fights_decisions_answer_for_the_fight_alone(network):
    rollout, _ = played(started(4, ascension=20), network, 200)
    stages, values = rollout.observations["observation"][..., 0].numpy(), rollout.values.numpy()
    rows = Credit(network, WEIGHTS).of_fights(rollout, gamma=1.0, gae_lambda=1.0)
    places = np.argwhere(stages != climb.BETWEEN_FIGHTS)
    assert len(places) == len(rows["targets"]) and rollout.ended.any()
    for (step, slot), target in zip(places, rows["targets"].tolist(), strict=True):
        if stages[step, slot] == climb.FIGHT_END:
            continue
        total, alive = 0.0, True
        while alive and step < 200 and stages[step, slot] == climb.IN_FIGHT:
            total, alive = total + rollout.rewards[step, slot], not rollout.ended[step, slot]
            step += 1
        assert target == pytest.approx(total + alive * values[step, slot], abs=1e-4)


def test_the_stakes_are_what_the_run_critic_makes_of_the_hp_that_is_left(network, monkeypatch):
    """With a chance of winning that is the share of HP, the stakes are about that share."""
    hp, max_hp = (int(climb.CHOICE.INDEX["run"][name]) for name in ("hp", "max_hp"))
    rollout, _ = played(started(8, ascension=10), network, 100)

    def log_chances(features, trunk):
        return (features[:, hp] / features[:, max_hp]).log().unsqueeze(1).expand(-1, 4)

    monkeypatch.setattr(network.choices, "log_chances", log_chances)
    rows = Credit(network, WEIGHTS).of_fights(rollout, gamma=1.0, gae_lambda=0.5)
    seen = rollout.observations["observation"]
    places, checked = (seen[..., 0] != climb.BETWEEN_FIGHTS).nonzero().tolist(), 0
    for (step, slot), target in zip(places, rows["targets"].tolist(), strict=True):
        if step < 99 and seen[step : step + 2, slot, 0].tolist() == [climb.FIGHT_END, 0]:
            fight = seen[step, slot, climb.FIGHT_BLOCK].numpy().view(climb.FIGHT.LAYOUT)[0]["fight"]
            after = seen[step + 1, slot, climb.CHOICE_BLOCK]
            least = 0.8 + 0.2 * fight["hp"] / fight["max_hp"]
            assert target == pytest.approx(
                max(float(after[hp] / after[max_hp]), 0.2) * least, abs=0.01
            )
            checked += 1
    assert checked > 10


@torch.no_grad()
def test_a_choice_waits_for_its_runs_end_and_learns_how_far_it_got(network):
    batch, credit = started(6, ascension=[0, 20], final_act=2), Credit(network, WEIGHTS)
    open_runs, outcomes = defaultdict(list), set()
    for _ in range(5):
        rollout, won = played(batch, network, 100)
        seen, finished = rollout.observations["observation"], []
        for slot, step in np.ndindex(6, 100):
            if seen[step, slot, 0] == climb.BETWEEN_FIGHTS:
                open_runs[slot].append(seen[step, slot, : climb.CHOICE_BLOCK.stop])
            if rollout.ended[step, slot]:
                finished.append((step, slot, torch.stack(open_runs.pop(slot)), won[step, slot]))
        rows, at = credit.of_choices(rollout, gae_lambda=0.8), 0
        for _, _, features, is_won in sorted(finished, key=lambda run: run[:2]):
            act = features[-1, climb.CHOICE_BLOCK][climb.CHOICE.INDEX["run"]["act"]]
            later = torch.tensor([is_won or act == 2, is_won, is_won, is_won]).float()
            outcomes.add(tuple(later.tolist()))
            assert torch.equal(rows["features"][at : at + len(features)], features)
            for row, chances in reversed([*enumerate(network.choose(features)[1].exp())]):
                torch.testing.assert_close(rows["targets"][at + row], later, atol=1e-4, rtol=0)
                later = chances.lerp(later, CHANCE_LAMBDA)
            at += len(features)
        assert at == len(rows["features"])
    assert len(outcomes) == 3


def test_a_matrixs_step_is_as_long_in_every_direction_and_a_bad_gradient_takes_none():
    layer = Dense(48, 32, spread=0)
    optimizer, rate = Muon(layer, defaultdict(dict)), torch.tensor(1.0)
    generator = torch.Generator().manual_seed(0)
    lopsided = torch.randn(48, 32, generator=generator) + 1
    optimizer.step([lopsided, torch.ones(32)], rate, max_norm=1.0)
    lengths = torch.linalg.svdvals(layer.weight.detach())
    assert lengths.max() < 2 * lengths.min() and (layer.weight * lopsided).sum() < 0
    before = layer.weight.detach().clone()
    assert optimizer.step([lopsided * torch.nan, torch.ones(32)], rate, max_norm=1.0).isnan()
    assert torch.equal(layer.weight, before)


def test_a_run_trains_both_towers(tmp_path):
    learner = Learner(ENV, save_dir=tmp_path, env_args={"ascension": 20}, **SMALL)
    learner.learn(2048)
    network = learner.model.network
    # These start at 0.
    assert network.fights.queries.weight.any() and network.choices.queries.weight.any()


@pytest.mark.parametrize("lag", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_a_saved_state_trains_on_to_the_bits_of_an_unbroken_run(tmp_path, lag):
    options = {"env_args": {"ascension": 20}, "max_policy_lag": lag, "precision": "fp32"}
    settings = Learner(ENV, save_dir=tmp_path, **options, **SMALL).settings

    def trained(updates, state=None):
        with Trainer(settings) as trainer:
            if state:
                trainer.set_state(state)
            for _ in range(updates):
                trainer.iterate()
            return trainer.get_state()

    halfway, unbroken = trained(3), trained(5).tensors
    resumed = trained(2, halfway).tensors
    assert resumed.keys() == unbroken.keys()
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)
    # As an earlier release saved it.
    older = {name: each for name, each in halfway.tensors.items() if "algorithm." not in name}
    weight = "network.choices.queries.weight"
    assert not torch.equal(trained(2, State(older, halfway.meta)).tensors[weight], unbroken[weight])
    del halfway.tensors["algorithm.waiting.masks.values"]
    with pytest.raises(SparringError, match="waiting decisions"):
        trained(0, halfway)


@pytest.mark.slow
def test_a_run_resumes_and_splits_into_policies_that_play(tmp_path):
    def weights():
        return ExportedPolicy.load(
            max((tmp_path / "run/checkpoints").iterdir(), key=lambda path: int(path.name))
        ).weights()

    options = {"character": list(CHARACTERS), "ascension": 20}
    Learner(ENV, save_dir=tmp_path / "run", env_args=options, max_policy_lag=1, **SMALL).learn(1024)
    before = weights()
    Learner(ENV, save_dir=tmp_path / "run", verbose=0, threads=1).learn(4096)
    moved = [name for name, weight in weights().items() if not np.array_equal(weight, before[name])]
    assert any("fights" in name for name in moved) and any("choices" in name for name in moved)

    words = [str(tmp_path / "run"), "--to", str(tmp_path / "split")]
    assert command.main(words) == 0
    shipped = pretrained_folder("slay/Run-v4").parent.glob("pretrained*")
    assert {path.name for path in (tmp_path / "split").iterdir()} == {
        p.name for p in shipped if "heuristic" not in p.name
    }
    fighter = tmp_path / "split/pretrained_defect"
    result = evaluate(
        tmp_path / "split/pretrained_run_defect", episodes=2, options={"combat": fighter}
    )
    assert result["episodes"] == 2 and ExportedPolicy.load(fighter).meta["critic"] == "stakes"
    with pytest.raises(SparringError, match="--overwrite"):
        command.main(words)
    with pytest.raises(SparringError, match="no policy of slay/Climb-v0"):
        command.main([str(fighter), "--to", str(tmp_path / "other")])


@pytest.mark.parametrize("reward", [lambda terms: 0.0, {"win": -1}])
def test_a_reward_that_is_no_sum_of_chances_is_refused(tmp_path, reward):
    with pytest.raises(SparringError, match="its reward must be weights"):
        Learner(ENV, save_dir=tmp_path, env_args={"reward": reward}, **SMALL).learn(512)


@pytest.mark.parametrize("env_id", [ENV, "slay/Combat-v2", "slay/Run-v4"])
@torch.no_grad()
def test_pretrained_weights_score_in_todays_network_as_in_their_stored_graph(env_id):
    batch, stored = make_batch(env_id, 32), ExportedPolicy.load(pretrained_folder(env_id))
    batch.reset()
    for _ in range(40):
        batch.step(batch.agent_actions("heuristic"))
        batch.reset(batch.buffers.ended)
    own = training_of(env_id).build_network(batch.spec, NetworkSettings(**stored.meta["network"]))
    paths = {name: path for path, name in stored_names(own).items()}
    weights = {
        paths[name]: torch.from_numpy(each)
        for name, each in stored.weights().items()
        if name in paths
    }
    own.load_state_dict(weights, strict=False)
    seen = batch.buffers.observations["observation"][:, 0]
    scores, values = stored.evaluate({"observation": seen}, batch.buffers.masks[:, 0])
    logits, own_values = own({"observation": torch.from_numpy(seen)})
    legal = np.isfinite(scores)
    np.testing.assert_allclose(logits.numpy()[legal], scores[legal], atol=2e-3)
    np.testing.assert_allclose(own_values, values, atol=1e-4)


def test_the_shipped_config_makes_the_shipped_network_and_all_the_weights_fit_in_20_mb(tmp_path):
    folder = pretrained_folder(ENV)
    settings = Learner(ENV, config=folder / "train.toml", save_dir=tmp_path).settings
    shape = ExportedPolicy.load(folder).meta["network"]
    assert shape == {name: getattr(settings, name) for name in shape}
    assert sum(file.stat().st_size for file in folder.parent.glob("pretrained*/*")) < 20e6
