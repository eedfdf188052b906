"""The cards, as the engine describes them, and their names."""

from __future__ import annotations

import atexit
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from _sparring_native import royale as native

from envs.errors import SparringError
from envs.names import NameIndex
from envs.royale.engine import battle_maker, engine, reference, verdicts, water_quarters
from envs.royale.profiles import MILLI, PERCENT, Profiles

#: The engine's placement codes for a card that lands units anywhere, and for a Mirror.
RAIDING_PLACEMENTS, COPYING_PLACEMENT = (4, 5), 6
#: Names in the game that the engine's table does not have, with the engine's own.
ALIASES = {
    "Ice Spirit": "IceSpirits",
    "Fire Spirit": "FireSpirits",
    "Royal Ghost": "Ghost",
    "Zappies": "MiniSparkys",
    "Magic Archer": "EliteArcher",
    "Mother Witch": "WitchMother",
    "Rune Giant": "GiantBuffer",
    "Barbarian Barrel": "BarbLog",
    "Heal Spirit": "Heal",
    "Giant Snowball": "Snowball",
    "Void": "DarkMagic",
    "Wall Breakers": "Wallbreakers",
    "Spirit Empress": "MergeMaiden",
}


@dataclass(frozen=True)
class Card:
    #: The engine's id, which is its place in `cards()`.
    id: int
    #: As a player knows it, such as "Hog Rider".
    name: str
    #: As the engine and RoyaleGym spell it, such as "HogRider".
    engine_name: str
    elixir: int
    #: "troop", "building" or "spell".
    kind: str
    #: False for the cards of special events, which no random deck holds.
    on_ladder: bool
    champion: bool
    evolves: bool
    has_hero: bool
    #: The engine has it at no level below this, which its rarity decides.
    lowest_level: int
    #: Its place in the engine's table, which has another order than its catalogue.
    table_row: int


@dataclass(frozen=True)
class _Known:
    cards: tuple[Card, ...]
    native_cards: list[native.Card]
    fighters: list[native.Fighter]
    #: From level 1 up: hitpoints and damage, as a share of those at the usual level.
    strengths: list[float]


_other_hosts: list[native.Host] = []


def cards() -> tuple[Card, ...]:
    return _ask_engine().cards


def highest_level() -> int:
    return len(_ask_engine().strengths)


def card_names() -> list[str]:
    """Every card that a deck may hold."""
    return sorted(card.name for card in cards())


def find_card(name: object) -> Card:
    """By the player's name or the engine's, in any case and spacing."""
    if not isinstance(name, str):
        raise SparringError(f"{name!r} is not a card. Give a name, such as 'Hog Rider'.")
    try:
        return _by_name().find(name)
    except SparringError as error:
        raise SparringError(f"{error} envs.royale.card_names() lists them all.") from None


def host() -> native.Host:
    """The catalogue, the idle engines and the known masks, which every batch shares."""
    return _other_hosts[-1] if _other_hosts else _usual_host()


@contextmanager
def hosting(make_battle: Callable[[], Any]) -> Iterator[None]:
    """Batches that are opened meanwhile get their engines from `make_battle`."""
    _other_hosts.append(_make_host(make_battle))
    try:
        yield
    finally:
        _other_hosts.pop()


def _make_host(make_battle: Callable[[], Any]) -> native.Host:
    known = _ask_engine()
    return native.Host(
        known.native_cards,
        known.fighters,
        water_quarters(),
        known.strengths,
        make_battle,
        verdicts(),
    )


@cache
def _usual_host() -> native.Host:
    return _make_host(battle_maker())


@cache
def _by_name() -> NameIndex[Card]:
    return NameIndex("card", ((card.name, card.engine_name, card) for card in cards()))


