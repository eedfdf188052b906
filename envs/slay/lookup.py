"""Cards, relics, monsters and lists of them, as players type them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from envs.errors import SparringError, unknown, whole_number
from envs.names import NameIndex
from envs.slay.content import IRONCLAD, table

Row = dict[str, Any]

MAX_CARDS, MAX_UPGRADES, MAX_COST, MAX_AMOUNT = 192, 99, 31, 999
MAX_NAME_LENGTH, MAX_ENTRIES, MAX_CANDIDATES_LISTED = 200, 1000, 12
#: As in `Bash+`, `Searing Blow+3`, `Bash (+)` and `+Bash`.
UPGRADE = re.compile(r"^\+|\+\s*(?P<count>\d{0,3})[)\]]?$")
#: As in `Strike x4`, `Strike (x4)`, `Strike 4`, `4x Strike` and `4 Strikes`.
COUNTS = (
    re.compile(r"(?P<name>.+?)\s*(?:(?<![a-z])x|[\u00d7*]|\(x)\s*(?P<count>\d{1,6})\)?", re.I),
    re.compile(r"(?P<count>\d{1,6})\s*(?:x\s|[\u00d7*]|\s)\s*(?P<name>.+)", re.I),
    re.compile(r"(?P<name>.*[^+\s])\s+(?P<count>\d{1,6})"),
)
#: As in `Pen Nib 9`, `Pen Nib (9)`, `Strength: -2` and `2 Weak`.
AMOUNTS = (
    re.compile(r"(?P<name>.+?)[\s:=(]+x?(?P<count>[-+]?\d{1,6})\)?"),
    re.compile(r"(?P<count>[-+]?\d{1,6})\s+(?P<name>.+)"),
)
#: As in `(bottled)`, `(cost 0)`, `(0)` and `(damage 21)`.
CARD_NOTE = re.compile(
    r"\(\s*(?:(?P<bottled>bottled)|(?P<what>cost|damage|block|hits)?\s*(?P<number>\d{1,4}))\s*\)",
    re.I,
)
#: Cards whose damage or block changes: for good, and within a fight.
GROW_FOR_GOOD = {"RitualDagger": "damage", "Genetic Algorithm": "block"}
GROW_IN_FIGHT = {"Steam": "block", "Perseverance": "block", "Expunger": "hits"} | dict.fromkeys(
    ("Rampage", "Gash", "Glass Knife", "WindmillStrike"), "damage"
)
SIZES = re.compile(r"\b(?:(s)mall|(m)edium|(l)arge)\b", re.I)


class Unknown(SparringError):
    """A name that nothing in the game has, and so perhaps a mod's."""


@dataclass(frozen=True)
class Card:
    id: str
    upgrades: int = 0
    bottled: bool = False
    #: Ritual Dagger's damage or Genetic Algorithm's block, if it was given.
    misc: int = 0
    #: In a fight: its cost if that was given, and what it has gained.
    cost: int | None = None
    growth: int = 0


def find(kind: str, name: object, character: str = IRONCLAD) -> Row:
    """A row of a content table by its name, its game id or a part that only its name has.

    Case and punctuation do not count. A name that several have, such as Strike, is the
    character's own.
    """
    return find_among(kind.removesuffix("s"), name, {kind: index_of(kind, character)}, character)[1]


def find_among(
    what: str, name: object, indexes: Mapping[str, NameIndex[Row]], character: str
) -> tuple[str, Row]:
    """As `find`, in several tables. Returns the table's key as well."""
    text = _checked(name) if isinstance(name, str) else ""
    singular = re.sub(r"(?i)s$", "", re.sub(r"(?i)ies$", "y", text))
    for spelling in (text, singular):
        for kind, index in indexes.items():
            if row := index.get(spelling):
                return kind, row
    sized = SIZES.sub(lambda size: size[0][0], text)
    for spelling in (text, singular, sized) if ":" not in text else ():
        found = {
            printed: (kind, row)
            for kind, index in indexes.items()
            for printed, row in index.holding(spelling).items()
        }
        usual = {
            printed: (kind, row)
            for printed, (kind, row) in found.items()
            if row.get("character") in (None, character) and row.get("kind") != "Event"
        }
        if len(found := usual or found) == 1:
            return next(iter(found.values()))
        if found:
            names = sorted(found)
            more = ", ..." * (len(names) > MAX_CANDIDATES_LISTED)
            listed = ", ".join(names[:MAX_CANDIDATES_LISTED]) + more
            raise SparringError(f"The {what} {name!r} is unclear. Write one of: {listed}.")
    known = (printed for index in indexes.values() for printed in index.names)
    raise Unknown(str(unknown(what, name, known)))


