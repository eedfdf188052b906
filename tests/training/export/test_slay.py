import numpy as np
import pytest
import torch

from envs.agents.exported import ExportedPolicy
from envs.sources import open_batch
from envs.spec import OBSERVATION
from tests.training.toys import drive
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings
from training.ppo.interface import Hyperparameters, PPOSettings


def positions_of_each_route(batch, most=200):
    found = [[] for _ in batch.spec.routes]
    for _ in range(3_000):
        out = batch.buffers
        for route, rows in enumerate(found):
            for slot in np.flatnonzero(out.routes == route)[: most - len(rows)]:
                rows.append(
                    (out.observations[OBSERVATION][slot, 0].copy(), out.masks[slot, 0].copy())
                )
        if min(map(len, found)) >= 10:
            return map(np.stack, zip(*(row for rows in found for row in rows), strict=True))
        batch.step(batch.agent_actions("random"))
        batch.reset(out.ended)
    pytest.fail(f"random play met each route {list(map(len, found))} times")


@pytest.mark.parametrize("architecture", ["fast", pytest.param("strong", marks=pytest.mark.slow)])
def test_slays_export_plays_as_torch_does_on_all_three_heads(architecture):
    batch = open_batch("slay/Combat-v2", 128, skip_forced=True)
    network = build_network(
        batch.spec, NetworkSettings(architecture), training_of("slay/Combat-v2").build_network
    )
    model = drive([batch], network, PPOSettings(2_048, 256, 256))
    exporter = Exporter(network, batch.spec, positions=model.positions(8))
    model.iterate(Hyperparameters(policy_lr=0.01))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.05 * torch.randn(parameter.shape, generator=torch.manual_seed(0))

    seen, masks = positions_of_each_route(batch)
    actions = ExportedPolicy(exporter.files(), "memory").act({OBSERVATION: seen}, masks, True)
    packed = network.eval().pack({OBSERVATION: torch.from_numpy(seen)})
    head, _ = evaluate(network, True, batch.spec, packed, torch.from_numpy(masks))
    # Two copies of a card tie, and rounding picks between them.
    ours, best = (
        head.log_prob(torch.from_numpy(actions.astype(np.int64))),
        head.log_prob(head.greedy()),
    )
    torch.testing.assert_close(ours, best, atol=1e-4, rtol=0)
    # An even policy would pass that whatever the export did.
    legal = np.unpackbits(masks, axis=1).sum(axis=1)
    assert (best.detach().exp().numpy() * legal > 1.01).mean() > 0.8
