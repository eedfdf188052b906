"""The options that say which cards each seat holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any

from _sparring_native import royale as native

from envs.errors import SparringError
from envs.royale.cards import cards, find_card

RANDOM = "random"
#: The deck that RoyaleGym's `make_env` deals.
STARTER = ("Knight", "Archers", "Giant", "Minions", "Fireball", "Zap", "Cannon", "Musketeer")

SEPARATOR = re.compile(r"[,;\n\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")

#: Names in a list, or in one text with commas between them or a line for each.
Names = str | Sequence[str]
#: Lists of card ids. A deck is eight cards of one of them.
Source = list[list[int]]


def deck_sources(deck: Any, opponent_deck: Any, pool: Any) -> tuple[Source, Source]:
    """By seat, from the env's options."""
    if deck is None:
        deck = STARTER if pool is None else RANDOM
    if pool is not None and not (_is_random(deck) or _is_random(opponent_deck)):
        raise SparringError(
            "pool is given, but no seat draws from it. Set deck or opponent_deck to 'random', or "
            "leave out pool."
        )
    drawn = _read_pool(pool)

    def source(option: str, value: Any) -> Source:
        return drawn if _is_random(value) else [_read_deck(option, value)]

    own = source("deck", deck)
    return own, own if opponent_deck is None else source("opponent_deck", opponent_deck)


def _is_random(value: Any) -> bool:
    return isinstance(value, str) and value.strip().casefold() == RANDOM


def _items(option: str, value: Any) -> list[Any]:
    if isinstance(value, str):
        return [name.strip() for name in SEPARATOR.split(value) if name.strip()]
    if isinstance(value, AbstractSet):
        # A set's own order differs from one process to the next, and so would the battles.
        return sorted(value, key=str)
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return list(value)
    raise SparringError(f"{option} is {value!r}. Give card names, as a list or with commas.")


def _is_list(item: Any) -> bool:
    return len(_items("", item)) > 1 if isinstance(item, str) else isinstance(item, Iterable)


def _read_cards(option: str, names: list[Any]) -> list[int]:
    found = [find_card(name) for name in names]
    if repeated := [card.name for card, count in Counter(found).items() if count > 1]:
        raise SparringError(f"{option} repeats {', '.join(repeated)}. Name each card once.")
    return [card.id for card in found]


def _read_deck(option: str, value: Any) -> list[int]:
    names = _items(option, value)
    if any(map(_is_list, names)):
        raise SparringError(
            f"{option} holds lists, and a deck holds names. Give each seat's as deck and "
            "opponent_deck, or decks to draw from as pool."
        )
    if len(names) == 1:
        raise SparringError(
            f"{option} is the one name {names[0]!r}. A deck has exactly eight, with commas "
            f"between them. For a new deck in each battle, set deck to {RANDOM!r}."
        )
    if len(ids := _read_cards(option, names)) != native.deck_size:
        raise SparringError(f"{option} has {len(ids)} cards. A deck has exactly eight.")
    return ids


def _read_pool(pool: Any) -> Source:
    if pool is None:
        return [[card.id for card in cards() if card.on_ladder]]
    items = _items("pool", pool)
    if items and all(map(_is_list, items)):
        return [_read_deck(f"pool's deck {n}", deck) for n, deck in enumerate(items, start=1)]
    if len(ids := _read_cards("pool", items)) < native.deck_size:
        raise SparringError(f"pool has too few cards: {len(ids)}. Name eight or more.")
    return [ids]
