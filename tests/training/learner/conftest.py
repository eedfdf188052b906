import shutil

import pytest

from tests.training.learner.toys import UPDATE, learner


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARRING_CONFIG_DIR", str(folder / "config"))
        settings = {"checkpoint_every": 10 * UPDATE, "policy_lr": 0.01, "eval_every": 10 * UPDATE}
        learner(folder / "run", **settings).learn(30 * UPDATE)
    return folder / "run"


@pytest.fixture
def run(_trained, tmp_path):
    """A finished run of 30 updates, with a checkpoint after every ten."""
    return shutil.copytree(_trained, tmp_path / "run")
