"""Reads a bot's folder, and says how the game's own booter would start the bot in it."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path

import msgspec

from harnesses.errors import SparringError, one_line
from harnesses.launch import Launch
from harnesses.programs import bot_variables

MAX_CONFIG_BYTES = 1 << 20
#: A bot's folder holds a file of the folder's own name, with one of these endings.
ENDINGS = (".json", ".sh", ".cmd", ".bat", ".command", ".py", ".java", ".cs", ".csproj")
#: The booter's first choices, by `sys.platform`.
OWN_SCRIPTS = {"win32": (".bat", ".cmd"), "darwin": (".command",)}
#: For a bot with no script: the words in its `platform`, and the files, that show what runs it.
PLATFORMS = {
    "java": (("jvm", "java", "kotlin"), (".jar", ".class", ".java")),
    "python": (("python",), (".py",)),
    "dotnet": (("dotnet", ".net", "csharp", "c#"), (".cs", ".csproj", ".dll")),
}


class Config(msgspec.Struct, rename="camel"):
    """NAME.json."""

    name: str
    version: str
    authors: list[str]
    base: str | None = None
    description: str | None = None
    homepage: str | None = None
    country_codes: list[str] | None = None
    game_types: list[str] | None = None
    platform: str | None = None
    programming_lang: str | None = None
    initial_position: str | None = None
    team_members: list[str] | None = None

    def variables(self) -> dict[str, str]:
        named = {
            "NAME": self.name,
            "VERSION": self.version,
            "AUTHORS": self.authors,
            "DESCRIPTION": self.description,
            "HOMEPAGE": self.homepage,
            "COUNTRY_CODES": self.country_codes,
            "GAME_TYPES": self.game_types,
            "PLATFORM": self.platform,
            "PROG_LANG": self.programming_lang,
            "INITIAL_POS": self.initial_position,
            "BOOTED": "true",
        }
        return {
            f"BOT_{name}": value if isinstance(value, str) else ", ".join(value)
            for name, value in named.items()
            if value is not None
        }


def find_bot_folder(path: Path) -> Path | None:
    """`path`, if it is a bot's folder."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 - a link keeps its own name
    return path if any(os.path.isfile(path / (name + each)) for each in ENDINGS) else None  # noqa: PTH113


def plan_boot(folder: Path) -> Launch:
    """It runs nothing. The server's address and secret are still to be added to its variables."""
    shown, folder = str(folder), Path(os.path.abspath(folder))  # noqa: PTH100
    config = _read_config(folder)
    if config.team_members:
        raise SparringError(
            f"{shown} is a team, which the env does not have. Name one of its bots."
        )
    program, *arguments = _script_command(folder) or _platform_command(folder, config)
    # A script that asks for `python` gets ours, which has the game's API.
    paths = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    if (found := shutil.which(program, path=paths)) is None:
        raise SparringError(f"{shown} needs {program}, which cannot be run here. Install it.")
    try:
        # A bot gets them as UTF-8, whatever our own locale is.
        own = {name: os.fsdecode(text.encode()) for name, text in config.variables().items()}
        variables = bot_variables() | own | {"PATH": paths}
        if any(b"\0" in os.fsencode(text) for text in (*arguments, *variables.values())):
            raise ValueError("it holds a null character")
    except ValueError as error:
        raise _unreadable(folder, error) from None
    return Launch(shown, (found, *arguments), folder, variables, 0, 0)


def _read_config(folder: Path) -> Config:
    if not (path := folder / f"{folder.name}.json").is_file():
        return Config(folder.name, "0.0.1", ["unknown"])
    try:
        with path.open("rb") as file:
            if len(data := file.read(MAX_CONFIG_BYTES + 1)) > MAX_CONFIG_BYTES:
                raise ValueError("it is over 1 MB")
        return msgspec.convert(json.loads(data), Config)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _unreadable(folder, error) from None


def _unreadable(folder: Path, error: Exception) -> SparringError:
    return SparringError(
        f"{folder / folder.name}.json cannot be read ({one_line(error)}). A Tank Royale bot's has "
        "a name, a version and a list of authors."
    )


def _script_command(folder: Path) -> list[str] | None:
    endings = (*OWN_SCRIPTS.get(sys.platform, ()), ".sh", ".py")
    usual = filter(Path.is_file, (folder / (folder.name + each) for each in endings))
    others = (each for each in sorted(folder.iterdir()) if _is_script_of(folder.name, each))
    if (script := next(usual, None) or next(others, None)) is None:
        return None
    if script.suffix == ".py":
        return [sys.executable, "-B", str(script)]
    if script.suffix in OWN_SCRIPTS["win32"]:
        # The script's name alone, since cmd.exe would read a path as commands.
        return ["cmd.exe", "/d", "/c", f".\\{script.name}"]
    # Git and zip files lose the right to execute, and a shell script needs no first line.
    if os.access(script, os.X_OK) and (script.suffix != ".sh" or _starts_as_script(script)):
        return [str(script)]
    return ["bash", str(script)] if script.suffix in (".sh", ".command") else [str(script)]


def _is_script_of(name: str, path: Path) -> bool:
    own, name = path.name.lower(), name.lower()
    is_named = own == name or (own.startswith(f"{name}.") and _starts_as_script(path))
    return is_named and path.is_file()


def _starts_as_script(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _platform_command(folder: Path, config: Config) -> list[str]:
    base, platform = config.base or folder.name, (config.platform or "").lower()
    commands = {
        "java": ["java", "-cp", "../lib/*", f"./{base}.java"],
        "python": [sys.executable, "-B", f"./{base}.py"],
        "dotnet": ["dotnet", "run", "-c", "Release"],
    }
    for name, (words, endings) in PLATFORMS.items():
        has_file = any((folder / (folder.name + each)).exists() for each in endings)
        if any(word in platform for word in words) if platform else has_file:
            return commands[name]
    raise SparringError(
        f"{folder} has nothing that starts a Tank Royale bot. Add {folder.name}.sh, or "
        f"{folder.name}.cmd on Windows."
    )
