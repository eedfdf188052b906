"""The story of a game of Orbit Wars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from envs.batch import Batch
from envs.orbit.batch import OrbitBatch
from envs.orbit.deployed.observations import ID, NEUTRAL, OWNER, PRODUCTION
from envs.orbit.picture import Holdings, board_picture, holdings_of, mark_launches
from envs.orbit.processors import Processed
from envs.pictures import Picture
from envs.pictures.parts import seat_name, verdict
from envs.standings import Lead, Milestones, leaders, ranking
from envs.story import Beat, Facts, Moment, Teller

CHAPTER_TURNS = 25


class OrbitTeller(Teller):
    batch: OrbitBatch | Processed

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._last_turn = self.batch.max_turns
        self._milestones = Milestones(CHAPTER_TURNS, "Ships")
        self._leads = Lead("ships", margin=30), Lead("production", margin=5)
        self._seen: dict[str, Any] = {}
        self._holdings: list[Holdings] = []
        #: The seats that have taken a rival's planet, and by planet the seats that hold their home.
        self._attackers: set[int] = set()
        self._homes: dict[int, int] = {}

    def beat(self) -> Beat:
        before, game = (self._seen, self._holdings), self.batch.game(0)
        self._seen, self._is_over = game.observation(), game.over
        self._holdings = holdings = holdings_of(self._seen, len(self.players))
        if not before[0]:
            planets = self._seen["planets"]
            self._homes = {row[ID]: row[OWNER] for row in planets if row[OWNER] != NEUTRAL}
        charts: dict[str, Any] = {
            "Ships": [each.ships for each in holdings],
            "Production": [each.production for each in holdings],
            "Planets": [each.planets for each in holdings],
        }
        moments = [*self._events(*before)] if before[0] else []
        for lead, figures in zip(self._leads, charts.values(), strict=False):
            moments += lead.moments(figures)
        turn = self._seen["step"]
        return Beat(
            facts={"Turn": f"{turn} of {self._last_turn}"},
            seats=[*map(_facts, holdings)],
            charts=charts,
            chapters=self._milestones.chapters(turn, self.batch.buffers.ended[0], charts),
            moments=moments,
        )

    def _events(self, seen: dict[str, Any], holdings: list[Holdings]) -> Iterator[Moment]:
        comets = self._seen["comet_planet_ids"]
        if comets and not seen["comet_planet_ids"]:
            yield Moment("Comets arrive")
        for was, now in zip(seen["planets"], self._seen["planets"], strict=False):
            loser, taker, planet = was[OWNER], now[OWNER], now[ID]
            if loser in (taker, NEUTRAL) or taker == NEUTRAL or planet in comets:
                continue
            if self._homes.pop(planet, None) is not None:
                yield Moment(
                    f"{seat_name(taker)} takes {seat_name(loser)}'s home, #{planet}", taker
                )
            elif taker not in self._attackers:
                prize = f"#{planet} (+{now[PRODUCTION]}) from {seat_name(loser)}"
                yield Moment(f"{seat_name(taker)}'s first conquest: {prize}", taker)
            self._attackers.add(taker)
        for seat, (old, new) in enumerate(zip(holdings, self._holdings, strict=True)):
            if new.is_out and not old.is_out:
                yield Moment(f"{seat_name(seat)} is out", seat)

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        ending = verdict(self.batch.buffers, 0)
        picture = board_picture(self._seen, self._holdings, self.you, ending)
        mark_launches(picture, self._seen, self.batch.launches(0, actions))
        return picture

    def reason(self) -> str:
        turn, ships = self._seen["step"], [each.ships for each in self._holdings]
        left = [seat for seat, each in enumerate(self._holdings) if not each.is_out]
        if not self._is_over:
            return f"It stopped on turn {turn}. The ships stood at {ranking(ships)}."
        if not left:
            return f"By turn {turn} nobody had a planet or a fleet left."
        if len(left) == 1:
            return (
                f"By turn {turn} only {seat_name(left[0])} had any planet or fleet left. It had "
                f"{ships[left[0]]:,} ships."
            )
        if turn < self._last_turn:
            return (
                f"The option knockout ended it on turn {turn}, for a clear lead in production and "
                f"in ships: {ranking(ships)}."
            )
        rule = "the most ships win" if len(leaders(ships)) == 1 else "the lead in ships was shared"
        return f"Time ran out after turn {turn}, and {rule}: {ranking(ships)}."


def _facts(holdings: Holdings) -> Facts:
    if holdings.is_out:
        return {"Ships": "None: it is out"}
    return {
        "Ships": f"{holdings.ships:,}, with {holdings.flying:,} in flight",
        "Planets": f"{holdings.planets}, making {holdings.production} a turn",
    }
