import json
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces

from envs.agents.exported import ExportedPolicy
from envs.agents.operations import OPERATIONS
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.masks import sample_actions
from envs.registry import ENTRIES
from envs.spec import OBSERVATION, Spec, pack_masks
from tests.training.export.test_exporter import (
    TOKENS,
    Arithmetic,
    Calls,
    Indexing,
    Layers,
    Whole,
    positions,
    shaken,
)
from tests.training.learner.toys import ENV_ID, Glance, Pointing, learner
from tests.training.toys import SMALL, SPECS, network_for
from training.export import shipping
from training.export.__main__ import main
from training.export.exporter import Exporter
from training.export.parity import Reference, check_parity
from training.export.shipping import export
from training.export.to_onnx import in_onnxruntime, to_onnx
from training.imitate.cloning import clone
from training.imitate.collecting import collect
from training.networks.build import build_network
from training.ppo.interface import Positions


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    learner(folder, policy_lr=0.01).learn(256)
    return folder


def test_a_run_is_checked_against_its_network_and_an_export_against_its_graph(run, tmp_path):
    result = export(run, tmp_path / "a", check_states=300)
    assert (result["reference"], result["states"], result["passed"]) == ("network", 300, True)
    result = export(tmp_path / "a", tmp_path / "b", check_states=1)
    assert (result["reference"], result["states"], result["passed"]) == ("graph", 1, True)


def test_a_runtime_that_differs_exits_1_and_writes_nothing(run, tmp_path, monkeypatch, capsys):
    linear = OPERATIONS["linear"]
    monkeypatch.setitem(OPERATIONS, "linear", lambda *given: -linear(*given))
    assert main([str(run), "--to", str(tmp_path), "--check-states", "50"]) == 1
    assert json.loads(capsys.readouterr().out)["different"] > 0
    assert not list(tmp_path.iterdir())


class Nudged:
    """A runtime that adds `amount` to one score."""

    def __init__(self, policy, bit, amount):
        self.graph, self.inputs = policy._graph, policy._graph.inputs
        self.bit, self.amount = bit, amount

    def run(self, inputs, output):
        result = self.graph.run(inputs, output).copy()
        if output == "scores":
            result[:, self.bit] += self.amount
        return result


@pytest.mark.parametrize(
    ("behind", "verdict"), [(0, "exact_ties"), (3e-6, "rounding_ties"), (1e-3, "different")]
)
def test_a_tie_is_excused_even_where_later_components_then_differ(behind, verdict, tmp_path):
    spec, network = SPECS["dependent"], network_for("dependent")
    with torch.no_grad():
        network.policy.weight.zero_()
        network.policy.bias.normal_(generator=torch.Generator().manual_seed(0))
        network.policy.bias[:4] = torch.tensor([1, 1 - behind, -1, -1])
    Exporter(network, spec).save(tmp_path)
    bot = ExportBot(tmp_path, greedy=True, seed=None)
    states = Positions(positions(spec, 5)[0], pack_masks(np.ones((5, spec.mask_bits), bool)))
    nudged = bot.policy.with_graph(Nudged(bot.policy, 1, 0.01))
    result = check_parity(nudged, Reference(bot, None, {}), [states])
    assert result[verdict] == 5 and result["passed"] == (verdict != "different")


