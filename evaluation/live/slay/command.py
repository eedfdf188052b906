"""The command that CommunicationMod starts, which also replays logs and sets the mod up."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache, partial
from pathlib import Path

from envs.errors import SparringError
from evaluation.live.slay.agents import agent_names, library_path, load_agent
from evaluation.live.slay.log import Log, replay
from harnesses import kinds
from harnesses.command import CHECK_FAILED, SUCCESS, flag, flag_for, parse_flags, print_result
from harnesses.slay import config
from harnesses.slay.bot import Bot, Chooser
from harnesses.slay.characters import IRONCLAD, read_character
from harnesses.slay.connection import answer_messages, has_saved_run, say_ready, start_reading, tell
from harnesses.slay.mirror import Need, open_library

HIGHEST_ASCENSION = 20
FINAL_ACT = kinds.count(3, 4)
#: 2**64 - 1 as the game writes a seed: in base 35, without the letter O.
LARGEST_SEED = "5G24A25UXKXFF"
MAX_WAIT_SECONDS = 3600
DEFAULT_LOG = Path("sparring_bot.jsonl")


def _read_seed(text: str, name: str) -> str:
    seed = text.strip().upper().replace("O", "0")
    if re.fullmatch("[A-Za-z0-9]{1,13}", text.strip()) and seed.zfill(13) <= LARGEST_SEED:
        return seed
    raise SparringError(
        f"{name} is {text!r}. Write it as the game shows it: up to 13 letters and digits."
    )


def _read_runs(text: str, name: str) -> int:
    switch = kinds.BOOLEANS.get(text.strip().lower())
    return kinds.count(0).read(text, name) if switch is None else int(switch)


def _read_path(text: str, name: str) -> Path:
    """The game starts the bot in its own folder, so a path is made absolute when it is read."""
    return kinds.path().read(text, name).absolute()


FILE, ASSETS = kinds.Kind("FILE", _read_path), kinds.Kind("FOLDER", _read_path)
AGENT, CHARACTER = kinds.text("AGENT"), kinds.Kind("NAME", read_character)
WAIT = kinds.number(0, MAX_WAIT_SECONDS, above=True)


@dataclass(frozen=True)
class Settings:
    character: str = flag(
        IRONCLAD,
        CHARACTER,
        "Of a new run: ironclad, silent, defect or watcher. A run under way keeps its own.",
        variable="BOT_CHARACTER",
    )
    seed: str | None = flag(
        None,
        kinds.Kind("SEED", _read_seed),
        "The seed of a new run, as the game shows it. Unset, a random one.",
        variable="BOT_SEED",
    )
    ascension: int = flag(
        0, kinds.count(0, HIGHEST_ASCENSION), "Of a new run.", variable="BOT_ASCENSION"
    )
    final_act: int = flag(
        3, FINAL_ACT, "With 4 it goes for the keys and the Heart.", variable="BOT_FINAL_ACT"
    )
    policy_assets: Path | None = flag(
        None,
        ASSETS,
        "A folder with combat/ and macro/ exports, or one run or export.",
        variable="BOT_POLICY_ASSETS",
    )
    stop_after_run: int = flag(
        1,
        kinds.Kind("COUNT", _read_runs, bare="1"),
        "Stay idle after so many runs. 0 never stops.",
        variable="BOT_STOP_AFTER_RUN",
    )
    macro: str | None = flag(
        None,
        AGENT,
        "Who plays between fights: search (the default where it fights), pretrained (the default "
        "elsewhere), heuristic or a path.",
    )
    combat: str | None = flag(
        None,
        AGENT,
        "Who fights: search (the default), search+budget=N, pretrained, heuristic or a path.",
    )
    seconds: float = flag(0.7, WAIT, "The longest that a search may take.")
    timeout: float = flag(10.0, WAIT, "Seconds of silence before the bot asks for the state.")
    log: Path | None = flag(None, FILE, f"Unset, {DEFAULT_LOG} in the game's folder.")
    library: Path | None = flag(None, FILE, "The engine's C library. Unset, the installed one.")

    def words(self) -> list[str]:
        """The flags that give these settings."""
        values = ((each, getattr(self, each.name)) for each in fields(Settings))
        return [f"{flag_for(each.name)}={value}" for each, value in values if value != each.default]

    def agents(self) -> dict[Need, str]:
        return agent_names(self.combat, self.macro, self.policy_assets)


@dataclass(frozen=True)
class Flags(Settings):
    """Plays Slay the Spire through CommunicationMod, which starts this command.

    Set that up with --write-config.
    """

    replay: Path | None = flag(None, FILE, "Answers the states of a log or a recording.")
    write_config: Path | None = flag(
        None,
        config.CONFIG_FILE,
        "Has the mod start the bot, with the other flags given. With no FILE, in the mod's own.",
    )
    python: str | None = flag(None, kinds.text("PATH"), "The Python that --write-config names.")


def bot_factory(settings: Settings) -> Callable[..., Bot]:
    """Loads the agents once, for any number of bots. The factory takes keywords of `Bot`."""
    library, names = open_library(settings.library or library_path()), settings.agents()

    @lru_cache(maxsize=None)
    def choosers_for(character: str) -> dict[Need, Chooser]:
        return {
            need: load_agent(need, name, character, library, settings.seconds)
            for need, name in names.items()
        }

    choosers_for(settings.character)  # Another character's are loaded if a run of it turns up.
    return partial(
        Bot,
        library,
        choosers_for,
        character=settings.character,
        seed=settings.seed,
        ascension=settings.ascension,
        final_act=settings.final_act,
        runs=settings.stop_after_run,
    )


def bot_command(settings: Settings, python: str = sys.executable) -> list[str]:
    """The words that start the bot from any folder. Configs in users' games hold this path."""
    agents = settings.agents()
    combat, macro = settings.combat and agents[Need.COMBAT], settings.macro and agents[Need.MACRO]
    settings = replace(settings, combat=combat, macro=macro)
    return [python, str(Path(__file__).resolve().parent), *settings.words()]


