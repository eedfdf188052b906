"""The folder from which the game's GUI boots the bot."""

from __future__ import annotations

import json
import re
import runpy
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import msgspec

from envs import structs
from envs.errors import SparringError
from envs.stored import Damaged, Format
from harnesses.command import SUCCESS, run_command
from harnesses.files import write_with_backup
from harnesses.tank.messages import describe_bot
from training.runs.locking import check_free

FORMAT = Format("sparring-tank-launch", 1)
SETTINGS = "launch.json"
#: The GUI allows a name of 30 characters.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,29}")
#: The GUI hands the script's whole path, unquoted, to bash or cmd.exe, which would read these.
SHELL_SYNTAX = re.compile(r"""[\s"'`$%&|;<>()\[\]{}*?!^\\]""")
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


class Launch(msgspec.Struct):
    #: The folder that holds our packages.
    sparring: str
    arguments: list[str]


def read_arguments(path: Path) -> list[str]:
    try:
        return structs.read(path, FORMAT, Launch).arguments
    except Damaged as fault:
        raise SparringError(f"{fault}. Write a new folder with --write-bot-dir.") from None


def boot(path: Path) -> NoReturn:
    """Every folder's launch.py calls this, so its name and argument never change."""

    def start() -> int:
        sys.argv[1:1] = read_arguments(path)
        runpy.run_module("training.tank_bot", run_name="__main__")
        return SUCCESS

    run_command(start, uses_stdout=True)  # The command itself then guards stdout.


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name) or name.lower() == Path(SETTINGS).stem:
        raise SparringError(
            f"{name!r} cannot name a bot. Use up to 30 letters, digits, _ and -, as in MyTank."
        )
    return name


def write_bot_dir(
    folder: Path, arguments: Sequence[str], python: str = sys.executable
) -> list[Path]:
    """The bot takes the folder's name. Returns where any files that it replaced are kept."""
    name = checked_name(folder.name)
    if found := SHELL_SYNTAX.search(folder.absolute().as_posix()):
        shown = "a space" if found[0] == " " else repr(found[0])
        raise SparringError(
            f"The GUI cannot boot a bot from {folder}, since it does not quote the path, and that "
            f"holds {shown}. Use another folder, or a link to this one. --save-dir may be anywhere."
        )
    if re.search(r'["\r\n]', python):
        raise SparringError(f"A script cannot name {python!r}. Run a Python at a plainer path.")
    check_free(folder, SETTINGS, "--write-bot-dir")
    if (folder / SETTINGS).exists():
        read_arguments(folder / SETTINGS)  # Other programs have files of this name.
    launch = Launch(str(Path(__file__).parents[2]), [f"--name={name}", *arguments])
    texts = {
        SETTINGS: json.dumps(FORMAT.stamp | msgspec.structs.asdict(launch), indent=2) + "\n",
        "launch.py": LAUNCHER,
        f"{name}.sh": SHELL_SCRIPT.format(shlex.quote(python)),
        f"{name}.cmd": BATCH_SCRIPT.format(python.replace("%", "%%")),
        f"{name}.json": json.dumps(describe_bot(name), indent=2) + "\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    backups = [
        write_with_backup(folder / file, text.encode(errors="surrogateescape"))
        for file, text in texts.items()
    ]
    (folder / f"{name}.sh").chmod(EXECUTABLE)
    return [backup for backup in backups if backup]
