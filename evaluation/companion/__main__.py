"""The companion's command. It imports little, since the game is frozen until it says `ready`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harnesses import kinds
from harnesses.command import SUCCESS, flag, flag_for, parse_flags, run_command
from harnesses.errors import SparringError
from harnesses.slay import config
from harnesses.slay.connection import listen

MODULE = "evaluation.companion"
HIGHEST_PORT, MAX_BUDGET = 65535, 100


@dataclass(frozen=True)
class Flags:
    """Shows advice in your browser while you play Slay the Spire. It never plays for you.

    With no mods, it follows the game's saves. With CommunicationMod, it follows every move: set
    that up once with --write-config. docs/players.md is the guide.
    """

    path: Path | None = flag(
        None,
        kinds.path(),
        "The game's folder, or one save or position file. Unset, Steam's usual folder.",
        positional=True,
    )
    write_config: Path | None = flag(
        None,
        config.CONFIG_FILE,
        "Has CommunicationMod start this page, with the other flags given. With no FILE, in the "
        "mod's own.",
    )
    final_act: int | None = flag(
        None, kinds.count(3, 4), "4 if you go for the Heart, and 3 if not."
    )
    budget: float = flag(
        1.0, kinds.number(0, MAX_BUDGET, above=True), "2 thinks twice as long, and 0.5 half."
    )
    port: int = flag(8724, kinds.count(0, HIGHEST_PORT), "The page's. If it is taken, a free one.")
    browser: bool = flag(True, kinds.SWITCH, "Opens the page. --no-browser does not.")
    from_mod: bool = flag(False, kinds.SWITCH, "Reads the mod's messages. --write-config adds it.")

    def mod_command(self) -> list[str]:
        """Configs in users' games hold these words."""
        values = {name: getattr(self, name) for name in ("final_act", "budget", "port")}
        changed = {name: value for name, value in values.items() if value != getattr(Flags, name)}
        words = [f"{flag_for(name)}={value}" for name, value in changed.items()]
        words += ["--no-browser"] * (not self.browser)
        return [sys.executable, "-m", MODULE, "--from-mod", *words]


def set_up_mod(path: Path, words: list[str]) -> None:
    if cause := config.why_it_fails([*words, "--no-browser", "--port=0"]):
        raise SparringError(f"The game could not start the page, so nothing was written. {cause}")
    config.install(path, words, "The page")


def follow(flags: Flags) -> None:
    lines = listen() if flags.from_mod else None
    from evaluation.companion import sights
    from evaluation.companion.board import serve

    if lines is None:
        seen = sights.of_files(flags.path or sights.steam_folder(), flags.final_act)
    else:
        seen = sights.of_mod(lines, flags.final_act)
    serve(seen, flags.budget, flags.port, flags.browser)


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, MODULE, argv)
    if flags.path and (flags.write_config or flags.from_mod):
        raise SparringError(f"The page follows either {flags.path} or the mod. Give one of them.")
    if flags.write_config:
        set_up_mod(flags.write_config, flags.mod_command())
    else:
        with suppress(KeyboardInterrupt):  # That is how it is stopped.
            follow(flags)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
