"""A battle as the engine reports it, for the text and the picture."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from _sparring_native import royale as native

from envs.royale.cards import Card, cards
from envs.royale.engine import engine

SEAT_NAMES = ("Blue", "Red")
#: By the engine's code.
UNIT_KINDS = ("troop", "building", "king", "princess")
MILLI = 1000
FULL_ELIXIR = 10
#: Among a side's towers.
KING = 0
OVERTIME, TIE_BREAK = "Overtime", "Tie-break"


@dataclass(frozen=True)
class Unit:
    seat: int
    kind: str
    #: None for a tower.
    card: Card | None
    #: In tiles, with blue's king at the low y.
    x: float
    y: float
    radius: float
    #: For all but troops: the side of the square that it stands on.
    side: float
    hitpoints: int
    full_hitpoints: int
    flying: bool
    #: Still arriving, under ground or invisible.
    faint: bool
    #: "Evo ", "Hero " or "", to go before its name.
    form: str


@dataclass(frozen=True)
class Flight:
    """A spell, or with no card a shot."""

    seat: int
    card: Card | None
    x: float
    y: float


@dataclass(frozen=True)
class Side:
    crowns: int
    #: The hitpoints of its king tower, and of those on its own left and right.
    towers: list[int]
    is_king_awake: bool
    #: All three are None for the viewer's enemy.
    elixir: float | None
    hand: list[tuple[Card | None, int]] | None
    next_card: Card | None
    #: The cards whose next play is their evolution.
    evolving: frozenset[Card] = frozenset()
    #: Those that are ready, with their costs.
    abilities: tuple[tuple[Card, int], ...] = ()
    #: The button of each of those.
    buttons: tuple[int, ...] = ()

    def name_of(self, card: Card) -> str:
        return f"Evo {card.name}" if card in self.evolving else card.name


@dataclass(frozen=True)
class Battle:
    #: Since the start, and until the end of the `period`.
    seconds: int
    seconds_left: int
    #: "" in regular time, `OVERTIME` or `TIE_BREAK`.
    period: str
    elixir_rate: int
    is_over: bool
    winner: int | None
    sides: list[Side]
    units: list[Unit]
    spells: list[Flight]
    shots: list[Flight]

    @property
    def clock(self) -> str:
        """Such as "2:41" or "Overtime 1:10, elixir x2"."""
        if self.period == TIE_BREAK:
            return TIE_BREAK
        clock = f"{self.period} {clock_text(self.seconds_left)}".lstrip()
        return clock if self.elixir_rate == 1 else f"{clock}, elixir x{self.elixir_rate}"

    @property
    def status(self) -> str:
        """The clock, or the result, such as "Blue wins in overtime"."""
        if not self.is_over:
            return self.clock
        result = "A draw" if self.winner is None else f"{SEAT_NAMES[self.winner]} wins"
        return result + {OVERTIME: " in overtime", TIE_BREAK: " in the tie-break"}.get(
            self.period, ""
        )


def clock_text(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"


def read_battle(state_json: bytes, viewer: int | None, has_buttons: bool) -> Battle:
    """What the seat `viewer` sees, or with None everything."""
    state, module = json.loads(state_json), engine()

    def rows(key: str, columns: list[str]) -> list[dict[str, Any]]:
        return [dict(zip(columns, row, strict=True)) for row in state[key]]

    units = [
        _unit(row)
        for row in rows("entities", module.ENTITY_FIELDS)
        if viewer in (None, row["team"]) or not _has_status(row, "invisible")
    ]
    last = state["regular_ticks"] + state["overtime"] * state["overtime_ticks"]
    return Battle(
        seconds=state["tick"] * state["tick_ms"] // MILLI,
        seconds_left=max(last - state["tick"], 0) * state["tick_ms"] // MILLI,
        period=(TIE_BREAK if state["tick"] > last else OVERTIME) if state["overtime"] else "",
        elixir_rate=state["elixir_rate"],
        is_over=state["game_over"],
        winner=state["winner"] if state["winner"] in range(len(SEAT_NAMES)) else None,
        sides=[
            _side(player, viewer in (None, player["team"]), has_buttons)
            for player in state["players"]
        ],
        units=units,
        spells=[_flight(row) for row in rows("spells", module.SPELL_FIELDS)],
        shots=[_flight(row) for row in rows("projectiles", module.PROJECTILE_FIELDS)],
    )


def _card(card_id: int) -> Card | None:
    return cards()[card_id] if card_id >= 0 else None


def _has_status(row: Mapping[str, Any], *names: str) -> bool:
    return any(row["status_flags"] >> native.status_bits.index(name) & 1 for name in names)


def _unit(row: Mapping[str, Any]) -> Unit:
    box, tile = row["footprint"], native.tile_side
    return Unit(
        seat=row["team"],
        kind=UNIT_KINDS[row["kind"]],
        card=_card(row["card_id"]),
        x=row["x"] / tile,
        y=row["y"] / tile,
        radius=row["radius"] / tile,
        side=(box[2] - box[0]) / tile if box else 0,
        hitpoints=row["hp"],
        full_hitpoints=row["max_hp"],
        flying=row["flying"],
        faint=row["deploy_ticks"] > 0 or _has_status(row, "underground", "invisible", "hidden"),
        form="Evo " if _has_status(row, "evolved") else "Hero " if _has_status(row, "hero") else "",
    )


def _flight(row: Mapping[str, Any]) -> Flight:
    tile = native.tile_side
    return Flight(row["team"], _card(row.get("card_id", -1)), row["x"] / tile, row["y"] / tile)


def _side(player: Mapping[str, Any], shown: bool, has_buttons: bool) -> Side:
    known = player["crowns"], [max(hp, 0) for hp in player["tower_hp"]], player["king_active"]
    if not shown:
        return Side(*known, None, None, None)
    ready = {
        button: (cards()[card], cost)
        for button, (is_ready, _, cost, card, _) in enumerate(player["abilities"])
        if is_ready and has_buttons
    }
    hand = list(zip(map(_card, player["hand"]), player["hand_costs"], strict=True))
    return Side(
        *(*known, player["elixir_milli"] / MILLI, hand, _card(player["next_card"])),
        evolving=frozenset(cards()[card] for card, _, is_next, _ in player["evo"] if is_next),
        abilities=tuple(ready.values()),
        buttons=tuple(ready),
    )
