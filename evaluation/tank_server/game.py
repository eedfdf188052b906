"""One game: its rounds, turns and running scores."""

from __future__ import annotations

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from _sparring_native import tank as native

from envs.tank.rows import INTENT
from envs.tank.schema import SAMPLE_BOTS
from evaluation.tank_server import messages
from evaluation.tank_server.guest import Guest
from evaluation.tank_server.settings import ServerSettings

ROUND_GAP_SECONDS = 0.03


@dataclass(frozen=True)
class Played:
    """A finished round. Each list is by bot: the guests as they joined, and then the opponents."""

    names: list[str]
    turns: int
    scores: list[float]
    ranks: list[int]
    skipped: list[int]


class Game:
    """As on the real server, no message tells a bot of a death or of an abort."""

    def __init__(
        self, settings: ServerSettings, guests: Sequence[Guest], abort_at: int | None
    ) -> None:
        self._settings, self._abort_at = settings, abort_at
        self._guests = dict(enumerate(guests, 1))
        self._opponents = dict(enumerate(settings.opponents, len(guests) + 1))
        self._ids = [*self._guests, *self._opponents]
        self._totals: dict[int, dict[str, float]] = {each: defaultdict(float) for each in self._ids}
        self._order: list[int] = []

    async def play(self, seeds: Iterator[int], record: Callable[[Played], None]) -> bool:
        """Returns whether it reached its end."""
        for bot_id, guest in self._guests.items():
            guest.ready.clear()
            guest.send(messages.game_started(bot_id, self._settings))
        await _all_set((guest.ready for guest in self._guests.values()), messages.READY_SECONDS)
        if not all(guest.ready.is_set() for guest in self._guests.values()):
            return False
        for number in range(1, self._settings.rounds + 1):
            if (played := await self._play_round(number, next(seeds))) is None:
                return False
            record(played)
        self._announce("GameEndedEventForBot", numberOfRounds=self._settings.rounds)
        return True

    async def _play_round(self, number: int, seed: int) -> Played | None:
        engine = native.Round(self._settings.setup(), seed)
        for bot_id in self._ids:
            engine.add_at_random(bot_id in self._guests and self._guests[bot_id].droid)
        samples = {
            bot_id: engine.sample_bot(bot_id, SAMPLE_BOTS.index(name))
            for bot_id, name in self._opponents.items()
        }
        skipped = dict.fromkeys(self._ids, 0)
        for guest in self._guests.values():
            guest.take_intent()
            guest.send({"roundNumber": number, "type": "RoundStartedEvent"})
        while True:
            engine.play_turn()
            living = self._send_ticks(engine, number)
            if engine.over:
                break
            await self._wait_for([guest for each, guest in self._guests.items() if each in living])
            if engine.turn == self._abort_at or all(guest.gone for guest in self._guests.values()):
                return None
            for bot_id in living:
                if bot_id in samples:
                    engine.intend(bot_id, samples[bot_id].answer(engine, bot_id))
                elif (intent := self._guests[bot_id].take_intent()) is not None:
                    row: Any = tuple((INTENT | intent).values())
                    engine.intend(bot_id, row)
                else:
                    skipped[bot_id] += 1
                    self._guests[bot_id].send(
                        {"turnNumber": engine.turn, "type": "SkippedTurnEvent"}
                    )
        self._add_scores(engine)
        self._announce("RoundEndedEventForBot", roundNumber=number, turnNumber=engine.turn)
        if number < self._settings.rounds:
            # An answer to the last tick belongs to no turn. This keeps it out of the next round.
            await asyncio.sleep(min(self._settings.turn_timeout_ms / 1000, ROUND_GAP_SECONDS))
        return Played(
            [*(guest.name for guest in self._guests.values()), *self._opponents.values()],
            engine.turn,
            [engine.score(each)["total"] for each in self._ids],
            [engine.rank(each) for each in self._ids],
            list(skipped.values()),
        )

    def _send_ticks(self, engine: Any, number: int) -> list[int]:
        """Returns the ids of the living."""
        rows = engine.bots()
        for row in rows:
            guest = self._guests.get(row[0])
            if guest and (tick := messages.tick(engine, number, row, guest.droid)):
                guest.send(tick)
        return [bot_id for bot_id, energy, *_ in rows if energy >= 0]

    async def _wait_for(self, guests: Sequence[Guest]) -> None:
        """The real server too starts a turn's timeout after the pause that paces it."""
        pace = self._settings.turns_per_second
        await asyncio.sleep(1 / pace if pace > 0 else 0)
        await _all_set((guest.answered for guest in guests), self._settings.turn_timeout_ms / 1000)

    def _add_scores(self, engine: Any) -> None:
        for bot_id, totals in self._totals.items():
            for name, points in engine.score(bot_id).items():
                totals[name] += points
            for rank, place in enumerate(messages.PLACES, 1):
                totals[place] += engine.rank(bot_id) == rank
        # The rank that the real server reports is the bot's place in round 1, all game long.
        self._order = self._order or sorted(self._ids, key=engine.rank)

    def _announce(self, kind: str, **fields: int) -> None:
        for bot_id, guest in self._guests.items():
            results = messages.results(self._totals[bot_id], self._order.index(bot_id) + 1)
            guest.send({**fields, "results": results, "type": kind})


async def _all_set(events: Iterable[asyncio.Event], seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
