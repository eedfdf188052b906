"""Decks as people share them: the game's links, RoyaleAPI's addresses, and the game's card ids."""

from __future__ import annotations

import html
import re
import unicodedata
import warnings
from functools import cache
from urllib.parse import unquote

from _sparring_native import royale as native

from envs.errors import SparringError
from envs.royale.cards import Card, cards

#: The game numbers its cards in the order of the engine's table, from these on. The gaps are cards
#: that it has withdrawn.
FIRST_IDS = {
    "Knight": 26_000_000,
    "Monk": 26_000_077,
    "LittlePrince": 26_000_093,
    "MinionGiant": 26_000_107,
    "Cannon": 27_000_000,
    "Fireball": 28_000_000,
}
#: The tower troop that the engine has.
PRINCESS = "159000000"
#: A deck has no more slots for evolutions.
MAX_EVOLUTIONS = 3

ADDRESS = re.compile(r"://|clashroyale\.com|royaleapi\.com|\bdeck=", re.IGNORECASE)
#: The cards of one of the game's links, and its other fields.
GAME_LINK = re.compile(r"(?<![a-z])deck=((?:\w|[;,]\s*(?=\d)|;)*)(&[\w;=&]*)?", re.IGNORECASE)
STATS_LINK = re.compile(r"royaleapi\.com/decks/stats/([\w,-]*)", re.IGNORECASE)
CARD_ID = re.compile(r"\s*([0-9]{8,9})\s*")


def has_link(text: str) -> bool:
    return bool(ADDRESS.search(_decoded(text)))


def read_links(option: str, text: str) -> list[list[str]]:
    """The names in each different deck that a text links to. Words around the links are ignored."""
    text = _decoded(text)
    decks = [_read_game_link(option, *found) for found in GAME_LINK.findall(text)]
    decks += [names.strip(",").split(",") for names in STATS_LINK.findall(text)]
    if not decks:
        raise SparringError(
            f"{option} is a link with no deck in it. Use the game's Copy Deck link, which has "
            "deck= and eight numbers. A shortened link must be opened first."
        )
    return [list(names) for names in dict.fromkeys(map(tuple, decks))]


def card_with_id(value: object) -> Card | None:
    """None if it is not written as one of the game's ids."""
    if not (found := CARD_ID.fullmatch(str(value))):
        return None
    if card := _by_id().get(int(found[1])):
        return card
    raise SparringError(
        f"The engine has no card with the id {found[1]}. It is a tower troop, a newer card or a "
        "slip: put another card in its place."
    )


def _decoded(text: str) -> str:
    """A link within another is escaped twice, and chat programs add characters with no width."""
    text = unicodedata.normalize("NFKC", html.unescape(unquote(unquote(text))))
    return "".join(each for each in text if unicodedata.category(each) != "Cf")


def _read_game_link(option: str, listed: str, rest: str) -> list[str]:
    ids = re.findall(r"\w+", listed)
    found = [card for each in ids if (card := card_with_id(each))]
    if len(ids) != native.deck_size or len(found) != len(ids):
        raise SparringError(
            f"{option}'s link has deck={listed[:100]}, which is not eight card ids. Copy the whole "
            "link again. In a shell, put it in quotes, since ; and & end a command."
        )
    fields = dict(field.casefold().partition("=")[::2] for field in rest.split("&"))
    if fields.get("tt", PRINCESS) not in (PRINCESS, "", "0"):
        warnings.warn(
            f"{option}'s link has the tower troop {fields['tt']}. The engine has only the Tower "
            "Princess, who plays in its place.",
            stacklevel=2,
        )
    marks = [mark == "1" for mark in fields.get("slots", "").split(";")]
    # An event's link marks every slot, and means no evolution by it.
    if sum(marks) > MAX_EVOLUTIONS:
        marks = []
    evolved = {card for card, mark in zip(found, marks, strict=False) if mark and card.evolves}
    return [f"Evo {card.name}" if card in evolved else card.name for card in found]


@cache
def _by_id() -> dict[int, Card]:
    known, number = {}, 0
    for card in sorted(cards(), key=lambda each: each.table_row):
        number = FIRST_IDS.get(card.engine_name, number + 1)
        known[number] = card
    return known
