import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch.utils._python_dispatch import TorchDispatchMode

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import load_agent
from envs.masks import legal_pairs
from envs.registry import make_batch
from envs.slay.schema import FIRST_SUBSET, schema_of
from evaluation.arena import play
from tests.training.games.slay_checks import check_forms_agree
from training import Learner
from training.export.exporter import Exporter
from training.games import slay, training_of
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings
from training.settings.layers import resolve
from training.settings.schema import read_settings
from training.trainer import Trainer

ENV = "slay/Combat-v2"
#: test_slay_climb.py has the dense one.
SPARSE = [each for each in slay.COMBAT.architectures if each != "climb"]


@pytest.fixture(scope="module")
def batch():
    """Positions for all three heads."""
    deck = {"Purity": 2, "Headbutt": 3, "Armaments": 2, "Cleave": 2}
    fight = {"encounter": "Gremlin Gang", "deck": deck, "potions": ["Fire Potion", "Elixir"]}
    batch = make_batch(ENV, 64, fight=fight)
    batch.reset()
    for _ in range(3):
        batch.step(batch.agent_actions("random"))
    assert set(batch.buffers.routes.ravel()) == {0, 1, 2}
    return batch


def stirred_network(batch, architecture):
    """A new network scores all actions alike, which would hide most faults."""
    network = build_network(
        batch.spec,
        NetworkSettings(architecture, 32),
        training_of(ENV).build_network,
        seed=0,
    )
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return network


def inputs(batch, rows=slice(None)):
    seen = torch.from_numpy(batch.buffers.observations["observation"][rows, 0])
    return {"observation": seen}, *map(torch.from_numpy, legal_pairs(batch.buffers.masks[rows, 0]))


