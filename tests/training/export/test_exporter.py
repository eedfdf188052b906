from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from gymnasium import spaces
from torch import nn
from torch.nn import functional

from envs.agents import conversion
from envs.agents.export_files import pack_export
from envs.agents.exported import ExportedPolicy, describe_policy
from envs.errors import SparringError
from envs.masks import is_legal, split_mask
from envs.registry import GAMES
from envs.sources import open_batch
from envs.spec import OBSERVATION, Spec, pack_masks
from tests.training.toys import SMALL, SPECS, TwoHeads, network_for, random_mask
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.custom import WholeModule
from training.networks.heads import evaluate

TOKENS = Spec(spaces.Box(0, 9, (4, 6), np.int16), spaces.Discrete(3))


def shaken(network):
    generator = torch.Generator().manual_seed(0)
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            noise = 0.1 * torch.randn(tensor.shape, generator=generator)
            tensor += noise.abs() if "running_var" in name else noise
    return network.eval()


def positions(spec, count):
    rng = np.random.default_rng(count)
    seen = {
        name: rng.integers(0, min(box.high.max(), 9) + 1, (count, *box.shape)).astype(box.dtype)
        for name, box in spec.fields.items()
    }
    return seen, np.stack([random_mask(spec, rng) for _ in range(count)])


@pytest.mark.parametrize("kind", ["sparse", "dependent", "dict", "image"])
def test_a_later_save_makes_the_choices_of_the_later_weights(kind, tmp_path):
    spec, network = SPECS[kind], network_for(kind)
    exporter = Exporter(network, spec, "toy/Cues-v0", {"limit": 3})
    shaken(network)
    exporter.save(tmp_path)
    policy = ExportedPolicy.load(tmp_path)
    assert (policy.meta["env_id"], policy.meta["options"]) == ("toy/Cues-v0", {"limit": 3})
    for count in (1, 200):
        seen, masks = positions(spec, count)
        packed = network.pack({name: torch.from_numpy(array) for name, array in seen.items()})
        head, values = evaluate(network, kind == "sparse", spec, packed, torch.from_numpy(masks))
        assert np.array_equal(policy.act(seen, masks, greedy=True), head.greedy())
        np.testing.assert_allclose(policy.values(seen), values.detach(), 1e-4, 1e-4)


def test_statistics_that_start_equal_are_saved_and_loaded_apart():
    def build():
        layers = [nn.Flatten(), nn.BatchNorm1d(24), nn.Tanh(), nn.BatchNorm1d(24)]
        tied = nn.Linear(24, 24)
        return build_network(TOKENS, SMALL, custom=nn.Sequential(*layers, tied, tied))

    exporter = Exporter(network := build(), TOKENS)
    shaken(network)
    policy, (seen, _) = ExportedPolicy(exporter.files(), "memory"), positions(TOKENS, 9)
    expected = network({OBSERVATION: torch.from_numpy(seen[OBSERVATION])})[1].detach()
    np.testing.assert_allclose(policy.values(seen), expected, 1e-4, 1e-5)

    Exporter(fresh := build(), TOKENS).load(policy, "memory")
    torch.testing.assert_close(fresh.state_dict(), network.state_dict(), rtol=0, atol=0)
    with pytest.raises(SparringError, match="another architecture"):
        Exporter(build_network(TOKENS, SMALL), TOKENS).load(policy, "memory")


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.bag = nn.Embedding(10, 8), nn.EmbeddingBag(10, 4, padding_idx=0)
        self.top = nn.EmbeddingBag(10, 4, mode="max")
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
        self.line = nn.Sequential(nn.Conv1d(4, 4, 3, dilation=2, groups=2), nn.BatchNorm1d(4))
        self.picture = nn.Sequential(
            *(nn.Conv2d(4, 6, 3, padding="same"), nn.BatchNorm2d(6), nn.GroupNorm(2, 6)),
            *(nn.MaxPool2d(2, padding=1), nn.AvgPool2d(2, 1, 1, count_include_pad=False)),
            *(nn.PReLU(), nn.AdaptiveAvgPool2d((3, 4)), nn.RMSNorm(4), nn.Dropout()),
        )

    def forward(self, x):
        ids = x.long()
        tokens = self.embedding(ids)
        rows = tokens.mean(2)
        absent = (ids[:, :, 0] == 9) & (torch.arange(4) > 0)
        parts = [
            self.encoder(rows, src_key_padding_mask=absent).masked_fill(absent[..., None], 0),
            functional.scaled_dot_product_attention(rows, rows, rows, is_causal=True),
            self.bag(ids[:, 0]),
            self.top(ids[:, 1]),
            self.line(x),
            self.picture(tokens),
            torch.einsum("nij,nik->njk", rows, rows),
        ]
        return torch.cat([part.flatten(1) for part in parts], dim=1)


