"""Each native operator against its torch form, on every instruction set that this CPU has."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.masks import choose_actions
from envs.spec import Spec, pack_masks, unpack_masks
from tests.training.toys import BOX
from training.networks import operators as ops
from training.networks.default import DefaultNetwork
from training.networks.heads import NativeHead, evaluate
from training.networks.kernels import GRADIENT_SUMS, LEVELS, as_graph, plain_torch, set_level
from training.networks.loss import ppo_gradients
from training.networks.operators import Layer, Projection, Skip, Term
from training.networks.pointer import ActionPointer, Item, Kind, Part
from training.networks.settings import NetworkSettings

SEEDS = st.integers(0, 2**31)
#: Around the ends of vectors, tiles and panels.
SIZES = (1, 2, 3, 7, 8, 15, 16, 17, 31, 48, 64, 65, 97, 130, 260)
examples = settings(max_examples=25, deadline=None, derandomize=True)


class Draws:
    def __init__(self, seed):
        self.rng, self.leaves = np.random.default_rng(seed), []

    def size(self, most=260):
        return self.one_of([size for size in SIZES if size <= most])

    def one_of(self, choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return bool(self.rng.integers(2))

    def ints(self, least, end, *shape):
        return torch.from_numpy(self.rng.integers(least, end, shape))

    def floats(self, *shape):
        """Eighths, whose sums are all but exact, so that rounding flips no ReLU. Some are views."""
        leaf = (self.ints(-4, 5, *shape[:-1], shape[-1] + 1) / 8).requires_grad_()
        self.leaves.append(leaf)
        return leaf[..., 1:] if self.flag() else leaf[..., 1:].clone()

    def records(self, *shape):
        dtype = self.one_of(ops.RECORD_TYPES)
        values = self.ints(0 if dtype == torch.uint8 else -9, 10, *shape) * self.ints(0, 2, *shape)
        values = values.to(dtype)
        return values if self.flag() else values.transpose(-1, -2).contiguous().transpose(-1, -2)

    def projection(self, width, numbers):
        bias = self.floats(width) if self.flag() else None
        scale = self.ints(0, 3, numbers) / 2 if self.flag() else None
        return Projection(self.floats(width, numbers), bias, scale, self.one_of([4.0, np.inf]))


def check(run, leaves, tolerance=1e-5, graphed=True):
    """`run` returns tensors. They and their gradients must be the same in torch and natively."""

    def results():
        outputs = run()
        generator = torch.Generator().manual_seed(0)
        tracked = [each for each in outputs if each.requires_grad]
        seeds = [torch.randn(each.shape, generator=generator) for each in tracked]
        found = torch.autograd.grad(tracked, leaves, seeds, True, materialize_grads=True)
        return [each.detach() for each in (*outputs, *found)], outputs[0].grad_fn

    def assert_wanted(found):
        for ours, theirs in zip(found, wanted, strict=True):
            assert ours.shape == theirs.shape and ours.dtype == theirs.dtype
            size = 1 + np.abs(theirs.numpy()).max(initial=0)
            assert np.abs(ours.numpy() - theirs.numpy()).max(initial=0) <= tolerance * size

    with plain_torch():
        wanted, node = results()
        if graphed:
            with as_graph():
                assert_wanted(results()[0])
    try:
        for level in LEVELS:
            set_level(level)
            found, native_node = results()
            assert type(native_node) is not type(node)
            assert_wanted(found)
            with torch.no_grad():
                assert all(map(torch.equal, run(), found))
    finally:
        set_level(os.environ.get("SPARRING_SIMD") or LEVELS[-1])


def chain(draws, width):
    layers = []
    for skip in draws.one_of([[0], [1], [2], [0, 1], [0, 2], [2, 0], [1, 2], [2, 2]]):
        inner = width if skip == Skip.AFTER else draws.size(65)
        bias = draws.floats(inner) if draws.flag() else None
        first = Projection(draws.floats(inner, width), bias)
        layers.append(Layer(first, draws.flag(), Skip.AFTER if skip == Skip.AFTER else Skip.NONE))
        if skip == Skip.BLOCK:
            second = Projection(draws.floats(width, inner), draws.floats(width))
            layers.append(Layer(second, draws.flag(), Skip.BLOCK, draws.one_of([1, 0.25])))
        else:
            width = inner
    return layers, width


@examples
@given(SEEDS)
def test_an_mlp_is_its_torch_form(seed):
    draws = Draws(seed)
    leading, inputs = draws.one_of([(draws.size(),), (3, draws.size(17)), (0,), ()]), draws.size()
    features = draws.floats(*leading, inputs)
    trunk, width = chain(draws, inputs)
    heads = [chain(draws, width)[0] for _ in range(draws.one_of([0, 1, 2]))]
    used = draws.one_of([slice(None), slice(-1, None), slice(1)])
    add = draws.floats(*leading, len(trunk[0].linear.weight)) if draws.flag() else None
    check(lambda: ops.mlp_with_heads(features, trunk, *heads, add=add)[used], draws.leaves, 1e-4)


@pytest.mark.parametrize("leading", [(), (5,), (2, 3)])
@pytest.mark.parametrize("summed", [slice(None), slice(1, None, 3)])
def test_an_mlp_adds_to_the_sums_that_it_is_given_and_hands_torch_the_rest(leading, summed):
    trunk, head, critic = layers = [torch.nn.Linear(4, width) for width in (4, 3, 1)]
    weights = [each for layer in layers for each in layer.parameters()]
    features = torch.randn(*leading, 4)
    hidden = trunk(features).relu()
    wanted = torch.autograd.grad(head(hidden).sum() + critic(hidden).square().sum(), weights)

    mlp = ops.Mlp([Layer(trunk, relu=True)], [Layer(head)], critic=[Layer(critic)])
    sums = {id(each): np.ones(each.numel(), np.float32) for each in weights[summed]}
    _, logits, values = with_sums(sums, mlp, features)
    assert values.shape == leading
    (logits.sum() + values.square().sum()).backward()
    for weight, gradient in zip(weights, wanted, strict=True):
        assert (weight.grad is None) == (id(weight) in sums)
        found = torch.tensor(sums[id(weight)] - 1) if weight.grad is None else weight.grad
        torch.testing.assert_close(found.flatten(), gradient.flatten())


def with_sums(sums, function, *arguments):
    before = GRADIENT_SUMS.set(sums)
    try:
        return function(*arguments)
    finally:
        GRADIENT_SUMS.reset(before)


def test_layers_are_read_as_their_modules_compute():
    linear = torch.nn.Linear
    block = ops.Residual(linear(8, 3), linear(3, 8))
    module = torch.nn.Sequential(linear(5, 8), torch.nn.ReLU(), block, linear(8, 2))
    features = torch.randn(9, 5)
    torch.testing.assert_close(ops.mlp(features, ops.layers_of(module)), module(features))
    with pytest.raises(TypeError, match="Tanh"):
        ops.layers_of(torch.nn.Tanh())


@examples
@given(SEEDS)
def test_encoding_records_is_its_torch_form(seed):
    draws = Draws(seed)
    width, numbers, rows = draws.size(), draws.size(), draws.one_of([0, 1, 5])
    records = draws.records(*draws.one_of([(rows,), (rows, 3), (rows, 4)]), numbers + 2)
    records[..., -2:] = draws.ints(0, 2, *records.shape[:-1], 2)
    projection = draws.projection(width, numbers)
    terms = [
        Term(draws.floats(2, width), draws.one_of([numbers + 1, slice(numbers, numbers + 2)])),
        Term(draws.floats(rows, width)),
    ]
    terms, relu = terms[: draws.one_of([0, 1, 2])], draws.flag()
    check(lambda: [ops.encode(records, projection, terms, relu)], draws.leaves)
    if records.dim() == 3:
        check(lambda: ops.encode_slots(records, projection, terms), draws.leaves)


@examples
@given(SEEDS)
def test_encoding_listed_records_is_its_torch_form(seed):
    draws = Draws(seed)
    width, numbers, count = draws.size(), draws.size(97), draws.one_of([0, 1, 30])
    records = draws.records(4, numbers + 3).long().abs()
    records = records.to(draws.one_of(ops.RECORD_TYPES))
    rows, starts = draws.ints(0, 4, count), draws.ints(-1, 4, count)
    projection = draws.projection(width, numbers) if draws.flag() else None
    terms = [
        Term(draws.floats(10, width), numbers - 1),
        Term(draws.floats(4, width)),
        Term(draws.floats(3, width), draws.ints(-1, 3, count)),
        Term(draws.floats(4, 2, width), draws.ints(-1, 2, count)),
    ][draws.one_of([0, 1, 3]) :]
    add, relu = draws.floats(count, width) if draws.flag() else None, draws.flag()
    check(
        lambda: [ops.encode_at(records, rows, starts, projection, terms, add, relu)], draws.leaves
    )
    columns = starts + 1 if numbers > 1 else starts.clamp(min=0)
    assert torch.equal(ops.pick(records, rows, columns), records[rows, columns].long())
    assert torch.equal(ops.pick(records, rows, rows * 0, 3), records[rows, :3].long())


@examples
@given(SEEDS)
def test_matching_taking_and_pooling_are_their_torch_forms(seed):
    draws = Draws(seed)
    width, count = draws.size(), draws.one_of([0, 1, 30])
    vectors, others = draws.floats(count, width), draws.floats(count, width)
    table, rows = draws.floats(5, width), draws.ints(0, 5, count)

    def run():
        scores = ops.match(vectors, table, rows), ops.match(vectors, others)
        return *scores, ops.take(table, rows), ops.pool(vectors, rows, 5)

    check(run, draws.leaves)


@examples
@given(SEEDS)
def test_pointing_is_its_torch_form(seed):
    draws = Draws(seed)
    width, count = draws.size(130), draws.one_of([0, 1, 40])
    records = draws.ints(0, 3, 4, 9).to(draws.one_of(ops.RECORD_TYPES))
    cases = draws.ints(-1, 5, 6, 3, 4).tolist()
    members = [draws.ints(0, 6, draws.one_of([0, 1, 3])).tolist() for _ in range(7)]
    pointer = ActionPointer([Item(at, each) for at, each in enumerate(cases)], [*members, [0]])
    parts = [
        Part(Kind.ENTRY, draws.floats(5, width)),
        Part(Kind.SLOT, draws.floats(4, 5, width)),
        Part(Kind.ID, draws.floats(3, width)),
        Part(Kind.NUMBERS, draws.floats(width, 5), draws.ints(-3, 4, 5) / 2, 2),
    ]
    given = records, draws.floats(4, 2 * width), parts
    pairs = draws.ints(0, 4, count), draws.ints(0, 8, count)
    check(lambda: [pointer(*given, *pairs)], draws.leaves, graphed=False)
    if count:
        expected, needed = pointer(*given, *pairs), pointer.costs()[pairs[1]].sum()
        with plain_torch(), as_graph():
            found = pointer(*given, *(each[torch.arange(needed) % count] for each in pairs))
        torch.testing.assert_close(found[:count], expected)


def test_a_network_follows_its_weights_however_they_change():
    network = DefaultNetwork(Spec(spaces.Box(-1, 1, (3,)), spaces.Discrete(2)), NetworkSettings())
    changes = [
        lambda: None,
        lambda: network.policy.weight.data.add_(1),
        lambda: setattr(network.policy.weight, "data", torch.randn(64, 2).T),
        lambda: network.policy.weight.data.add_(1),
        lambda: setattr(network.policy, "bias", torch.nn.Parameter(torch.randn(2))),
        lambda: setattr(network, "policy", torch.nn.Linear(64, 2)),
        lambda: network.trunk.append(torch.nn.Linear(64, 64)),
    ]
    for change in changes:
        change()
        wanted = network.policy(network.trunk(ONES))
        torch.testing.assert_close(network({"observation": ONES})[0], wanted)


def positions(draws, rows):
    """A space whose components may form chains, and masks that leave each value a way on."""
    sizes = [draws.size(17) for _ in range(draws.one_of([1, 2, 4]))]
    depends_on = {at: draws.one_of(range(at)) for at in range(1, len(sizes)) if draws.flag()}
    spec = Spec(BOX, spaces.MultiDiscrete(sizes), depends_on=depends_on)
    shapes = [(1, size) for size in sizes] + [(sizes[b], sizes[a]) for a, b in depends_on.items()]
    parts = [draws.rng.random((rows, *shape)) for shape in shapes]
    parts = [(part < 0.3) | (part == part.min(2, keepdims=True)) for part in parts]
    for component, table in zip(depends_on, parts[len(sizes) :], strict=True):
        parts[component] = table.any(1, keepdims=True)
    bits = np.concatenate([part.reshape(rows, -1) for part in parts], 1)
    return spec, torch.from_numpy(pack_masks(bits))


@examples
@given(SEEDS)
def test_the_native_head_is_the_torch_one(seed):
    draws = Draws(seed)
    spec, masks = positions(draws, 6)
    logits, spread = draws.floats(6, spec.mask_bits), draws.one_of([1, 10, 400])
    sparse = not spec.depends_on and draws.flag()

    def head():
        def forward(_, *pairs):
            return spread * (logits[pairs] if sparse else logits), logits[:, 0]

        return evaluate(forward, sparse, spec, {}, masks)[0]

    uniforms = draws.rng.random((6, len(spec.components)), np.float32)
    legal = unpack_masks(masks.numpy(), spec.mask_bits)
    wanted = choose_actions(spec, np.where(legal, spread * logits.detach(), -np.inf), uniforms)
    assert isinstance(head(), NativeHead)
    actions, log_probs = head().sample_by(torch.from_numpy(uniforms))
    assert np.array_equal(actions, wanted)
    assert torch.equal(log_probs, head().log_prob(actions))
    with plain_torch():
        assert np.array_equal(head().sample_by(torch.from_numpy(uniforms))[0], wanted)
    check(lambda: head().log_prob_and_entropy(actions.short()), draws.leaves, 1e-5 * spread)


@pytest.mark.parametrize("draw", [0, 1 - 2**-24])
def test_the_most_extreme_draws_pick_an_action_that_has_a_chance(draw):
    logits, spec = torch.tensor([[-500.0, 0, 0.3, -500, 0]]), Spec(BOX, spaces.Discrete(5))
    masks = torch.tensor([[0b1111]], dtype=torch.uint8)

    def sample():
        head, _ = evaluate(lambda _: (logits, logits[:, 0]), False, spec, {}, masks)
        return head.sample_by(torch.tensor([[draw]]).float())[0].item()

    with plain_torch():
        plain = sample()
    assert sample() == plain == (2 if draw else 1)


@examples
@given(SEEDS)
def test_the_loss_and_its_gradient_are_their_torch_forms(seed):
    draws = Draws(seed)
    count = draws.size(65)
    spec, masks = positions(draws, count)
    outputs = draws.floats(count, spec.mask_bits), draws.floats(count)
    actions, log_probs = evaluate(lambda _: outputs, False, spec, {}, masks)[0].sample()
    old, advantages, targets = (draws.ints(-4, 5, count) / 8 for _ in range(3))

    def results():
        head, values = evaluate(lambda _: outputs, False, spec, {}, masks)
        given = actions, log_probs + old, advantages, targets
        weights = 0.2, 0.5, 0.03, 0.25, 0.4 if seed % 2 else None
        found, gradients, measures = ppo_gradients(head, values, *given, *weights)
        return len(found), (measures, *torch.autograd.grad(found, draws.leaves, gradients, True))

    with plain_torch():
        plain = results()
    assert (results()[0], plain[0]) == (2, 1)
    torch.testing.assert_close(results()[1], plain[1])


def loss_of(logits, targets):
    spec, masks = Spec(BOX, spaces.Discrete(2)), torch.tensor([[3]], dtype=torch.uint8)
    head, one = NativeHead(logits, masks, (), spec), torch.ones(1)
    return ppo_gradients(head, one, one.long()[None], one, one, targets, 0.2, 1, 1)[2][0]


def test_a_row_gives_the_same_bits_in_any_batch():
    layers, features = ops.layers_of(torch.nn.Linear(300, 37)), torch.randn(23, 300)
    alone = [ops.mlp(row, layers) for row in features]
    assert torch.equal(torch.stack(alone), ops.mlp(features, layers))


def test_a_nan_reaches_the_result():
    nan, weights = torch.tensor([[torch.nan] + [0] * 19]), Projection(torch.ones(2, 20), limit=4)
    assert ops.mlp(nan, [Layer(weights, relu=True)]).isnan().all()
    assert ops.encode(nan, weights, relu=True).isnan().all()
    assert loss_of(nan[:, :2], torch.ones(1)).isnan()


def test_changing_an_input_before_the_backward_pass_is_noticed():
    features = torch.ones(2, 3)
    result = ops.mlp(features, ops.layers_of(torch.nn.Linear(3, 1)))
    features += 1
    with pytest.raises(RuntimeError, match="inplace"):
        result.sum().backward()


ONES, IDS, PAIR = torch.ones(2, 3), torch.ones(2, 3, dtype=torch.int16), torch.tensor([0, 1])
WEIGHTS = Projection(torch.ones(3, 3))
MISUSES = {
    "width": lambda: ops.mlp(ONES, [Layer(Projection(ONES.T))]),
    "bias": lambda: ops.mlp(ONES, [Layer(Projection(ONES, torch.ones(3)))]),
    "type": lambda: ops.mlp(ONES, [Layer(Projection(ONES, torch.ones(2).double()))]),
    "skip": lambda: ops.mlp(ONES, [Layer(Projection(ONES), True, Skip.AFTER)]),
    "block": lambda: ops.mlp(ONES, [Layer(WEIGHTS, True, Skip.BLOCK)]),
    "sum": lambda: with_sums(
        {id(WEIGHTS.weight): np.ones(8, np.float32)}, ops.mlp, ONES, [Layer(WEIGHTS)]
    ),
    "short": lambda: ops.encode(IDS[:, :2], WEIGHTS),
    "id": lambda: ops.encode(IDS * 2, WEIGHTS, [Term(ONES, 0)]),
    "negative id": lambda: ops.encode(-IDS, WEIGHTS, [Term(ONES, 0)]),
    "nan id": lambda: ops.encode(ONES * torch.nan, WEIGHTS, [Term(ONES, 0)]),
    "column": lambda: ops.encode(IDS, WEIGHTS, [Term(ONES, 2**70)]),
    "rows": lambda: ops.encode(IDS, WEIGHTS, [Term(ONES[:1])]),
    "start": lambda: ops.encode_at(IDS, PAIR, PAIR, WEIGHTS),
    "row": lambda: ops.encode_at(IDS, PAIR + 1, PAIR * 0, WEIGHTS),
    "index": lambda: ops.encode_at(IDS, PAIR, None, None, [Term(ONES, PAIR - 2)]),
    "index type": lambda: ops.take(ONES, PAIR.int()),
    "take": lambda: ops.take(ONES, PAIR + 1),
    "pool": lambda: ops.pool(ONES, PAIR, 1),
    "count": lambda: ops.pool(ONES, PAIR, 2**62),
    "match": lambda: ops.match(ONES, ONES, PAIR[:1]),
    "pick": lambda: ops.pick(IDS, PAIR, PAIR + 2),
    "length": lambda: ops.pick(IDS, PAIR, PAIR, 3),
    "logits": lambda: NativeHead(ONES, IDS[:, :1].byte(), (), Spec(BOX, spaces.Discrete(4))),
    "pairs": lambda: NativeHead(
        ONES[:, 0], IDS, (PAIR.flip(0), PAIR), Spec(BOX, spaces.Discrete(4))
    ),
    "loss": lambda: loss_of(ONES[:1, :2], ONES[0]),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_a_wrong_shape_type_or_index_is_refused(misuse):
    with pytest.raises(SparringError):
        MISUSES[misuse]()


@pytest.mark.slow
def test_the_environment_forces_a_level():
    code = "from training.networks import kernels; print(kernels.native.level())"
    for name, shown in ("baseline", "0"), ("sse9", "SPARRING_SIMD is 'sse9'"):
        variables = os.environ | {"SPARRING_SIMD": name}
        done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True)
        assert shown in (done.stdout + done.stderr).decode()