def play(settings: Settings) -> int:
    with suppress(BrokenPipeError):  # The game has closed.
        commands = say_ready()
        bot = bot_factory(settings)(has_saved_run=has_saved_run)
        with closing(Log(settings.log or DEFAULT_LOG, settings.words())) as log:
            answer_messages(bot, start_reading(), commands, log.write, settings.timeout)
    return SUCCESS


def answer_recording(path: Path, settings: Settings) -> int:
    if settings.log and settings.log.resolve() == path.resolve():
        raise SparringError(f"--log and --replay both name {path}. Log to another file.")
    new_bot = bot_factory(settings)
    with closing(Log(settings.log or Path(os.devnull), settings.words())) as log:
        report = replay(path, new_bot, log.write)
    for name, figure in asdict(report).items():
        tell(f"{name.replace('_', ' '):<16}{figure:>8}")
    print_result(asdict(report))
    return CHECK_FAILED if report.illegal or report.errors else SUCCESS


def set_up_mod(path: Path, settings: Settings, python: str | None) -> int:
    if python:
        python = str(_read_path(shutil.which(python) or python, "--python"))
        settings = replace(settings, library=settings.library or library_path())
    python = python or sys.executable
    bot_factory(settings)  # So that a bad agent is not blamed on the other Python.
    cause = config.why_it_fails(bot_command(replace(settings, log=Path(os.devnull)), python))
    if cause:
        raise SparringError(
            f"{python} cannot run the bot, which needs Python 3.7 or newer, so nothing was "
            f"written. {cause}"
        )
    config.install(path, bot_command(settings, python), "The bot")
    return SUCCESS


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.live.slay", argv)
    if flags.write_config and flags.replay:
        raise SparringError("--write-config and --replay are two jobs. Give one of them.")
    if flags.write_config:
        return set_up_mod(flags.write_config, flags, flags.python)
    if flags.python:
        raise SparringError("--python only says what --write-config writes. Give both, or neither.")
    return answer_recording(flags.replay, flags) if flags.replay else play(flags)
