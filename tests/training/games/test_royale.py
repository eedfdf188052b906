import json

import numpy as np
import pytest
import torch

from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from envs.registry import make_batch
from envs.royale import ENV_ID, engine
from envs.spec import OBSERVATION, unpack_masks
from evaluation import load_agent
from tests.training.games.royale_positions import positions
from tests.training.networks.test_operators import check
from training import Learner
from training.export.exporter import Exporter
from training.games import training_of
from training.games.royale_operators import encode_cells, read_seen, score_plays
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings

TINY = {"n_envs": 2, "steps_per_update": 16, "ppo_epochs": 1, "eval_games": 1, "threads": 1}
TINY |= {"env_args": {"decision_ms": 5000}, "trunk_channels": 4, "opponent": "self:1,heuristic:1"}


@pytest.fixture(scope="module")
def played():
    """A network with large random weights, and positions at which a card can be played."""
    batch = make_batch(ENV_ID, 1, skip_forced=True, deck="random")
    seen, masks = positions(batch)
    settings = NetworkSettings(trunk_channels=8, trunk_blocks=2)
    network = build_network(batch.spec, settings, training_of("royale/Battle-v0").build_network)
    network.head.plan.weight.data *= 40
    network.head.wait.bias.data += 2
    return network, batch.spec, seen, masks


def test_a_cards_chance_does_not_depend_on_where_it_may_go(played):
    network, spec, seen, masks = played

    def chances(seen, legal):
        logits = network({OBSERVATION: torch.from_numpy(seen)})[0].detach()
        probs = logits.masked_fill(~torch.from_numpy(legal), -torch.inf).softmax(1)
        return probs[:, 1:].unflatten(1, (4, 576)).sum(2)

    legal = unpack_masks(masks, spec.mask_bits)
    fewer, narrowed = legal.copy(), seen.copy()
    fewer[:, 1::2] = False
    narrowed[:, 18 * 576 : 22 * 576] = fewer[:, 1:]
    assert np.array_equal(seen[:, 18 * 576 : 22 * 576], legal[:, 1:])
    torch.testing.assert_close(chances(narrowed, fewer), chances(seen, legal))


def test_reading_the_occupied_tiles_gives_what_reading_every_tile_would(played):
    network, _, seen, _ = played
    seen = torch.from_numpy(np.stack([*seen[-5:], 0 * seen[0]]))
    planes = seen[:, : 16 * 576].view(-1, 16, 32, 18) * network.plane_scales[:, None, None]
    occupied = network._occupied(seen)

    cells = torch.conv2d(planes, network.stem.weight.view(-1, 16, 4, 3), stride=(4, 3))
    torch.testing.assert_close(network._stem(occupied, 6), cells.permute(0, 2, 3, 1))

    weights = torch.linspace(-1, 1, 6 * 4 * 16).view(6, 4, 16)
    drawn = torch.einsum("nhp,nprc,cd->rnhd", weights, planes, network.head.column_pull)
    torch.testing.assert_close(network.head._drawn(weights, occupied), drawn.flatten(1))


def test_the_native_operators_give_torchs_legal_logits_and_gradients(played):
    network, spec, seen, masks = played
    seen = np.stack([*seen[-26:], 0 * seen[0]])
    legal = unpack_masks(np.stack([*masks[-26:], 0 * masks[0]]), spec.mask_bits)
    # Tiles that no battle allows, from one or two of them to nearly all, and any byte for legal.
    draws = np.random.default_rng(0)
    legal[:4, 1:] = draws.random((4, 4 * 576)) < np.array([[0.002], [0.01], [0.5], [0.99]])
    seen[:4, 18 * 576 : 22 * 576] = legal[:4, 1:] * draws.integers(1, 256, (4, 4 * 576))
    inputs, legal = {OBSERVATION: torch.from_numpy(seen)}, torch.from_numpy(legal)

    def run():
        logits, values = network.legal_logits(inputs, None)
        return network._trunk(inputs[OBSERVATION])[1], logits * legal / 100, values

    check(run, list(network.parameters()), tolerance=1e-4)


def test_the_native_operators_refuse_wrong_shapes(played):
    network, _, seen, _ = played
    seen, head, scales = torch.from_numpy(seen[:2]), network.head, network.plane_scales
    layers = list(network.blocks[0].children())
    found, trunk = read_seen(seen, scales), [network.stem.weight, network.places]
    spreads = [head.to_rows, head.cell_columns, head.bump_columns, head.column_pull]
    cells = encode_cells(found, *trunk, layers)
    rest = [cells, torch.zeros(2, 4, sum(head.sizes)), torch.zeros(2, 1)]
    with pytest.raises(SparringError):
        encode_cells(found, *trunk, layers[:1])
    for call, good in (
        (read_seen, [seen, scales]),
        (lambda *given: encode_cells(found, *given, layers), trunk),
        (lambda *given: score_plays(found, given[:4], *given[4:]), spreads + rest),
    ):
        call(*good)
        for at, each in enumerate(good):
            with pytest.raises(SparringError):
                call(*good[:at], each[..., 1:], *good[at + 1 :])


def test_the_export_chooses_and_values_as_torch_does(played):
    network, spec, seen, masks = played
    policy = ExportedPolicy(Exporter(network, spec).files(), "the test")
    inputs = {OBSERVATION: torch.from_numpy(seen)}
    head, values = evaluate(network, False, spec, inputs, torch.from_numpy(masks))
    actions = policy.act({OBSERVATION: seen}, masks, greedy=True)
    assert actions.any() and not actions.all() and np.array_equal(actions, head.greedy())
    np.testing.assert_allclose(policy.values({OBSERVATION: seen}), values.detach(), 1e-3, 1e-3)


def test_resuming_under_another_engine_says_what_differs(played, tmp_path, monkeypatch, capsys):
    Learner(ENV_ID, save_dir=tmp_path, **TINY).learn(16)
    (record,) = tmp_path.glob("checkpoints/*/checkpoint.json")
    assert json.loads(record.read_text())["engine"]["royalesim"] == engine.engine().__version__
    assert "engine" not in capsys.readouterr().err

    before = engine.engine().__version__
    monkeypatch.setattr(engine.engine(), "__version__", "9.9.9")
    Learner(ENV_ID, save_dir=tmp_path, **TINY).learn(32)
    said = " ".join(capsys.readouterr().err.split())
    assert f"royalesim {before} -> 9.9.9." in said and "fresh ones start" in said

    # The zip's own greedy play is the export's.
    _, spec, seen, masks = played
    bots = [load_agent(path) for path in (tmp_path / "model.zip", tmp_path / "checkpoints/32")]
    rows = list(zip(seen, unpack_masks(masks, spec.mask_bits), strict=True))[:8]
    zipped, exported = ([int(bot(*row)) for row in rows] for bot in bots)
    assert zipped == exported and any(zipped)