@cache
def _ask_engine() -> _Known:
    battle, table = reference(), json.loads(engine().EMBEDDED_CARDS_JSON)
    details = {card["name"]: card for card in table["cards"]}
    table_rows = {name: at for at, name in enumerate(details)}
    aliases = {own: name for name, own in ALIASES.items()}
    # The table has damage at level 1, and one ladder of percentages for the levels.
    ladder = table["cards"][0]["level_scaling"]["multiplier_percent_by_level"]
    usual = ladder[native.usual_level - 1]
    scale = usual / PERCENT
    profiles = Profiles(table, scale)
    catalogue = json.loads(battle.catalogue_json())
    rows = [dict(zip(engine().CATALOGUE_FIELDS, values, strict=True)) for values in catalogue]
    listed, native_cards = [], []
    placements: dict[tuple[Any, ...], int] = {}
    for index, row in enumerate(rows):
        more, kind = details.get(row["name"], {}), row["card_kind"]
        name = aliases.get(row["name"]) or more.get("display_name") or row["name"]
        rarity = table["rarities"].get(more.get("rarity"), {})
        card = Card(
            *(index, name, row["name"], row["elixir"], kind.lower()),
            on_ladder=not more.get("not_visible"),
            champion=row["champion"],
            evolves=row["evo_cycle"] > 0,
            has_hero=row["hero"] is not None,
            lowest_level=1 + (rarity.get("relative_level") or 0),
            table_row=table_rows.get(row["name"], len(details)),
        )
        listed.append(card)
        # A card whose elixir chooses its form is described by the first.
        played = details[rows[row["variants"][0][1]]["name"]] if row["variants"] else more
        profile = profiles.of_card(played, row["placement"])
        size = (row["footprint_tiles"], row["radius"]) if kind == "BUILDING" else ()
        placement = placements.setdefault((row["placement"], kind, *size), len(placements))
        native_cards.append(
            native.Card(
                kind=native.Kind[kind],
                elixir=row["elixir"],
                placement=None if row["placement"] == COPYING_PLACEMENT else placement,
                count=row["count"],
                hitpoints=row["hitpoints"],
                champion=row["champion"],
                raids=row["placement"] in RAIDING_PLACEMENTS,
                fighter=_fighter({} if kind == "SPELL" else more, scale, profile),
                blast=_blast(more if kind == "SPELL" else {}, scale),
                flies=bool(row["flying"]),
                evolves=card.evolves,
                has_hero=card.has_hero,
            )
        )
    fighters = [
        _fighter(profiles.units.get(name, {}), scale, profiles.of_unit(name))
        for name in json.loads(battle.unit_types_json())
    ]
    return _Known(tuple(listed), native_cards, fighters, [each / usual for each in ladder])


# Python may not free a module's caches as it exits, and nanobind would report them as leaks.
atexit.register(_usual_host.cache_clear)
atexit.register(_ask_engine.cache_clear)


def _fighter(row: Mapping[str, Any], scale: float, profile: list[float]) -> native.Fighter:
    shot = row["projectile"] if isinstance(row.get("projectile"), dict) else {}
    period = (row.get("hit_speed_ms") or MILLI) / MILLI
    return native.Fighter(
        damage_per_second=(row.get("damage") or 0) * scale / period,
        range=(row.get("range_milli") or 0) / MILLI,
        hits_air=bool(row.get("attacks_air")),
        splashes=bool(row.get("area_damage_radius_milli") or shot.get("radius_milli")),
        seeks_buildings=bool(row.get("target_only_buildings")),
        profile=profile,
    )


def _blast(row: Mapping[str, Any], scale: float) -> native.Blast:
    spell = row.get("spell") or {}
    damage = (row.get("damage") or 0) * scale * (spell.get("projectile_waves") or 1)
    return native.Blast(
        radius=(spell.get("radius_milli") or row.get("area_damage_radius_milli") or 0) / MILLI,
        damage=damage,
        tower_damage=damage * (row.get("crown_tower_damage_percent") or 0) / PERCENT,
        hits_air=bool(row.get("attacks_air")),
    )
