import numpy as np
import pytest
import torch

from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from envs.orbit import ENV_IDS, SHORTLIST_IDS
from envs.orbit.schema import ORDERS, schema_of
from envs.registry import make_batch
from envs.spec import OBSERVATION, pack_masks, unpack_masks
from evaluation.arena import play
from tests.training.networks.test_operators import check
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings


@pytest.fixture(scope="module", params=[ENV_IDS[4], SHORTLIST_IDS[4]])
def played(request):
    """A network with large random weights, and positions from the middle of four-player games."""
    batch = make_batch(request.param, 6)
    batch.reset(seeds=np.arange(6, dtype=np.uint64))
    for _ in range(55):
        batch.step(batch.agent_actions("heuristic"))
    network = build_network(
        batch.spec,
        NetworkSettings(trunk_channels=16, trunk_blocks=2),
        training_of("orbit/Duel-v0").build_network,
    )
    for weight in network.parameters():
        weight.data *= 3
    seen, masks = batch.buffers.observations[OBSERVATION][:, 1], batch.buffers.masks[:, 1]
    # So that about half of the launches score above holding.
    scores, _ = scored(network, batch.spec, seen.copy(), masks)
    network.pointer[-1].bias.data -= scores[scores != 0].mean()
    return network, batch.spec, seen.copy(), masks.copy()


def scored(network, spec, seen, masks):
    rows, actions = torch.from_numpy(unpack_masks(masks, spec.mask_bits)).nonzero().T
    with torch.no_grad():
        scores, values = network({OBSERVATION: torch.from_numpy(seen)}, rows, actions)
    return torch.zeros(len(seen), spec.mask_bits).index_put((rows, actions), scores), values


def test_the_export_chooses_and_values_as_torch_does(played):
    network, spec, seen, masks = played
    policy = ExportedPolicy(Exporter(network, spec).files(), "the test")
    inputs = {OBSERVATION: torch.from_numpy(seen)}
    head, values = evaluate(network, True, spec, inputs, torch.from_numpy(masks))
    actions = policy.act({OBSERVATION: seen}, masks, greedy=True)
    assert actions.any() and np.array_equal(actions, head.greedy())
    np.testing.assert_allclose(policy.values({OBSERVATION: seen}), values.detach(), 1e-3, 1e-3)


def test_a_position_scores_the_same_alone_and_under_a_narrower_mask(played):
    network, spec, seen, masks = played
    scores, values = scored(*played)
    assert len(scores.unique()) > 20 and not scores[:, ::ORDERS].any()
    kept = unpack_masks(masks[2:3], spec.mask_bits) & (np.arange(spec.mask_bits) % 4 == 1)
    narrow, value = scored(network, spec, seen[2:3], pack_masks(kept))
    torch.testing.assert_close(narrow, scores[2:3] * torch.from_numpy(kept), atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(value, values[2:3], atol=1e-3, rtol=1e-3)


def test_the_native_network_is_the_torch_one(played):
    network, spec, seen, masks = played
    # A blank observation, and a planet that is missing from the middle of the list.
    seen = np.concatenate([seen, seen, 0 * seen[:1]])
    planets = schema_of(spec).blocks["planets"]
    seen[6:, planets.start + 5 * len(planets.columns)] = 0
    inputs = {OBSERVATION: torch.from_numpy(seen)}
    masks = torch.from_numpy(np.concatenate([masks, masks, masks[:1]]))
    actions = evaluate(network, True, spec, inputs, masks)[0].greedy()

    def run():
        head, values = evaluate(network, True, spec, inputs, masks)
        return *head.log_prob_and_entropy(actions), values

    check(run, list(network.parameters()), 1e-4)


@pytest.mark.parametrize("name", ["source", "target", "order"])
def test_a_launch_that_no_action_makes_is_refused(played, name):
    network, spec, seen, masks = played
    block, seen = schema_of(spec).blocks["choices"], seen.copy()
    seen[:, block.start] = 1
    seen[:, block.start + block.columns.index(name)] = ORDERS
    with pytest.raises(SparringError, match="launch that no action makes"):
        scored(network, spec, seen, masks)


@pytest.mark.parametrize("pair", [(-1, 0), (6, 0), (0, -1), (0, 44 * ORDERS)])
def test_a_pair_outside_the_batch_or_the_space_is_refused(played, pair):
    network, _, seen, _ = played
    with pytest.raises(SparringError, match="out of range"):
        network({OBSERVATION: torch.from_numpy(seen)}, *torch.tensor(pair)[:, None])


def test_turning_the_map_changes_nothing(played):
    network, spec, seen, masks = played
    block, turned = schema_of(spec).blocks["planets"], seen.copy()
    planets = turned[:, block.span].reshape(len(seen), block.rows, -1)
    x, y = block.columns.index("x"), block.columns.index("y")
    planets[..., x], planets[..., y] = -planets[..., y], planets[..., x].copy()
    assert not np.array_equal(turned, seen)
    torch.testing.assert_close(
        scored(network, spec, turned, masks), scored(*played), atol=1e-3, rtol=1e-3
    )


@pytest.mark.parametrize("players", [2, 4])
def test_the_pretrained_policy_beats_the_greedy_script(players):
    assert play("pretrained", ENV_IDS[players], 8, opponent="greedy").win_rate >= 0.75
