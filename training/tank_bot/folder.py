"""The folder from which the game's GUI boots the bot."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.stored import Damaged, Format, expect
from evaluation.starting import begin_imports
from training.runs import atomic
from training.runs.locking import check_free

FORMAT = Format("sparring-tank-launch", 1)
SETTINGS = "launch.json"
#: The GUI hands the script's path to a shell unquoted. It allows a name of 30 characters.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,29}")
EXECUTABLE = 0o755
SHELL_SCRIPT = '#!/bin/sh\nexec {} "$(dirname -- "$0")/launch.py" "$@"\n'
BATCH_SCRIPT = '@chcp 65001 >nul\r\n@"{}" "%~dp0launch.py" %*\r\n'

#: The same for every bot: whatever a user typed is in launch.json.
LAUNCHER = f'''"""Starts Sparring's Tank Royale bot with the arguments in {SETTINGS}."""

import importlib
import json
import sys
from pathlib import Path

path = Path(__file__).with_name("{SETTINGS}")
sys.path.insert(0, json.loads(path.read_bytes())["sparring"])
importlib.import_module("training.tank_bot.folder").boot(path)
'''


def read_arguments(path: Path) -> list[str]:
    try:
        settings = FORMAT.read(path)
        expect(settings, {"arguments": list}, path)
    except Damaged as fault:
        raise SparringError(f"{fault}. Write the folder again with --write-bot-dir.") from None
    return list(map(str, settings["arguments"]))


def boot(path: Path) -> None:
    """Every folder's launch.py calls this, so its name and argument never change."""
    begin_imports()
    from evaluation.command import run_command
    from training.tank_bot.__main__ import main

    run_command(lambda: main([*read_arguments(path), *sys.argv[1:]]))


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name) or name.lower() == Path(SETTINGS).stem:
        raise SparringError(
            f"{name!r} cannot name a bot. Use up to 30 letters, digits, _ and -, as in MyTank."
        )
    return name


def describe_bot(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "version": "1.0",
        "authors": ["Sparring"],
        "description": "Learns by PPO between rounds.",
        "platform": "Python",
        "programmingLang": "Python 3",
    }


def write_bot_dir(folder: Path, arguments: Sequence[str], python: str = sys.executable) -> None:
    """The bot takes the folder's name. The GUI supplies the server's URL and secret."""
    name = checked_name(folder.name)
    if re.search(r'["\r\n]', python):
        raise SparringError(f"A script cannot name {python!r}. Run a Python at a plainer path.")
    check_free(folder, SETTINGS, "--write-bot-dir")
    settings = FORMAT.stamp
    settings |= {
        "sparring": str(Path(__file__).parents[2]),
        "arguments": [f"--name={name}", *arguments],
    }
    texts = {
        SETTINGS: json.dumps(settings, indent=2) + "\n",
        "launch.py": LAUNCHER,
        f"{name}.sh": SHELL_SCRIPT.format(shlex.quote(python)),
        f"{name}.cmd": BATCH_SCRIPT.format(python.replace("%", "%%")),
        f"{name}.json": json.dumps(describe_bot(name), indent=2) + "\n",
    }
    for file, text in texts.items():
        with atomic.replacing(folder / file) as draft:
            draft.write_bytes(text.encode(errors="surrogateescape"))
            if file.endswith(".sh"):
                draft.chmod(EXECUTABLE)
