import os

import pytest


@pytest.fixture(autouse=True)
def no_bot_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BOT_")]:
        monkeypatch.delenv(name)
