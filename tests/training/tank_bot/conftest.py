import pytest

pytest.importorskip("robocode_tank_royale", reason="the tank extra is not installed")


@pytest.fixture(autouse=True)
def _no_server_of_the_users(monkeypatch):
    """Every test names its own server. One that forgot would fail, and connect to nothing."""
    monkeypatch.setenv("SERVER_URL", "none")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SERVER_SECRET", raising=False)