@cache
def index_of(kind: str, character: str = IRONCLAD) -> NameIndex[Row]:
    rows = sorted(table(kind).values(), key=lambda row: row.get("character") == character)
    return NameIndex(kind.removesuffix("s"), ((row["name"], row["id"], row) for row in rows))


def entries(name: str, given: object) -> list[tuple[Any, Any]]:
    """A list of names, a text with commas or a table of numbers by name, as pairs.

    A name that is not in a table has None.
    """
    if isinstance(given, str):
        parts = (part.strip() for part in re.split(r"[,;\n]", given))
        given = [part for part in parts if part.casefold() not in ("", "none")]
    if not isinstance(given, Mapping | Sequence) or isinstance(given, bytes):
        raise SparringError(f"{name} is {given!r:.100}. Make it a list of names.")
    if len(given) > MAX_ENTRIES:
        raise SparringError(f"{name} has {len(given):,} entries, far more than a game can have.")
    return list(given.items()) if isinstance(given, Mapping) else [(each, None) for each in given]


def copies(name: str, given: object, most: int) -> list[Any]:
    """The entries of a list, each as many times as its count says."""
    names = []
    for entry, listed in entries(name, given):
        entry, count = _split(entry, COUNTS) if listed is None else (entry, listed)
        names += [entry] * (
            1 if count is None else whole_number(f"The count of {entry!r:.100}", count, 0, most)
        )
    if len(names) > most:
        raise SparringError(f"{name} has {len(names)} entries. Give at most {most}.")
    return names


def numbered(name: str, given: object) -> list[tuple[Any, Any]]:
    """The entries of a list, each with the counter, amount or price beside it, or None."""
    return [
        # Three relics' ids end in a number.
        (entry, number)
        if number is not None or index_of("relics").get(entry)
        else _split(entry, AMOUNTS)
        for entry, number in entries(name, given)
    ]


def read_card(text: object, character: str) -> Card:
    name, upgrades, notes = text, 0, []
    if isinstance(text, str):
        notes = [*CARD_NOTE.finditer(plain := _checked(text))]
        name, upgrades = split_upgrades(CARD_NOTE.sub("", plain).strip())
    row = find("cards", name, character)
    whole_number(f"The number of upgrades in {text!r}", upgrades, 0, most_upgrades(row))
    card = Card(row["id"], upgrades)
    for note in notes:
        card = replace(card, bottled=True) if note["bottled"] else _with_number(card, note, text)
    return card


def split_upgrades(text: str) -> tuple[str, int]:
    plus = UPGRADE.search(text)
    name = UPGRADE.sub("", text, count=1)
    if "+" in name:
        raise SparringError(f"Cannot read the card {text!r}. Write an upgrade as in 'Bash+'.")
    return name, int(plus["count"] or 1) if plus else 0


def most_upgrades(card: Row) -> int:
    # The Inferno upgrades Burns, the one Status with an upgrade.
    fixed = card["type"] in ("Status", "Curse") and card["id"] != "Burn"
    return MAX_UPGRADES if card["id"] == "Searing Blow" else 0 if fixed else 1


def _with_number(card: Card, note: re.Match[str], text: object) -> Card:
    what, row = (note["what"] or "cost").lower(), table("cards")[card.id]
    most = MAX_COST if what == "cost" else MAX_AMOUNT
    number = whole_number(f"The {what} in {text!r}", int(note["number"]), 0, most)
    if what == "cost" and row["cost"][card.upgrades > 0] >= 0:
        return replace(card, cost=number)
    if GROW_FOR_GOOD.get(card.id) == what:
        return replace(card, misc=number)
    if GROW_IN_FIGHT.get(card.id) == what:
        printed = 0 if what == "hits" else row[what][card.upgrades > 0]
        return replace(card, growth=number - printed)
    raise SparringError(f"The {what} of {row['name']} cannot change. Leave it out of {text!r}.")


def _checked(text: str) -> str:
    if len(text) > MAX_NAME_LENGTH:
        raise SparringError(
            f"{text[:40]!r}... is too long for a name. Check its quotes and commas."
        )
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()


def _split(entry: object, patterns: Sequence[re.Pattern[str]]) -> tuple[Any, int | None]:
    for pattern in patterns if isinstance(entry, str) else ():
        if found := pattern.fullmatch(_checked(str(entry))):
            return found["name"], int(found["count"])
    return entry, None
