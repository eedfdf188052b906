"""What both of Slay's networks must do."""

import numpy as np
import torch

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.masks import legal_pairs
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.kernels import as_graph, plain_torch


def check_forms_agree(network, seen, rows, actions):
    def with_gradients(scores, values):
        loss = scores.sin().sum() + values.sin().sum()
        return scores, values, *torch.autograd.grad(loss, list(network.parameters()))

    native = with_gradients(*network(seen, rows, actions))
    with plain_torch():
        plain = with_gradients(*network(seen, rows, actions))
    torch.testing.assert_close(native, plain, atol=2e-3, rtol=1e-3)
    costs = network.pair_costs()
    places = torch.arange(len(rows) if costs is None else costs[actions].sum()) % len(rows)
    padded = rows[places], actions[places]
    with plain_torch(), as_graph():
        scores, values = network(seen, *padded)
        fixed = with_gradients(scores[: len(rows)], values)
        # The meta device has shapes and no values, so nothing there can depend on one.
        on_meta = {name: array.to("meta") for name, array in seen.items()}
        network.to("meta")(on_meta, *(each.to("meta") for each in padded))
    torch.testing.assert_close(native, fixed, atol=2e-3, rtol=1e-3)


def check_matches_pretrained(env, settings, spec, features, masks):
    network = build_network(spec, settings, training_of(env).build_network)
    stored = ExportedPolicy.load(pretrained_folder(env))
    Exporter(network, spec, env).load(stored, "pretrained")
    pairs = legal_pairs(masks)
    scores, _ = network({"observation": torch.from_numpy(features)}, *map(torch.from_numpy, pairs))
    wanted = stored.scores({"observation": features}, masks)[pairs]
    np.testing.assert_allclose(scores.detach(), wanted, atol=2e-3, rtol=1e-4)