@pytest.mark.parametrize("architecture", SPARSE)
def test_a_position_scores_the_same_alone_as_in_a_batch(batch, architecture):
    network = stirred_network(batch, architecture)
    scores, values = network(*inputs(batch))
    alone = [network(*inputs(batch, slice(row, row + 1))) for row in range(64)]
    torch.testing.assert_close(torch.cat([each[0] for each in alone]), scores, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(torch.cat([each[1] for each in alone]), values, atol=1e-4, rtol=1e-4)
    (scores.square().sum() + values.sum()).backward()
    assert [name for name, weight in network.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize("architecture", SPARSE)
def test_the_export_decides_as_torch_does(batch, architecture):
    network = stirred_network(batch, architecture)
    exported = ExportedPolicy(Exporter(network, batch.spec, ENV).files(), "the export")
    seen, masks = inputs(batch)[0], batch.buffers.masks[:, 0]
    head, _ = evaluate(network, True, batch.spec, seen, torch.from_numpy(masks))
    chosen = exported.act({"observation": seen["observation"].numpy()}, masks, True, None)
    # Two copies of a card tie, so compare how likely the choices are.
    likelihood = head.log_prob(torch.from_numpy(chosen.astype(np.int64)))
    torch.testing.assert_close(likelihood, head.log_prob(head.greedy()), atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", SPARSE)
def test_the_native_torch_and_fixed_shape_forms_agree(batch, architecture):
    check_forms_agree(stirred_network(batch, architecture), *inputs(batch))


@pytest.mark.parametrize("architecture", SPARSE)
def test_another_characters_network_reads_its_own_layout_and_tells_scried_cards_apart(architecture):
    fight = {"encounter": "Cultist", "deck": {"Third Eye": 6, "Eruption": 2, "Vigilance": 2}}
    batch = make_batch(ENV, 32, character="watcher", fight=fight)
    batch.reset()
    batch.step(batch.agent_actions("random"))
    network, (seen, rows, actions) = stirred_network(batch, architecture), inputs(batch)
    layout = schema_of(batch.spec)
    scrying = seen["observation"][rows, layout.INDEX["fight"]["picks_candidates"]] == 1
    changed = seen["observation"].clone()
    changed[:, layout.INDEX["candidates"]["card"][0]] += 1
    differs = network(seen, rows, actions)[0] != network({"observation": changed}, rows, actions)[0]
    assert scrying.any() and torch.equal(differs, scrying & ((actions - FIRST_SUBSET) % 2 == 1))
    check_forms_agree(network, seen, rows, actions)


@pytest.mark.skipif(torch.__version__ < "2.9", reason="torch 2.8 cannot compile nonzero")
def test_the_network_compiles_as_one_graph(batch):
    network = stirred_network(batch, "joint")
    whole = torch.compile(network, backend="eager", fullgraph=True)
    torch.testing.assert_close(whole(*inputs(batch)), network(*inputs(batch)))


class NoInt64Reductions(TorchDispatchMode):
    """Apple's GPUs lack them in torch 2.8."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        is_reduction = func.__name__.startswith(("scatter_reduce", "scatter_add", "index_add"))
        assert not (is_reduction and args[0].dtype == torch.int64), func
        return func(*args, **kwargs or {})


def test_choosing_an_action_scatters_no_int64(batch):
    network, masks = stirred_network(batch, "fast"), torch.from_numpy(batch.buffers.masks[:, 0])
    with NoInt64Reductions():
        head, _ = evaluate(network, True, batch.spec, inputs(batch)[0], masks)
        assert head.sample()[0].shape == head.greedy().shape == (64, 1)


@pytest.mark.slow
def test_the_default_preset_learns(tmp_path):
    small = {"n_envs": 128, "steps_per_update": 4096, "ppo_batch_size": 512, "eval_games": 4}
    Learner(ENV, save_dir=tmp_path, threads=1, verbose=0, **small).learn(200_000)
    newest = max((tmp_path / "checkpoints").iterdir(), key=lambda path: int(path.name))
    assert play(newest, ENV, 50).mean_score > 2 * play("random", ENV, 50).mean_score


def test_stock_opens_a_runs_zip_and_a_bot_needs_no_pickle_of_it(tmp_path, monkeypatch):
    small = {"n_envs": 4, "steps_per_update": 16, "ppo_batch_size": 16, "eval_games": 1}
    Learner(ENV, save_dir=tmp_path, threads=1, verbose=0, **small).learn(16)
    env = gym.make(ENV)
    observation, _ = env.reset(seed=0)
    model = MaskablePPO.load(tmp_path / "model.zip")
    action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
    assert env.action_masks()[action]

    monkeypatch.setitem(sys.modules, "envs.agents.unpickling", None)
    assert env.action_masks()[load_agent(tmp_path / "model.zip")(observation, env.action_masks())]


@pytest.mark.parametrize(
    "chosen",
    [
        *({"preset": name} for name in slay.COMBAT.presets),
        *({"curriculum": n} for n in slay.COMBAT.curricula),
    ],
)
def test_every_shipped_preset_and_curriculum_is_accepted(tmp_path, chosen):
    settings = Learner(ENV, save_dir=tmp_path, **chosen).settings
    assert settings.architecture == ("strong" if chosen.get("preset") == "strong" else "joint")
    assert settings.duration == (600 if "curriculum" in chosen else None)


def test_an_update_is_the_same_with_streamed_rows_and_with_torchs_own_gradients(monkeypatch):
    def weights():
        small = {"env": ENV, "n_envs": 7, "steps_per_update": 70, "threads": 1, "seed": 0}
        with Trainer(resolve(read_settings(small | {"ppo_batch_size": 35}))) as trainer:
            trainer.iterate()
            return trainer.model.network.state_dict()

    with monkeypatch.context() as patch:
        patch.setattr("training.ppo.descent._is_only_summed", lambda _: False)
        wanted = weights()
    monkeypatch.setattr("training.ppo.rollout.CACHE_BYTES", 0)
    torch.testing.assert_close(weights(), wanted, atol=0, rtol=0)
