import pytest

from training import validation
from training.validation import MIN_POINTS


@pytest.fixture(autouse=True)
def _no_autotuned_settings(monkeypatch, tmp_path):
    """What this machine's owner has autotuned must not reach a test."""
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path / "config"))


@pytest.fixture(scope="session", autouse=True)
def _only_regular_validations():
    """Ten for each of hundreds of tiny runs would slow the suite. `ten_points` brings them back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "MIN_POINTS", 1)
        yield


@pytest.fixture
def ten_points(monkeypatch):
    monkeypatch.setattr(validation, "MIN_POINTS", MIN_POINTS)
