import json
import shutil

import numpy as np
import pytest
import torch

import evaluation
from envs.agents.exported import ExportedPolicy
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.masks import legal_pairs
from envs.registry import make_batch
from evaluation.report import evaluate
from tests.training.games.slay_checks import check_forms_agree
from training import Learner
from training.export.exporter import Exporter
from training.games import training_of
from training.networks.build import build_network
from training.networks.settings import NetworkSettings

ENV, COMBAT = "slay/Run-v4", "slay/Combat-v2"
SMALL = {"n_envs": 32, "steps_per_update": 128, "ppo_batch_size": 128, "eval_games": 1}


def positions(env_id, steps):
    batch = make_batch(env_id, 64, skip_forced=True)
    batch.reset()
    for _ in range(steps):
        batch.step(batch.agent_actions("heuristic"))
        batch.reset(batch.buffers.ended)
    seen = {"observation": batch.buffers.observations["observation"][:, 0]}
    return batch.spec, seen, batch.buffers.masks[:, 0]


def test_the_export_scores_each_position_alone_as_torch_does_in_a_batch():
    spec, seen, masks = positions(ENV, 30)
    network = build_network(
        spec, NetworkSettings("pointer", 32), training_of("slay/Run-v4").build_network, seed=0
    )
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    features, pairs = seen["observation"], legal_pairs(masks)
    scores, values = network(
        {"observation": torch.from_numpy(features)}, *map(torch.from_numpy, pairs)
    )
    exported = ExportedPolicy(Exporter(network, spec, ENV).files(), "the export")
    alone = [exported.scores({"observation": features[[row]]}, masks[[row]]) for row in range(64)]
    assert np.concatenate(alone)[pairs] == pytest.approx(scores.detach().numpy(), abs=1e-3)
    (scores.square().sum() + values.sum()).backward()
    assert [name for name, weight in network.named_parameters() if not weight.grad.any()] == []
    check_forms_agree(
        network, {"observation": torch.from_numpy(features)}, *map(torch.from_numpy, pairs)
    )


def test_macro_training_leaves_the_combat_weights_unchanged(tmp_path):
    folder = shutil.copytree(pretrained_folder(COMBAT), tmp_path / "combat")
    fighter = evaluation.load_agent(folder)
    _, *fights = positions(COMBAT, 5)
    _, *choices = positions(ENV, 5)

    def combat_weights():
        files = [file.read_bytes() for file in sorted(folder.iterdir())]
        return files, fighter.policy.scores(*fights).tobytes()

    before, options = combat_weights(), {"combat": fighter, "final_act": 1}
    learner = Learner(ENV, save_dir=tmp_path / "run", env_args=options, verbose=0, **SMALL)
    learner.learn(256)
    assert combat_weights() == before
    # A new network scores all choices alike, so this one has learned.
    scores = evaluation.load_agent(tmp_path / "run").policy.scores(*choices)
    assert np.ptp(scores[np.isfinite(scores)]) > 0


def test_by_default_the_return_is_credited_whole_to_every_decision(tmp_path):
    settings = Learner(ENV, save_dir=tmp_path).settings
    assert (settings.gae_gamma, settings.gae_lambda) == (1, 1)


@pytest.mark.parametrize("character", ["ironclad", "silent", "defect", "watcher"])
@pytest.mark.parametrize("env_id", [ENV, COMBAT])
def test_pretrained_follows_the_character_and_wins(env_id, character):
    options = {"character": character, "ascension": 0, "final_act": 3}
    assert evaluate("pretrained", env_id, 8, options=options)["wins"] >= 3


def test_a_zip_that_an_export_names_as_its_fighter_is_never_opened(tmp_path):
    folder = shutil.copytree(pretrained_folder(ENV), tmp_path / "shared")
    document = json.loads((folder / "policy.json").read_text())
    document["options"]["combat"] = "theirs.zip"
    (folder / "policy.json").write_text(json.dumps(document))
    with pytest.raises(SparringError, match="never taken from a stored file"):
        evaluate(folder, episodes=1)
    assert evaluate(folder, episodes=1, options={"combat": "heuristic"})["episodes"] == 1
