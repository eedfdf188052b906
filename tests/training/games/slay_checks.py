"""What both of Slay's networks must do."""

import torch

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
