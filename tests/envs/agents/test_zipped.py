import base64
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor

from envs.agents.loading import load_agent
from envs.agents.zipped import TRUST_VARIABLE
from envs.errors import SparringError
from envs.spec import OBSERVATION, pack_masks

RELEASED = Path(__file__).parents[2] / "formats/version_1/self_play"
BOX = spaces.Box(-2, 2, (5,), np.float64)


class Still(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


def stock(path, observation_space=BOX, action_space=None, policy="MlpPolicy", **arguments):
    env = Still(observation_space, action_space or spaces.Discrete(6))
    model = MaskablePPO(policy, env, n_steps=2, batch_size=2, seed=0, device="cpu", **arguments)
    torch.nn.init.normal_(model.policy.action_net.weight)
    model.save(path)
    return model


def assert_plays_as(model, bot):
    rng, space = np.random.default_rng(0), model.observation_space
    sizes = np.ravel(getattr(model.action_space, "nvec", 6))
    space.seed(0)
    for _ in range(20):
        seen = space.sample()
        mask = np.concatenate([rng.permutation(size) > 0 for size in sizes])
        if isinstance(seen, dict) and "action_mask" in seen:
            seen["action_mask"] = mask.astype(np.int8)
        expected, _ = model.predict(seen, deterministic=True, action_masks=mask)
        assert np.array_equal(bot(seen, mask), expected)


STOCK = {
    "schedule": {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda _: 0.2},
    "architecture": {
        "action_space": spaces.MultiDiscrete([3, 4]),
        "policy_kwargs": {
            "net_arch": {"pi": [8, 4], "vf": [6]},
            "activation_fn": torch.nn.GELU,
            "optimizer_class": torch.optim.RMSprop,
            "share_features_extractor": False,
        },
    },
    "discrete": {"observation_space": spaces.Discrete(9)},
    "dict": {
        "observation_space": spaces.Dict(
            a=BOX,
            b=spaces.MultiDiscrete([3, 5]),
            c=spaces.MultiBinary(2),
            d=spaces.Discrete(4),
            action_mask=spaces.MultiBinary(6),
        ),
        "policy": "MultiInputPolicy",
    },
    "image": {
        "observation_space": spaces.Box(0, 255, (1, 36, 36), np.uint8),
        "policy": "CnnPolicy",
        "policy_kwargs": {"features_extractor_kwargs": {"features_dim": 8}},
    },
}


@pytest.mark.parametrize("kind", STOCK)
def test_a_stock_zip_plays_as_in_sb3_without_being_trusted(kind, tmp_path):
    model = stock(tmp_path / "model.zip", **STOCK[kind])
    assert_plays_as(model, pickle.loads(pickle.dumps(load_agent(tmp_path / "model.zip"))))


def test_the_released_zip_scores_as_the_checkpoint_beside_it():
    zipped, saved = (load_agent(RELEASED / name) for name in ("model.zip", "checkpoints/48"))
    seen = {OBSERVATION: np.random.default_rng(0).integers(0, 2, (9, 2, 6, 7), np.uint8)}
    masks = pack_masks(np.ones((9, 7), bool))
    for ours, theirs in zip(zipped.assess(seen, masks), saved.assess(seen, masks), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


def holding_a_local_layer():
    """Arguments that hold an object whose class cloudpickle stores whole."""

    class Halved(torch.nn.Module):
        def forward(self, x):
            return x / 2

    class Extractor(FlattenExtractor):
        def __init__(self, space, layer):
            super().__init__(space)
            self.flatten = layer

    return {"features_extractor_class": Extractor, "features_extractor_kwargs": {"layer": Halved()}}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"features_extractor_class": Doubled}, "Doubled"), (holding_a_local_layer(), "of its own")],
)
def test_a_zip_with_a_class_of_its_own_needs_the_users_trust(
    arguments, named, tmp_path, monkeypatch
):
    model = stock(path := tmp_path / "model.zip", policy_kwargs=dict(arguments))
    monkeypatch.setenv(TRUST_VARIABLE, str(tmp_path / "other.zip"))
    with pytest.raises(SparringError, match=f"{named}.* set {TRUST_VARIABLE}="):
        load_agent(path)
    assert_plays_as(model, load_agent(path, trust=True))
    monkeypatch.setenv(TRUST_VARIABLE, str(path))
    assert_plays_as(model, load_agent(path))


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return shutil.copy, (__file__, str(self.path))


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(files, data := json.loads(files["data"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in (files | {"data": json.dumps(data)}).items():
            archive.writestr(name, contents)


@pytest.mark.parametrize(
    "place", ["policy_kwargs", "observation_space", "policy.pth", "lr_schedule"]
)
def test_a_pickle_that_calls_a_function_is_never_run(place, tmp_path):
    def plant(files, data):
        marks = pickle.dumps(Marks(tmp_path / "ran"), 2)
        if place in files:
            files[place] = marks
        else:
            data[place] = {":serialized:": base64.b64encode(marks).decode()}

    stock(path := tmp_path / "model.zip")
    rewritten(path, plant)
    if place == "lr_schedule":
        load_agent(path)
    else:
        with pytest.raises(SparringError, match=r"model\.zip"):
            load_agent(path)
    assert not (tmp_path / "ran").exists()


def test_layers_that_a_zip_only_claims_take_no_memory(tmp_path):
    stock(path := tmp_path / "model.zip")
    rewritten(path, lambda _, data: data.update(policy_kwargs={"net_arch": [10**6, 10**6]}))
    with pytest.raises(SparringError, match="size mismatch"):
        load_agent(path)