def test_your_own_module_and_env_reach_onnxruntime_without_the_modules_code(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    learner(tmp_path / "run", Pointing, architecture=Glance, policy_lr=0.1).learn(128)
    with pytest.warns(UserWarning, match="no decision was checked"):
        assert "passed" not in export(tmp_path / "run", tmp_path / "numpy")
    result = export(tmp_path / "run", tmp_path / "onnx", format="onnx", env=Pointing)
    assert (result["files"], result["states"], result["passed"]) == (["policy.onnx"], 2000, True)
    session = onnxruntime.InferenceSession(tmp_path / "onnx/policy.onnx")
    seen = np.eye(4, dtype=np.float32)[:3]
    (scores,) = session.run(["scores"], {"observations.observation": seen})
    everything = pack_masks(np.ones((3, 4), bool))
    expected = ExportedPolicy.load(tmp_path / "numpy").scores({OBSERVATION: seen}, everything)
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    assert json.loads(session.get_modelmeta().custom_metadata_map["sparring"])["spaces"]
    assert bytes(Path(__file__).parents[3]) not in (tmp_path / "onnx/policy.onnx").read_bytes()


def test_a_game_supplies_its_own_format(run, tmp_path, monkeypatch):
    def boxed(policy, label="plain"):
        return {"box.txt": f"{policy.meta['env_id']} {label}".encode()}

    game = types.SimpleNamespace(FORMATS={"box": boxed})
    monkeypatch.setattr(shipping, "optional_module", lambda env, name: game)
    words = [str(run), "--to", str(tmp_path), "--check-states=0", "--format"]
    main([*words, "box", "--format-arg", "label=gift"])
    assert (tmp_path / "box.txt").read_text() == f"{ENV_ID} gift"
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    for rest, message in (
        (["box"], "already holds another policy"),
        (["box", "--format-arg", "lable=x"], "Did you mean 'label'"),
        (["numpy", "--format-arg", "a=1"], "takes no options"),
        (["bx"], "Did you mean 'box'"),
        (["onnx"], "the onnx extra"),
    ):
        with pytest.raises(SparringError, match=message):
            main([*words, *rest])


def test_an_operation_that_onnx_lacks_is_named_in_one_line(capfd):
    pytest.importorskip("onnxruntime")
    ranks = Calls(lambda x: torch.searchsorted(torch.arange(5.0), x).float())
    exporter = Exporter(build_network(TOKENS, SMALL, custom=ranks), TOKENS)
    with pytest.raises(SparringError, match=r"ONNX cannot carry .*searchsorted") as error:
        to_onnx(ExportedPolicy(exporter.files(), "memory"))
    assert "\n" not in str(error.value) and capfd.readouterr() == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Layers, Arithmetic, Indexing])
def test_onnx_computes_what_torch_does(kind):
    module = shaken(Whole(kind()))
    width = module(torch.zeros(2, 4, 6))[0].shape[1]
    spec = Spec(TOKENS.observation_space, spaces.Discrete(width))
    exporter = Exporter(build_network(spec, SMALL, custom=module), spec)
    policy = ExportedPolicy(exporter.files(), "memory")
    policy = in_onnxruntime(policy, to_onnx(policy))
    for count in (1, 40):
        seen, _ = positions(TOKENS, count)
        expected = module(torch.from_numpy(seen[OBSERVATION]).float())[0].detach()
        found = policy.scores(seen, pack_masks(np.ones((count, width), bool)))
        np.testing.assert_allclose(found, expected, 1e-4, 1e-4)


class Even:
    """An env's own `random` may play raw moves, which cannot be cloned."""

    def choose(self, decisions):
        spec = decisions.batch.spec
        uniforms = decisions.rng.random((len(decisions.masks), len(spec.components)))
        return sample_actions(spec, decisions.masks, uniforms)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ENTRIES)
def test_every_envs_network_is_cloned_and_exported_in_both_formats(env_id, tmp_path):
    games = {"env": env_id, "env_args": {"max_decisions": 150}}
    collect(to=tmp_path / "demos", agent=Even(), games=4, **games)
    clone(demos=tmp_path / "demos", save_dir=tmp_path / "clone", epochs=1, threads=1, **games)
    for format in ("numpy", "onnx"):
        result = export(tmp_path / "clone", tmp_path / format, format=format, check_states=300)
        assert (result["reference"], result["states"], result["passed"]) == ("network", 300, True)
        # A network that scored everything alike would pass whatever the export did.
        assert result["exact_ties"] + result["rounding_ties"] < 150