class Arithmetic(nn.Module):
    def forward(self, x):
        small, y = x.to(torch.int8), x / 3 - 1
        names = "relu relu6 silu mish elu selu gelu softplus leaky_relu hardswish logsigmoid glu"
        parts = [getattr(functional, name)(y) for name in names.split()]
        names = "abs exp expm1 sin cos tanh sigmoid erf floor ceil round sign square neg"
        parts += [getattr(torch, name)(y) for name in names.split()]
        parts += [functional.gelu(y, approximate="tanh"), functional.normalize(y + 5, dim=2)]
        parts += [(small + 1).log(), small.sqrt(), (small + 1).rsqrt(), small * 0.1, 1 - y, 2**y]
        parts += [small // 4, (-small).div(4, rounding_mode="trunc"), -small % 4, small >> 1 & 1]
        parts += [y.clamp(max=1), y.clamp_min(0), y.maximum(-y), ~(y > 0), y.where(y < 1, 7.0)]
        parts += [y.sum((1, 2), keepdim=True), y.amax(1), *y.min(2), y.argmax(1, keepdim=True)]
        parts += [y.std(2), y.var(1, correction=0), y.logsumexp(1), (y > 1).any(2), (y < 1).all(1)]
        parts += [y.cumsum(2), y.softmax(1), y.log_softmax(2), y.topk(2).values, y.sort(1).values]
        return torch.cat([part.flatten(1).float() for part in parts], dim=1)


class Indexing(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", torch.arange(20.0).reshape(10, 2), persistent=False)

    def forward(self, x):
        count, ids = x.shape[0], x.long()
        places, written = ids % 6, torch.zeros(count, 4, 6)
        written[:, 1:3] = x[:, :2]
        written[:, 0, 2] += 1
        present = (ids[:, 0] > 4).nonzero()
        chosen = x[present[:, 0], 1, present[:, 1]]
        parts = [written, self.table[ids], x[:, [2, 0]], x[:, ::2, -3:], x.gather(2, places)]
        parts += [x[torch.arange(count), ids[:, 0, 0] % 4], functional.one_hot(ids[:, 0], 10)]
        parts += [x.scatter_add(2, places, x), x.scatter(2, places[..., :1], -1.0)]
        for how in ("amax", "mean"):
            parts += [x.scatter_reduce(2, places, x, how, include_self=False)]
        parts += [x.new_zeros(count).index_add(0, present[:, 0], chosen)[:, None]]
        parts += [*x.chunk(2, 2), *x.unbind(1), torch.stack([x, x.flip(1)], 1), x.roll(1, 2)]
        parts += [x.repeat(1, 2, 1), x.repeat_interleave(2, 1), x[:, :1].expand(-1, 3, -1).mT]
        parts += [functional.pad(x, (1, -2, 0, 1), value=3), x.tril(), x * torch.tensor([2.0])]
        return torch.cat([part.flatten(1).float() for part in parts], dim=1)


class Bags(nn.Module):
    """Torch's exporters would make a Loop of each, and two of those crash onnxruntime."""

    def __init__(self):
        super().__init__()
        self.bags = nn.ModuleList(
            nn.EmbeddingBag(10, 2, mode=mode, padding_idx=3, include_last_offset=mode == "mean")
            for mode in ("sum", "mean", "max")
        )

    def forward(self, x):
        ids, y, kept = x.long(), x / 3 - 1, x[:, 0] > 4
        found, ends = kept.nonzero(), kept.sum(1).cumsum(0)
        ragged, starts = ids[found[:, 0], 1, found[:, 1]], ends - kept.sum(1)
        parts = [bag(ids[:, 0]) for bag in self.bags]
        parts += [self.bags[0](ids[:, 0], per_sample_weights=y[:, 0]), self.bags[2](ragged, starts)]
        parts += [self.bags[1](ragged, torch.cat([starts, ends[-1:]]))]
        return torch.cat(parts, dim=1)


class Gaps(nn.Module):
    """What torch's exporters, or onnxruntime, lack or get wrong by themselves."""

    def forward(self, x):
        ids, y, kept = x.long(), x / 3 - 1, x[:, 0] > 4
        byte, signed, places = ids.byte(), ids - 5, ids[:, :2, :3] % 6
        parts = [byte >> (byte % 3) & 1, signed >> 1, signed << 2, signed // 2, y // 0.7]
        parts += [(ids * 1234567891011 + 7) // 1000003 % 97, signed.div(2, rounding_mode="trunc")]
        parts += [ids.argsort(dim=2, stable=True), kept.max(1, keepdim=True)[0], ids.floor()]
        parts += [functional.gelu(y.double()), ids.mean(1, dtype=torch.float32)]
        parts += [functional.avg_pool2d(y, 2, divisor_override=3), functional.softplus(y, 2, 1)]
        parts += [y.scatter_add(2, places, y), y.scatter_reduce(2, places, y, "amax")]
        parts += [x.half().scatter_add(2, ids % 6, x.half()), y.repeat_interleave(2, 1)]
        (written := y.clone())[..., -1] = 2
        return torch.cat([part.flatten(1).float() for part in [*parts, written]], dim=1)


class Whole(nn.Module):
    """Gives each feature as a logit, so that every one of them is compared."""

    def __init__(self, features):
        super().__init__()
        self.features = features

    def forward(self, x):
        features = self.features(x)
        return features, features[:, 0]


def exporter_of(module):
    width = module(torch.zeros(2, 4, 6))[0].shape[1]
    spec = Spec(TOKENS.observation_space, spaces.Discrete(width))
    return Exporter(build_network(spec, SMALL, custom=module), spec)


@pytest.mark.parametrize(
    ("kind", "unused"),
    [
        (Bags, "_by_dynamo"),
        *(
            pytest.param(kind, "_by_torchscript", marks=pytest.mark.slow)
            for kind in (Layers, Arithmetic, Indexing, Bags, Gaps)
        ),
    ],
)
def test_the_runtime_computes_what_torch_does(kind, unused, monkeypatch):
    if kind is Bags and torch.__version__ < "2.9":
        pytest.skip("torch 2.8 itself drops a row of a 2D bag with include_last_offset")
    monkeypatch.setattr(conversion, unused, None)
    module = shaken(Whole(kind()))
    policy = ExportedPolicy(exporter_of(module).files(), "memory")
    operators = {node.op_type for node in onnx.load_from_string(policy.model.data).graph.node}
    assert not operators & {"If", "Loop"}
    width = policy.spec.mask_bits
    for count in (1, 40):
        seen, _ = positions(TOKENS, count)
        expected = module(torch.from_numpy(seen[OBSERVATION]).float())[0].detach()
        found = policy.scores(seen, pack_masks(np.ones((count, width), bool)))
        np.testing.assert_allclose(found, expected, 1e-4, 1e-4)


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "no Python branch on a tensor"),
        (lambda x: x if x.shape[0] < 500 else -x, "changes at a batch of 500"),
        pytest.param(lambda x: torch.linalg.svdvals(x), "svd", marks=pytest.mark.slow),
        pytest.param(lambda x: x + torch.randn_like(x), "differ from", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_exported_is_named_at_once_in_one_line(function, message, capfd):
    network = build_network(TOKENS, SMALL, custom=Calls(function))
    with pytest.raises(SparringError, match=message) as error:
        Exporter(network, TOKENS)
    assert "\n" not in str(error.value)
    assert capfd.readouterr() == ("", "")


def test_a_network_that_takes_no_made_up_observation_is_exported():
    """As a stored graph may, whose spec has no bounds."""
    module = Whole(Calls(lambda x: functional.one_hot(x[:, 0, 0].long() - 500, 3).float()))
    spec = Spec(spaces.Box(-999, 999, (4, 6), np.int16), spaces.Discrete(3))
    graph = conversion.convert(WholeModule(module, spec), spec, sparse=False)
    policy = ExportedPolicy(pack_export(describe_policy(spec), graph, {}), "memory")
    seen, masks = {OBSERVATION: np.full((1, 4, 6), 502)}, pack_masks(np.ones((1, 3), bool))
    assert policy.scores(seen, masks).tolist() == [[0, 0, 1]]


def test_a_negative_index_that_no_example_shows_is_exported_right():
    def last_if_large(x):
        return x[torch.arange(x.shape[0]), :, -(x[:, 0, 0] > 500).long()]

    spec = Spec(spaces.Box(0, 999, (4, 6), np.int16), spaces.Discrete(4))
    network = build_network(spec, SMALL, custom=Whole(Calls(last_if_large)))
    policy = ExportedPolicy(Exporter(network, spec).files(), "memory")
    seen, masks = 600 + np.arange(48).reshape(2, 4, 6), pack_masks(np.ones((2, 4), bool))
    np.testing.assert_array_equal(policy.scores({OBSERVATION: seen}, masks), seen[:, :, -1])


def doubled_through_a_view(x):
    y = x + 1
    y.view(-1, 24).mul_(2)
    return y


def test_what_a_plain_trace_gets_wrong_is_still_exported_right():
    module = Whole(Calls(lambda x: doubled_through_a_view(x).flatten(1)))
    policy, (seen, _) = ExportedPolicy(exporter_of(module).files(), "memory"), positions(TOKENS, 3)
    scores = policy.scores(seen, pack_masks(np.ones((3, 24), bool)))
    np.testing.assert_array_equal(scores, 2 * (seen[OBSERVATION].reshape(3, 24) + 1))
    assert bytes(Path(__file__).parents[3]) not in policy.model.data


@pytest.mark.parametrize("env_id", [env_id for env_id in GAMES if env_id != "harness/Game-v0"])
def test_no_game_needs_the_slow_exporter(env_id, monkeypatch):
    monkeypatch.setattr(conversion, "_by_dynamo", None)
    with open_batch(env_id, 3) as batch:
        batch.reset(seeds=np.arange(3, dtype=np.uint64))
        out, spec = batch.buffers, batch.spec
        real = {name: array[:, 0] for name, array in out.observations.items()}, out.masks[:, 0]
        network = training_of(env_id).build_network(spec, SMALL)
        policy = ExportedPolicy(Exporter(network, spec, positions=real).files(), "memory")
        assert is_legal(spec, real[1], policy.act(*real, greedy=True)).all()


def test_a_sparse_network_of_several_components_plays_and_samples_as_torch_does(tmp_path):
    spec = Spec(SPECS["sparse"].observation_space, spaces.MultiDiscrete([9, 40, 21]))
    network = shaken(build_network(spec, SMALL, custom=TwoHeads))
    Exporter(network, spec).save(tmp_path)
    policy, (seen, masks) = ExportedPolicy.load(tmp_path), positions(spec, 50)
    packed = network.pack({OBSERVATION: torch.from_numpy(seen[OBSERVATION])})
    head, _ = evaluate(network, True, spec, packed, torch.from_numpy(masks))
    assert np.array_equal(policy.act(seen, masks, greedy=True), head.greedy())

    many = {OBSERVATION: seen[OBSERVATION][[0] * 4000]}
    drawn = policy.act(many, masks[[0] * 4000], False, np.random.default_rng(0))
    for values, logits in zip(
        drawn.T, split_mask(spec, policy.scores(seen, masks)[0]), strict=True
    ):
        shares = np.bincount(values, minlength=len(logits)) / len(values)
        np.testing.assert_allclose(shares, np.exp(logits) / np.exp(logits).sum(), atol=0.03)
