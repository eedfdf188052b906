"""Explains a seat's play from what happened on the board."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from _sparring_native import orbit as native

from envs.matches import Seat
from envs.orbit.deployed.observations import GARRISON, NEUTRAL, OWNER
from envs.orbit.game import Turn

#: A lost planet was left undefended if the ships that left it this recently would have held it.
RECENT_TURNS = 15
FIGURES = (
    "launches",
    "ships_launched",
    "moves_ignored",
    "ships_lost_in_sun",
    "ships_lost_off_board",
    "ships_lost_with_comets",
    "neutral_planets_won",
    "enemy_planets_won",
    "planets_lost",
    "planets_left_undefended",
    "planets_at_end",
)


class Inspector:
    """Fills in the `figures` and `mistakes` of each seat."""

    def __init__(self, seats: Sequence[Seat]) -> None:
        self._seats = seats
        #: By planet: the (step, ships) of each launch under its present owner.
        self._departures: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for seat in seats:
            seat.figures = dict.fromkeys(FIGURES, 0)

    def watch(
        self,
        before: dict[str, Any],
        actions: Sequence[list[Any]],
        turn: Turn,
        after: dict[str, Any],
    ) -> None:
        for seat, action, launches in zip(self._seats, actions, turn.launches, strict=True):
            seat.figures["launches"] += len(launches)
            seat.figures["moves_ignored"] += len(action) - len(launches)
            for planet, ships in launches:
                seat.figures["ships_launched"] += ships
                self._departures[planet].append((before["step"], ships))
        self._count_lost_ships(before["planets"], turn, len(after["planets"]))
        for planet, (was, now) in enumerate(zip(before["planets"], after["planets"], strict=False)):
            if was[OWNER] != now[OWNER]:
                self._note_capture(planet, was[OWNER], now, after["step"])
        owners = [planet[OWNER] for planet in after["planets"]]
        for index, seat in enumerate(self._seats):
            seat.figures["planets_at_end"] = owners.count(index)

    def _count_lost_ships(self, planets: list[list[Any]], turn: Turn, remaining: int) -> None:
        for landing in turn.landings:
            figures = self._seats[landing.owner].figures
            if landing.place == native.IN_SUN:
                figures["ships_lost_in_sun"] += landing.ships
            elif landing.place == native.OFF_BOARD:
                figures["ships_lost_off_board"] += landing.ships
            elif landing.place >= remaining:
                figures["ships_lost_with_comets"] += landing.ships
        for comet, row in enumerate(planets[remaining:], remaining):
            self._departures.pop(comet, None)
            if row[OWNER] != NEUTRAL:
                saved = sum(ships for source, ships in turn.launches[row[OWNER]] if source == comet)
                self._seats[row[OWNER]].figures["ships_lost_with_comets"] += row[GARRISON] - saved

    def _note_capture(self, planet: int, loser: int, now: list[Any], step: int) -> None:
        kind = "neutral" if loser == NEUTRAL else "enemy"
        self._seats[now[OWNER]].figures[f"{kind}_planets_won"] += 1
        recent = [
            each for each in self._departures.pop(planet, ()) if step - each[0] <= RECENT_TURNS
        ]
        if loser == NEUTRAL:
            return
        seat, sent = self._seats[loser], sum(ships for _, ships in recent)
        seat.figures["planets_lost"] += 1
        if sent >= now[GARRISON]:
            seat.figures["planets_left_undefended"] += 1
            seat.mistakes.append(
                f"turn {step}: lost planet {planet} by {now[GARRISON]}, "
                f"having sent {sent} away since turn {recent[0][0]}"
            )
