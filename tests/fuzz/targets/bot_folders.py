"""The JSON file in a Tank Royale bot's folder. No bot is started."""

import json
import tempfile
from pathlib import Path

from harnesses.errors import SparringError
from harnesses.tank.booter import plan_boot
from harnesses.tank.messages import describe_bot
from tests.fuzz.cases import Case, json_file


def samples():
    config = describe_bot("Mine") | {"base": "Main", "countryCodes": ["dk"], "teamMembers": []}
    yield Case({}, [json_file(json.dumps(config).encode())])


def check(case):
    with tempfile.TemporaryDirectory() as parent:
        (folder := Path(parent, "Mine")).mkdir()
        (folder / "Mine.json").write_bytes(b"".join(file.to_bytes() for file in case.files))
        try:
            launch = plan_boot(folder)
        except SparringError:
            return False
    assert all("\0" not in text for text in (*launch.words, *launch.environment.values()))
    return True
