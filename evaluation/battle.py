"""One game between two players."""

from __future__ import annotations

import base64
import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envs.agents.bots import RANDOM
from envs.agents.loading import PRETRAINED, AgentSource, load_if_path
from envs.errors import SparringError
from envs.pictures import Picture
from evaluation.replays.games import load_player, open_env
from evaluation.replays.recording import EnvRecording
from evaluation.replays.replay import Replay, check_target
from evaluation.report import own_options

SIDES = ("blue", "red")


@dataclass(frozen=True, repr=False)
class Battle:
    """How a battle went. A notebook shows its replay, or else its last picture."""

    env: str
    seed: int
    #: The players' names.
    blue: str
    red: str
    #: "blue", "red", or None.
    winner: str | None
    #: Whether the cap on decisions, or a fault, cut it short.
    truncated: bool
    steps: int
    #: Blue's, then red's: 1 for a win, -1 for a loss, otherwise 0.
    outcomes: tuple[int, ...]
    returns: tuple[float, ...]
    #: The game's own figures at its end.
    stats: Mapping[str, float | str]
    #: The last position.
    picture: Picture = field(compare=False)
    #: With `save_to` or `record`.
    replay: Replay | None = field(compare=False)
    path: Path | None = field(compare=False)
    #: What the game's pictures and pages call blue's seat, and red's.
    sides: tuple[str, ...] = field(compare=False)

    def __str__(self) -> str:
        blue, red = f"{self.blue} ({self.sides[0]})", f"{self.red} ({self.sides[1]})"
        undecided = "were cut short" if self.truncated else "drew"
        results = {"blue": f"{blue} beat {red}", "red": f"{red} beat {blue}"}
        result = results.get(self.winner or "", f"{blue} and {red} {undecided}")
        reason = self.replay and self.replay.ending and self.replay.ending.reason
        why = f" {reason}" if reason else ""
        saved = f" Saved to {self.path}." if self.path else ""
        return f"{result} in {self.steps:,} steps of {self.env}, seed {self.seed}.{why}{saved}"

    def __repr__(self) -> str:
        return f"<Battle: {self}>"

    def _repr_html_(self) -> str:
        if self.replay is not None:
            shown = self.replay._repr_html_()
        else:
            png = base64.b64encode(self.picture.png()).decode()
            shown = f'<img alt="The last position" src="data:image/png;base64,{png}">'
        return f"<p>{html.escape(str(self))}</p>{shown}"


def play_battle(
    env: Any,
    blue: AgentSource = PRETRAINED,
    red: AgentSource = RANDOM,
    seed: int = 0,
    save_to: str | os.PathLike[str] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    greedy: bool | None = None,
    record: bool = False,
) -> Battle:
    """Plays one game of an env with two seats.

    Args:
        env: An env id, a `gym.make` env of ours, any PettingZoo env, or a function that builds one.
        blue: Who plays the first seat: a name such as `heuristic`, a path, a loaded policy, or a
            function `(observation, mask) -> action`.
        red: Who plays the second seat.
        seed: The env's, as `reset` takes it. It also seeds the players' choices.
        save_to: A file for the replay, or a `.html` page or a `.gif` of it.
        options: The env's options, or the keywords of the function that builds it.
        greedy: Whether a model that is named here plays its likeliest action, or samples one.
        record: Keep the replay even with no `save_to`. Drawing each step takes most of the time.
    """
    path = None if save_to is None else check_target(save_to, "save_to")
    keeps = record or path is not None
    options = own_options(load_if_path(blue), env) | dict(options or {})
    with open_env(env, options, [blue, red]) as opened:
        if (seats := opened.batch.spec.seats) != len(SIDES):
            raise SparringError(
                f"A battle is for two seats, and {opened.name} has {seats}. "
                "Use evaluation.record_game."
            )
        players = [load_player(opened, side, greedy, seed) for side in (blue, red)]
        recording = EnvRecording(opened, players, seed, every_step=keeps)
        replay = recording.play([path] if path else [])
    ending = replay.ending
    assert ending is not None
    first, second = ending.outcomes
    return Battle(
        env=replay.header.env,
        seed=seed,
        blue=replay.header.players[0],
        red=replay.header.players[1],
        winner=None if first == second else SIDES[second > first],
        truncated=ending.state != "finished",
        steps=recording.steps,
        outcomes=tuple(ending.outcomes),
        returns=tuple(ending.returns),
        stats=ending.stats,
        picture=replay.picture(-1),
        replay=replay if keeps else None,
        path=path,
        sides=tuple(side.name for side in replay.header.sides),
    )
