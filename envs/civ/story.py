"""The story of a game of Civ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from envs.batch import Batch
from envs.civ.batch import CivBatch
from envs.civ.decode import ORDERS, TARGETED
from envs.civ.picture import board_picture, mark_order
from envs.pictures import Picture
from envs.pictures.parts import seat_name, verdict
from envs.standings import Lead, Milestones, leaders, listed, ranking
from envs.story import Beat, Facts, Moment, Teller

CHAPTER_TURNS = 20
Realm = Mapping[str, Any]


class CivTeller(Teller):
    batch: CivBatch

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._milestones = Milestones(CHAPTER_TURNS, "Score")
        self._lead = Lead("score", margin=10)
        self._board: Mapping[str, Any] = {}

    def beat(self) -> Beat:
        before, game = self._board, self.batch.game_in(0)
        self._board, self._is_over = game.board(), game.over
        turn, realms = self._board["turn"], self._board["realms"]
        charts: dict[str, Any] = {
            "Score": [realm["score"] for realm in realms],
            "Might": [realm["might"] for realm in realms],
            "Cities": [len(realm["cities"]) for realm in realms],
        }
        moments = [*_events(before["realms"], realms, self._board["side"])] if before else []
        return Beat(
            facts={"Turn": f"{turn} of {self._board['last_turn']}"},
            seats=[*map(_facts, realms)],
            charts=charts,
            chapters=self._milestones.chapters(turn, self.batch.buffers.ended[0], charts),
            moments=moments + self._lead.moments(charts["Score"]),
        )

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        board = self._board
        picture = board_picture(board, self.you, verdict(self.batch.buffers, 0))
        for piece, order, tile in actions.values():
            target = int(tile) if ORDERS[order] in TARGETED else None
            mark_order(picture, board, board["pieces"][piece], target)
        return picture

    def reason(self) -> str:
        turn, realms = self._board["turn"], self._board["realms"]
        scores = [realm["score"] for realm in realms]
        if not self._is_over:
            return f"It stopped on turn {turn}. The score stood at {ranking(scores)}."
        if len(alive := [seat for seat, realm in enumerate(realms) if realm["alive"]]) == 1:
            rivals = "its rival" if len(realms) == 2 else "its last rival"
            return (
                f"{seat_name(alive[0])} conquered {rivals} on turn {turn}, and had a score of "
                f"{scores[alive[0]]}."
            )
        tie = " A tie goes to the seat that moves later." if len(leaders(scores)) > 1 else ""
        return f"Turn {turn} was the last, and the best score wins: {ranking(scores)}.{tie}"


def _facts(realm: Realm) -> Facts:
    if not realm["alive"]:
        return {"Realm": "Conquered"}
    enemies = [*map(seat_name, realm["enemies"])]
    stance = f"at war with {listed(enemies)}" if enemies else "at peace"
    counts = f"cities {len(realm['cities'])}, techs {realm['techs']}, might {realm['might']}"
    return {
        "Realm": f"Score {realm['score']}, {counts}",
        "Stance": f"{realm['edict']}, {stance}",
    }


def _events(before: Sequence[Realm], realms: Sequence[Realm], side: int) -> Iterator[Moment]:
    owners = {city[0]: seat for seat, realm in enumerate(before) for city in realm["cities"]}
    for seat, (was, now) in enumerate(zip(before, realms, strict=True)):
        name = seat_name(seat)
        for tile, *_ in now["cities"]:
            if (loser := owners.get(tile, seat)) != seat and realms[loser]["alive"]:
                row, column = divmod(tile, side)
                yield Moment(f"{name} takes {seat_name(loser)}'s city at {row},{column}", seat)
        if was["alive"] and not now["alive"]:
            yield Moment(f"{name} is conquered", seat)
        for rival in sorted({*was["enemies"]} ^ {*now["enemies"]}):
            if seat < rival and now["alive"] and realms[rival]["alive"]:
                change = "go to war" if rival in now["enemies"] else "make peace"
                yield Moment(f"{name} and {seat_name(rival)} {change}")
