"""`python -m training.tank_bot`."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated

from tyro.conf import arg

from envs.agents.loading import PRETRAINED
from envs.errors import SparringError, whole_number
from envs.extras import require_extra
from envs.paths import expand_home
from envs.tank.schema import seat_spec
from evaluation.command import (
    SUCCESS,
    flag_for,
    parse_flags,
    print_figures,
    print_result,
    run_command,
)
from evaluation.values import parse_duration
from training.rounds.settings import RoundSettings
from training.rounds.starting import check_fit, initial_model
from training.stopping import Stop
from training.tank_bot.folder import checked_name, write_bot_dir

ENV_ID = "tank/Duel-v0"
#: The GUI gives the first two to every bot that it boots, and the rest are for one launch.
NOT_FOR_A_BOT_DIR = ("server_url", "server_secret", "rollback", "rounds", "name")


@dataclass(frozen=True)
class Flags(RoundSettings):
    """Plays Robocode Tank Royale on a server, and trains on each round while it plays the next."""

    server_url: Annotated[str | None, arg(metavar="URL")] = None
    """Unset, SERVER_URL, or else ws://localhost:7654."""
    server_secret: Annotated[str | None, arg(metavar="TEXT")] = None
    """Unset, SERVER_SECRET, which other users of the machine cannot see."""
    save_dir: Annotated[str, arg(metavar="DIR")] = "runs/tank-bot"
    """The folder for the weights and logs."""
    init_from: Annotated[str | None, arg(metavar="AGENT")] = None
    """The weights for a folder that has none: pretrained, or a path. Unset, random ones."""
    rollback: Annotated[int | None, arg(metavar="N")] = None
    """Restores checkpoint_N, where 1 is the newest, and plays on from it."""
    rounds: Annotated[int | None, arg(metavar="COUNT")] = None
    """Leaves after this many rounds. Unset, when the server does."""
    name: Annotated[str, arg(metavar="NAME")] = "Sparring"
    """The bot's name on the server."""
    silence: Annotated[str, arg(metavar="TIME")] = "3s"
    """A round with no message for this long counts as aborted."""
    write_bot_dir: Annotated[str | None, arg(metavar="DIR")] = None
    """Writes a folder from which the game's GUI boots the bot with these flags, and exits."""


def boot_arguments(flags: Flags) -> list[str]:
    """The flags that a booted bot is given. It starts in another folder, so paths are absolute."""
    given = {
        each.name: getattr(flags, each.name)
        for each in fields(flags)
        if getattr(flags, each.name) != each.default and each.name != "write_bot_dir"
    }
    for name in given.keys() & NOT_FOR_A_BOT_DIR:
        raise SparringError(
            f"A bot folder does not keep {flag_for(name)}: it takes its name from the folder and "
            "its server from the GUI, and is booted many times. Leave the flag out."
        )
    given["save_dir"] = expand_home(flags.save_dir).absolute()
    if flags.init_from is not None:
        check_fit(initial_model(flags.init_from, ENV_ID), flags.init_from, seat_spec(), ENV_ID)
        if flags.init_from != PRETRAINED:
            given["init_from"] = expand_home(flags.init_from).absolute()
    return [f"{flag_for(name)}={value}" for name, value in given.items()]


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.tank_bot", argv)
    require_extra("robocode_tank_royale", "tank", "The Tank Royale bot")
    name = checked_name(flags.name)
    if not (silence := parse_duration(flags.silence, "--silence")):
        raise SparringError("--silence is zero. Give it some time, such as 3s.")
    rounds = None if flags.rounds is None else whole_number("--rounds", flags.rounds, 1)
    if flags.write_bot_dir is not None:
        folder = expand_home(flags.write_bot_dir).resolve()
        write_bot_dir(folder, boot_arguments(flags))
        print(f"Wrote {folder}. Add {folder.parent} to the GUI's bot roots.", file=sys.stderr)
        print_result({"bot_dir": str(folder)})
        return SUCCESS

    from training.rounds.learner import RoundLearner
    from training.tank_bot.address import Address
    from training.tank_bot.running import play

    address = Address.find(flags.server_url, flags.server_secret)
    address.knock()
    learner = RoundLearner(
        seat_spec(),
        flags.save_dir,
        RoundSettings(**{each.name: getattr(flags, each.name) for each in fields(RoundSettings)}),
        env_id=ENV_ID,
        init_from=flags.init_from,
        rollback=flags.rollback,
    )
    print(
        f"Starting from {learner.origin}, after {learner.progress.rounds} rounds.", file=sys.stderr
    )
    with Stop() as stop:
        result = play(learner, address, name, silence, lambda: stop.requested, rounds)
    print_figures("This launch", result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
