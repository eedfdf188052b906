"""Lets a Tank Royale bot's folder play in our envs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from envs.agents.programs import GameProgram
from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.errors import SparringError
from envs.extras import require_extra
from envs.game import Play, RawMove
from envs.tank.driven import DrivenBatch, Intent, RecordedIntents
from harnesses.programs import Patience
from harnesses.tank.booter import plan_boot
from harnesses.tank.messages import Report, ServerSettings

if TYPE_CHECKING:
    from harnesses.tank.booted import BootedBot

#: What a bot is told that it has for a turn, as in the game's GUI.
TURN_TIMEOUT_MS = 30


class FolderBot(GameProgram["BootedBot"]):
    """As on a server, a process plays one game after another. `timeout` is its longest silence."""

    def __init__(self, path: Path, env_id: str, timeout: float | None = None) -> None:
        self._launch = plan_boot(path)
        require_extra("websockets", "tank", "A Tank Royale bot")
        super().__init__(path, env_id, timeout)

    def start(self, patience: Patience) -> BootedBot:
        from harnesses.tank.booted import BootedBot

        return BootedBot(self._launch, self.timeout, patience)

    def check(self, batch: Batch) -> None:
        if not isinstance(batch.searched, DrivenBatch):
            raise SparringError(f"{self.name} plays only Tank Royale. Use {self.env_id}.")
        super().check(batch)

    def play(self, decisions: Decisions, actions: np.ndarray) -> None:
        games, streams = cast(DrivenBatch, decisions.batch.searched), decisions.rng.streams
        own_seats = decisions.batch.searched_seats(decisions.slots, decisions.seats).tolist()
        places = [*zip(decisions.slots.tolist(), decisions.seats.tolist(), strict=True)]
        # They are all started before any is waited for.
        bots = [self.lineup(streams).seat(*place)[0] for place in places]
        for row, ((slot, seat), own, bot) in enumerate(zip(places, own_seats, bots, strict=True)):
            seated = games.drivers.get((slot, own))
            if not (isinstance(seated, _Seated) and seated.bot is bot):
                seated = _Seated(bot, partial(self.forfeit, streams, slot, seat))
                report = games.report(slot, own)
                settings = ServerSettings(**games.setup, turn_timeout_ms=TURN_TIMEOUT_MS)
                bot.start_game(report.bot[0], settings)
                seated.see(report)
            actions[row] = games.give(slot, own, seated)


class _Seated:
    """The `Driver` of one game, which passes a fault on once."""

    def __init__(self, bot: BootedBot, forfeit: partial[None]) -> None:
        self.bot, self._forfeit, self._has_forfeited = bot, forfeit, False

    def see(self, report: Report) -> None:
        self.bot.see(report)
        self._check()

    def intent(self) -> Intent:
        intent = self.bot.intent()
        self._check()
        return intent

    def _check(self) -> None:
        if self.bot.fault and not self._has_forfeited:
            self._has_forfeited = True
            self._forfeit(self.bot.fault)


def _get_raw_move(batch: Batch, seat: int) -> RawMove:
    return cast(RawMove, cast(DrivenBatch, batch).intents.get((0, seat), []))


def _set_raw_move(batch: Batch, seat: int, intents: RawMove) -> None:
    cast(DrivenBatch, batch).give(0, seat, RecordedIntents(intents))


PLAY = Play(get_raw_move=_get_raw_move, set_raw_move=_set_raw_move)
