"""What the test server plays."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

from tyro.conf import arg

from envs.errors import SparringError, unknown, whole_number
from envs.tank import schema

#: The smallest arena has a cell for each of this many.
MAX_BOTS = 64
MAX_TIMEOUT_MS = 1_000_000


@dataclass(frozen=True)
class ServerSettings:
    """Serves Tank Royale games over the real protocol, to whichever bots join."""

    opponent: Annotated[tuple[str, ...], arg(metavar="NAME")] = ()
    """A built-in bot. Repeat it for a melee. Unset, walls if one bot joins, and else none."""
    bots: int = 1
    """The bots that a game waits for."""
    rounds: int = 10
    """Rounds in a game."""
    games: int = 1
    """Games to play before the server stops."""
    host: Annotated[str, arg(metavar="ADDRESS")] = "127.0.0.1"
    """The address to listen on."""
    port: int = 7654
    """With 0, any free port."""
    secret: Annotated[str | None, arg(metavar="TEXT")] = field(default=None, repr=False)
    """What a bot must give to join."""
    width: int = 800
    """The arena's width."""
    height: int = 600
    """The arena's height."""
    gun_cooling: float = schema.GUN_COOLING
    """The heat that a gun loses in a turn."""
    inactivity_turns: int = schema.INACTIVITY_TURNS
    """The turns with no bullet hit after which every bot loses energy."""
    turn_timeout_ms: float = 5
    """How long a turn waits for the bots' intents."""
    turns_per_second: int = -1
    """With -1, as fast as the bots answer."""
    abort_at_turn: Annotated[int | None, arg(metavar="TURN")] = None
    """Aborts the first game at this turn, with no word to the bots, as a controller can."""
    seed: int = 0
    """The first round's. Each later round has the next one."""

    def __post_init__(self) -> None:
        for name in self.opponents:
            if name not in schema.SAMPLE_BOTS:
                raise unknown("opponent", name, schema.SAMPLE_BOTS)
        whole_number("--bots", self.bots, 1, MAX_BOTS)
        whole_number("The number of bots in a game", self.bots + len(self.opponents), 2, MAX_BOTS)
        whole_number("--rounds", self.rounds, 1)
        whole_number("--games", self.games, 1)
        whole_number("--port", self.port, 0, 2**16 - 1)
        whole_number("--seed", self.seed, 0, 2**63)
        if self.abort_at_turn is not None:
            whole_number("--abort-at-turn", self.abort_at_turn, 1)
        if self.turns_per_second != -1:
            whole_number("--turns-per-second, unless it is -1,", self.turns_per_second, 1)
        if not (math.isfinite(self.turn_timeout_ms) and 0 < self.turn_timeout_ms <= MAX_TIMEOUT_MS):
            raise SparringError(
                f"--turn-timeout-ms is {self.turn_timeout_ms}. Use a number above 0, up to "
                f"{MAX_TIMEOUT_MS}."
            )
        if not self.host:
            raise SparringError("--host is empty. Give an address, such as 127.0.0.1.")
        self.setup()

    @property
    def opponents(self) -> tuple[str, ...]:
        return self.opponent or (("walls",) if self.bots == 1 else ())

    def setup(self) -> Any:
        return schema.read_setup(self.width, self.height, self.gun_cooling, self.inactivity_turns)
