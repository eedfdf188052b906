import pytest


@pytest.fixture(autouse=True)
def _no_autotuned_settings(monkeypatch, tmp_path):
    """What this machine's owner has autotuned must not reach a test."""
    monkeypatch.setenv("SPARRING_CONFIG_DIR", str(tmp_path / "config"))
