import json
import types
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from envs.agents.exported import ExportedPolicy
from envs.agents.policies import ExportBot
from envs.agents.runtime import Model
from envs.errors import SparringError
from envs.masks import sample_actions
from envs.registry import GAMES
from envs.spec import OBSERVATION, pack_masks
from tests.training.export.test_exporter import (
    positions,
)
from tests.training.learner.toys import ENV_ID, Glance, Pointing, learner
from tests.training.toys import SPECS, network_for
from training.export import shipping
from training.export.__main__ import main
from training.export.exporter import Exporter
from training.export.parity import check_parity, reference_for
from training.export.shipping import export
from training.imitate.cloning import clone
from training.imitate.collecting import collect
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


def change_scores(monkeypatch, change):
    run = Model.run
    monkeypatch.setattr(Model, "run", lambda *given: [change(run(*given)[0]), *run(*given)[1:]])


def test_a_runtime_that_differs_exits_1_and_writes_nothing(run, tmp_path, monkeypatch, capsys):
    change_scores(monkeypatch, np.negative)
    assert main([str(run), "--to", str(tmp_path), "--check-states", "50"]) == 1
    assert json.loads(capsys.readouterr().out)["different"] > 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("behind", "verdict"), [(0, "exact_ties"), (3e-6, "rounding_ties"), (1e-3, "different")]
)
def test_a_tie_is_excused_even_where_later_components_then_differ(
    behind, verdict, tmp_path, monkeypatch
):
    spec, network = SPECS["dependent"], network_for("dependent")
    with torch.no_grad():
        network.policy.weight.zero_()
        network.policy.bias.normal_(generator=torch.Generator().manual_seed(0))
        network.policy.bias[:4] = torch.tensor([1, 1 - behind, -1, -1])
    Exporter(network, spec).save(tmp_path)
    bot = ExportBot(tmp_path, greedy=True, seed=None)
    states = Positions(positions(spec, 5)[0], pack_masks(np.ones((5, spec.mask_bits), bool)))
    change_scores(monkeypatch, lambda scores: scores + 0.01 * (np.arange(spec.mask_bits) == 1))
    result = check_parity(bot.policy, reference_for(bot, Pointing, {}), [states])
    assert result[verdict] == 5 and result["passed"] == (verdict != "different")


def test_your_own_module_and_env_reach_onnxruntime_without_the_modules_code(tmp_path):
    learner(tmp_path / "run", Pointing, architecture=Glance, policy_lr=0.1).learn(128)
    with pytest.warns(UserWarning, match="no decision was checked"):
        assert "passed" not in export(tmp_path / "run", tmp_path / "numpy", format="numpy")
    result = export(
        tmp_path / "run", tmp_path / "onnx", format="onnx", env=Pointing, check_states=200
    )
    assert "policy.onnx" in result["files"] and (result["states"], result["passed"]) == (200, True)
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

    game = types.SimpleNamespace(formats=lambda: {"box": boxed})
    monkeypatch.setattr(shipping, "game_of", lambda env: game)
    words = [str(run), "--to", str(tmp_path), "--check-states=0", "--format"]
    main([*words, "box", "--format-arg", "label=gift"])
    assert (tmp_path / "box.txt").read_text() == f"{ENV_ID} gift"
    for rest, message in (
        (["box"], "already holds another policy"),
        (["box", "--format-arg", "lable=x"], "Did you mean 'label'"),
        (["numpy", "--format-arg", "a=1"], "takes no options"),
        (["bx"], "Did you mean 'box'"),
    ):
        with pytest.raises(SparringError, match=message):
            main([*words, *rest])


class Even:
    """An env's own `random` may play raw moves, which cannot be cloned."""

    def choose(self, decisions):
        spec = decisions.batch.spec
        uniforms = decisions.rng.random((len(decisions.masks), len(spec.components)))
        return sample_actions(spec, decisions.masks, uniforms)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", GAMES)
def test_every_envs_network_is_cloned_and_exported(env_id, tmp_path):
    games = {"env": env_id, "env_args": {"max_decisions": 150}}
    collect(to=tmp_path / "demos", agent=Even(), games=4, **games)
    clone(demos=tmp_path / "demos", save_dir=tmp_path / "clone", epochs=1, threads=1, **games)
    result = export(tmp_path / "clone", tmp_path / "export", check_states=300)
    assert (result["reference"], result["states"], result["passed"]) == ("network", 300, True)
    # A network that scored everything alike would pass whatever the export did.
    assert result["exact_ties"] + result["rounding_ties"] < 150
