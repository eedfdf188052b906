import numpy as np
import pytest
import torch

from envs.agents.exported import ExportedPolicy
from envs.registry import make_batch
from envs.royale import ENV_IDS, FIRST_ABILITY, records
from envs.spec import OBSERVATION, unpack_masks
from tests.training.games.royale_positions import positions
from tests.training.networks.test_operators import check
from training.export.exporter import Exporter
from training.games import training_of
from training.games.royale_records_network import USUAL_PLAY_CHANCE
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings

ENV = ENV_IDS[1]


def new_network(spec):
    settings = NetworkSettings(trunk_channels=8, trunk_blocks=2)
    return build_network(spec, settings, training_of(ENV).build_network)


@pytest.fixture(scope="module")
def played():
    """A network with large random weights, and positions at which something can be played."""
    batch = make_batch(ENV, 1, skip_forced=True, deck="random", form_chance=1)
    seen, masks = positions(batch)
    network = new_network(batch.spec)
    for layer in (network.score[-1], network.plan_maps):
        layer.weight.data *= 40
    return network, batch.spec, seen, masks


def run(network, seen):
    with torch.no_grad():
        return network({OBSERVATION: torch.from_numpy(seen)})


def test_a_mirrored_battle_gets_the_mirrored_policy(played):
    network, _, seen, _ = played
    mirrored = seen.copy()
    lanes = mirrored[:, records.LANES.start : records.LANES.end]
    lanes[:] = np.roll(lanes, lanes.shape[1] // 2, axis=1)
    group = records.UNITS.columns(mirrored)["group"]
    group[group > 0] = ((group[group > 0] - 1) ^ 4) + 1
    column = records.PLAYS.columns(mirrored)["column"]
    column[:] = 17 - column
    (logits, values), (other, other_values) = run(network, seen), run(network, mirrored)
    tiles, other_tiles = (each[:, 1:FIRST_ABILITY].view(-1, 4, 32, 18) for each in (logits, other))
    assert not torch.allclose(tiles, other_tiles, atol=0.01)
    torch.testing.assert_close(tiles.flip(3), other_tiles, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(values, other_values)


def test_it_reads_no_cards_id(played):
    network, _, seen, _ = played
    renamed = seen.copy()
    renamed[:, : records.BATTLE.start] = 0
    for table in (records.CARDS, records.UNITS):
        table.columns(renamed)["card"][:] = 7
    assert torch.equal(run(network, seen)[0], run(network, renamed)[0])


def test_exploration_is_highest_for_an_even_policy_that_seldom_plays(played):
    network, spec, seen, masks = played
    inputs, legal = {OBSERVATION: torch.from_numpy(seen)}, unpack_masks(masks, spec.mask_bits)
    even = new_network(spec)
    even.score[-1].weight.data.zero_()
    logits = run(even, seen)[0]
    listed = logits[:, 1:].where(torch.from_numpy(legal[:, 1:]) & (logits[:, 1:] > 5), -torch.inf)
    logits[:, 0] = listed.logsumexp(1) + np.log(1 / USUAL_PLAY_CHANCE - 1)
    np.testing.assert_allclose(network.exploration(inputs, logits), 0, atol=1e-4)
    logits[:, 0] -= 3
    assert (network.exploration(inputs, logits) < -1).all()
    assert network.exploration(inputs, run(network, seen)[0]).mean() < -0.1


def test_the_native_operators_give_torchs_logits_and_gradients(played):
    network, _, seen, _ = played
    inputs = {OBSERVATION: torch.from_numpy(np.stack([*seen[-12:], 0 * seen[0]]))}

    def outputs():
        logits, values = network(inputs)
        return (
            network._read(inputs[OBSERVATION])[0],
            logits / 100,
            values,
            network.exploration(inputs, logits),
        )

    check(outputs, list(network.parameters()), tolerance=1e-4)


def test_the_export_chooses_and_values_as_torch_does(played):
    network, spec, seen, masks = played
    policy = ExportedPolicy(Exporter(network, spec).files(), "the test")
    inputs = {OBSERVATION: torch.from_numpy(seen)}
    head, values = evaluate(network, False, spec, inputs, torch.from_numpy(masks))
    actions = policy.act({OBSERVATION: seen}, masks, greedy=True)
    assert actions.any() and np.array_equal(actions, head.greedy())
    np.testing.assert_allclose(policy.values({OBSERVATION: seen}), values.detach(), 1e-3, 1e-3)
    # With no unit on the field, and no card that can be played.
    np.testing.assert_allclose(
        policy.values({OBSERVATION: 0 * seen[:1]}), run(network, 0 * seen[:1])[1], 1e-3, 1e-3
    )
