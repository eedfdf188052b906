import numpy as np
import pytest
import torch
from gymnasium import spaces

from envs.agents.exported import ExportedPolicy
from envs.errors import SparringError
from envs.grid import Grid, Pieces
from envs.spec import Spec, pack_masks
from tests.training.networks.test_operators import check
from training.export.exporter import Exporter
from training.networks.build import build_network
from training.networks.grid import GridNetwork
from training.networks.heads import evaluate
from training.networks.settings import NetworkSettings

HEIGHT, WIDTH = 4, 5
TILES = HEIGHT * WIDTH
SMALL = NetworkSettings(trunk_channels=32, critic_hidden=8)
BOARD = spaces.Box(0, 1, (2, HEIGHT, WIDTH), np.int8)
FIELDS = spaces.Dict(
    board=BOARD,
    units=spaces.Box(0, 3, (3, 4), np.int16),
    gold=spaces.Box(-np.inf, np.inf, (2,), np.float64),
    turn=spaces.Box(0, 255, (), np.uint8),
)


def spec_of(sizes, depends_on, **grid):
    actions = spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])
    return Spec(FIELDS, actions, depends_on=depends_on, grid=Grid("board", **grid))


UNITS = spec_of([3, 2, TILES], {1: 0, 2: 0}, tiles=(2,), pieces=Pieces("units", 0), hexagonal=True)
KINDS = {
    "a piece, an order and a tile": UNITS,
    "a column": Spec(BOARD, spaces.Discrete(WIDTH), grid=Grid("observation")),
    "a tile or a pass": spec_of([TILES + 1], {}, tiles=(0,)),
    "from a tile to a tile": spec_of([TILES + 1, TILES], {1: 0}, tiles=(0, 1)),
    "a verb, a piece and a tile": spec_of(
        [2, 3, TILES + 2], {1: 0, 2: 0}, tiles=(2,), pieces=Pieces("units", 1)
    ),
}


def random_observations(spec, rows):
    rng = np.random.default_rng(0)
    return {
        name: rng.integers(0, np.minimum(box.high, 3) + 1, (rows, *box.shape)).astype(box.dtype)
        for name, box in spec.fields.items()
    }


def everything(spec, rows):
    return pack_masks(np.ones((rows, spec.mask_bits), np.bool_))


def packed(network, observations):
    return network.pack({name: torch.from_numpy(array) for name, array in observations.items()})


def head_for(network, spec, observations):
    masks = torch.from_numpy(everything(spec, len(observations["board"])))
    return evaluate(network, False, spec, packed(network, observations), masks)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_declared_grid_gets_the_network_and_every_weight_is_used(kind):
    spec = KINDS[kind]
    network = build_network(spec, SMALL)
    logits, values = network(packed(network, random_observations(spec, 5)))
    (logits.sum() + values.sum()).backward()
    assert isinstance(network, GridNetwork) and logits.shape == (5, spec.mask_bits)
    assert all(parameter.grad is not None for parameter in network.parameters())


# A trace takes seconds.
@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=() if KINDS[k] is UNITS else pytest.mark.slow) for k in KINDS]
)
def test_its_export_scores_alike(kind):
    spec = KINDS[kind]
    network, seen = build_network(spec, SMALL), random_observations(spec, 5)
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn(parameter.shape, generator=generator) / 5)
        logits = network(packed(network, seen))[0].numpy()
    policy = ExportedPolicy(Exporter(network, spec).files(), "memory")
    assert policy.scores(seen, everything(spec, 5)) == pytest.approx(logits, abs=1e-3, rel=1e-3)


def test_it_learns_to_send_the_marked_piece_to_the_nearer_of_two_marked_tiles():
    def puzzles(seed, count):
        rng, seen, rows = (
            np.random.default_rng(seed),
            random_observations(UNITS, count),
            range(count),
        )
        places = rng.integers(0, (HEIGHT, WIDTH), (count, 3, 2))
        marked, goals = rng.integers(0, 3, count), rng.integers(0, TILES, (count, 2))
        seen["units"][...] = seen["board"][...] = 0
        seen["units"][..., :2], seen["units"][rows, marked, 2] = places, 3
        for goal in goals.T:
            seen["board"][rows, 0, goal // WIDTH, goal % WIDTH] = 1
        offsets = np.stack(np.divmod(goals, WIDTH), axis=2) - places[rows, marked][:, None]
        steps = (np.abs(offsets).sum(axis=2) + np.abs(offsets.sum(axis=2))) // 2
        actions = np.stack([marked, 0 * marked, goals[rows, steps.argmin(axis=1)]], axis=1)
        clear = steps[:, 0] != steps[:, 1]
        return {name: array[clear] for name, array in seen.items()}, torch.from_numpy(
            actions[clear]
        )

    network = build_network(UNITS, SMALL)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for step in range(150):
        seen, actions = puzzles(step, 64)
        optimizer.zero_grad()
        (-head_for(network, UNITS, seen).log_prob(actions).mean()).backward()
        optimizer.step()
    seen, actions = puzzles(1000, 400)
    assert (head_for(network, UNITS, seen).greedy() == actions).all(dim=1).float().mean() > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_the_native_network_under_masks_is_the_torch_one(kind):
    spec, rng = KINDS[kind], np.random.default_rng(1)
    network = build_network(spec, NetworkSettings(trunk_channels=20, trunk_blocks=2))
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data += torch.randn(parameter.shape, generator=generator) / 10
    seen, bits = (
        packed(network, random_observations(spec, 5)),
        rng.random((5, spec.mask_bits)) < 0.5,
    )
    # Each component's first value is legal, whatever came before it.
    bits[:, np.cumsum([0, *spec.components[:-1]])] = True
    for component, start in spec.mask_tables.items():
        size = spec.components[component]
        bits[:, start : start + size * spec.components[spec.depends_on[component]] : size] = True
    masks = torch.from_numpy(pack_masks(bits))
    actions = evaluate(network, False, spec, seen, masks)[0].sample(generator)[0]

    def run():
        head, values = evaluate(network, False, spec, seen, masks)
        return *head.log_prob_and_entropy(actions), values

    check(run, list(network.parameters()), 1e-4)


def test_a_piece_that_lies_off_the_grid_is_read_at_its_edge():
    seen = random_observations(UNITS, 2)
    seen["units"][:, 0, :2] = (-5, 100)
    assert head_for(build_network(UNITS, SMALL), UNITS, seen).entropy().isfinite().all()


def test_the_mlp_ignores_a_grid():
    assert not isinstance(build_network(UNITS, NetworkSettings("mlp")), GridNetwork)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (Grid("bored"), "Did you mean 'board'"),
        (Grid("units"), r"\[channels, height, width\]"),
        (Grid("board", tiles=(2,)), "one from 0 to 1"),
        (Grid("board", tiles=(0,)), "has 3 values, and the grid has 20 tiles"),
        (Grid("board", shape=(2, HEIGHT, WIDTH), start=1), "does not fit"),
        (Grid("board", pieces=Pieces("gold", 0)), "row and column first"),
        (
            Grid("board", tiles=(1,), pieces=Pieces("board", 1, features=2)),
            "both a tile and a piece",
        ),
    ],
)
def test_a_grid_that_does_not_fit_the_spaces_is_refused(grid, message):
    with pytest.raises(SparringError, match=message):
        Spec(FIELDS, spaces.MultiDiscrete([3, TILES]), grid=grid)
