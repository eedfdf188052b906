"""`python -m training.tank_bot`: the connection in `harnesses.tank`, and a `RoundLearner`."""

from __future__ import annotations

import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.agents.loading import is_name
from envs.errors import SparringError
from envs.extras import require_extra
from evaluation.display import print_figures
from harnesses import kinds
from harnesses.command import (
    SUCCESS,
    flag,
    flag_for,
    parse_flags,
    print_result,
    run_command,
)
from harnesses.tank.messages import SECRET
from training.rounds.settings import FRACTION, RoundSettings
from training.stopping import Stop
from training.tank_bot.folder import checked_name, write_bot_dir

if TYPE_CHECKING:
    from harnesses.tank.connection import Address
    from harnesses.tank.player import Player
    from training.rounds.learner import RoundLearner
    from training.tank_bot.fixed import FixedPolicy
    from training.tank_bot.layouts import Layout

#: The GUI gives the first two to every bot that it boots, and the rest are for one launch.
NOT_FOR_A_BOT_DIR = ("server_url", "server_secret", "rollback", "rounds", "name")
BY_LAYOUT = "Unset, what suits the weights."


@dataclass(frozen=True, repr=False)
class Flags(RoundSettings):
    """Plays Robocode Tank Royale on a server, and trains on each round while it plays the next."""

    # These three suit one layout or the other, so they are unset until the weights are known.
    lr: Any = flag(None, kinds.number(0, 1, above=True), f"Adam's learning rate. {BY_LAYOUT}")
    ppo_ent_coef: Any = flag(None, FRACTION, f"The entropy's weight. {BY_LAYOUT}")
    gae_gamma: Any = flag(None, FRACTION, f"The discount for a decision. {BY_LAYOUT}")
    learning: bool = flag(
        True,
        kinds.SWITCH,
        "With --no-learning it only plays: its own weights, or else pretrained. It writes nothing.",
    )
    server_url: str | None = flag(
        None, kinds.Kind("URL", SECRET.read), "Unset, SERVER_URL, or else ws://localhost:7654."
    )
    server_secret: str | None = flag(
        None, SECRET, "Unset, SERVER_SECRET, which other users of the machine cannot see."
    )
    save_dir: str = flag("runs/tank-bot", kinds.text("DIR"), "The folder for the weights and logs.")
    init_from: str | None = flag(
        None,
        kinds.text("AGENT"),
        "The weights for a folder that has none: pretrained, or a path. Unset, random ones.",
    )
    rollback: int | None = flag(
        None, kinds.count(), "Restores checkpoint_N, where 1 is the newest, and plays on from it."
    )
    rounds: int | None = flag(
        None, kinds.count(), "Leaves after this many rounds. Unset, when the server does."
    )
    name: str = flag("Sparring", kinds.text(), "The bot's name on the server.")
    silence: float = flag(3, kinds.SECONDS, "A round with no message for this long is aborted.")
    write_bot_dir: Path | None = flag(
        None,
        kinds.path("DIR"),
        "Writes a folder from which the GUI boots the bot with these flags.",
    )

    def __post_init__(self) -> None:
        if not self.learning and self.rollback is not None:
            raise SparringError("--rollback changes the folder. Leave it out, or --no-learning.")

    def round_settings(self, layout: Layout) -> RoundSettings:
        given = {each.name: getattr(self, each.name) for each in fields(RoundSettings)}
        return RoundSettings(**layout.settings | {k: v for k, v in given.items() if v is not None})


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
    given["save_dir"] = kinds.expand_home(flags.save_dir).absolute()
    if flags.init_from is not None:
        from training.rounds.learner import initial_model
        from training.tank_bot.layouts import find_layout

        layout = find_layout(None, flags.init_from)
        initial_model(flags.init_from, layout.spec, layout.env_id)
        if not is_name(flags.init_from):
            given["init_from"] = kinds.expand_home(flags.init_from).absolute()
    return [f"{flag_for(name)}={value}" for name, value in given.items()]


def make_player(
    learner: RoundLearner | FixedPolicy, report: Callable[[dict[str, float]], None]
) -> Player:
    """As in the env that the weights are for, with as many turns to a step as they were given."""
    from harnesses.tank.player import Player
    from training.tank_bot.layouts import layout_of

    layout = layout_of(learner.policy.spec)
    turns = layout.turns_per_step(learner.policy.meta["options"])
    return Player(learner, layout.seat, layout.reward_weights, turns, report)


def play(
    learner: RoundLearner | FixedPolicy,
    address: Address,
    flags: Flags,
    stopping: Callable[[], bool],
) -> dict[str, Any]:
    """Plays until the server closes, `stopping()` or `--rounds`, and then closes the learner."""
    from harnesses.tank.connection import run_bot

    totals: Counter[str] = Counter()
    before = learner.progress

    def report(figures: dict[str, float]) -> None:
        totals.update({"rounds": 1, "scored": "score" in figures, **figures})
        ending = "interrupted" if "won" not in figures else "won" if figures["won"] else "lost"
        score = f", score {figures['score']:.0f}" if "score" in figures else ""
        print(
            f"Round {before.rounds + totals['rounds']}: {ending}{score}, {figures['turns']} turns, "
            f"{figures['skipped_turns']} skipped.",
            file=sys.stderr,
        )

    def is_done() -> bool:
        return stopping() or totals["rounds"] >= (flags.rounds or math.inf)

    with learner:
        run_bot(make_player(learner, report), flags.name, address, flags.silence, is_done)
    return {
        **{key: count - getattr(before, key) for key, count in asdict(learner.progress).items()},
        "wins": int(totals["won"]),
        "mean_score": totals["score"] / totals["scored"] if totals["scored"] else None,
        "turns": totals["turns"],
        "skipped_turns": totals["skipped_turns"],
        "total_rounds": learner.progress.rounds,
    }


def open_policy(flags: Flags) -> RoundLearner | FixedPolicy:
    from training.rounds.learner import RoundLearner
    from training.tank_bot.fixed import FixedPolicy
    from training.tank_bot.layouts import find_layout

    if not flags.learning:
        return FixedPolicy(flags.save_dir, flags.init_from, flags.seed)
    layout = find_layout(flags.save_dir, flags.init_from)
    return RoundLearner(
        layout.spec,
        flags.save_dir,
        flags.round_settings(layout),
        env_id=layout.env_id,
        init_from=flags.init_from,
        rollback=flags.rollback,
    )


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.tank_bot", argv)
    require_extra("robocode_tank_royale", "tank", "The Tank Royale bot")
    checked_name(flags.name)
    if flags.write_bot_dir is not None:
        # Links are kept, since the GUI is given this path and not the one that it leads to.
        folder = Path(os.path.normpath(flags.write_bot_dir.absolute()))
        for backup in write_bot_dir(folder, boot_arguments(flags)):
            print(f"An old file is kept as {backup}.", file=sys.stderr)
        print(f"Wrote {folder}. Add {folder.parent} to the GUI's bot roots.", file=sys.stderr)
        print_result({"bot_dir": str(folder)})
        return SUCCESS

    from harnesses.tank.connection import Address

    address = Address.find(flags.server_url, flags.server_secret)
    address.check()
    learner = open_policy(flags)
    print(
        f"Starting from {learner.origin}, after {learner.progress.rounds} rounds.", file=sys.stderr
    )
    with Stop() as stop:
        result = play(learner, address, flags, lambda: stop.requested)
    print_figures("This launch", result)
    print_result(result)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
