"""The options that say which cards each seat holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple

from _sparring_native import royale as native

from envs.errors import SparringError, whole_number
from envs.royale.cards import Card, cards, find_card, highest_level
from envs.royale.links import card_with_id, has_link, read_links

RANDOM = "random"
#: The deck that RoyaleGym's `make_env` deals.
STARTER = ("Knight", "Archers", "Giant", "Minions", "Fireball", "Zap", "Cannon", "Musketeer")

SEPARATOR = re.compile(r"[,;\n\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")

FORMS = {
    **dict.fromkeys(("evo", "ev1", "evolved", "evolution"), native.Form.EVOLUTION),
    **dict.fromkeys(("hero", "heroic"), native.Form.HERO),
}
FORM = re.compile(rf"(?<![^\W_])({'|'.join(FORMS)})(?![^\W_])", re.IGNORECASE)
LEVEL = re.compile(r"[\s(:@](?:(?:level|lvl|lv|l)\.?\s?)?(\d{1,3})\b", re.IGNORECASE)

#: Names in a list, or in one text with commas between them or a line for each, or a share link.
Names = str | Sequence[str]


class Entry(NamedTuple):
    """A card as a deck holds it."""

    card: Card
    form: native.Form = native.Form.PLAIN
    #: None is its seat's.
    level: int | None = None


#: A deck is eight cards of one of the lists.
Source = list[list[Entry]]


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


def deck_names(deck: Names) -> list[str]:
    """A deck's eight names, with any forms and levels. It turns a link into a list to edit."""
    prefixes = {native.Form.EVOLUTION: "Evo ", native.Form.HERO: "Hero "}
    return [
        f"{prefixes.get(form, '')}{card.name}{f' {level}' if level else ''}"
        for card, form, level in _read_deck("deck", deck)
    ]


def read_level(option: str, level: Any, default: int) -> int:
    return default if level is None else whole_number(option, level, 1, highest_level())


def at_level(source: Source, level: int) -> list[list[tuple[int, native.Form, int]]]:
    """As the native code takes it. As in the game, no card is below its rarity's first level."""
    return [
        [(card.id, form, own or max(level, card.lowest_level)) for card, form, own in entries]
        for entries in source
    ]


def _is_random(value: Any) -> bool:
    return isinstance(value, str) and value.strip().casefold() == RANDOM


def _items(option: str, value: Any) -> list[Any]:
    if isinstance(value, str) and has_link(value):
        decks = read_links(option, value)
        return decks[0] if len(decks) == 1 else decks
    if isinstance(value, str):
        return [name.strip() for name in SEPARATOR.split(value) if name.strip()]
    if isinstance(value, AbstractSet):
        # A set's own order differs from one process to the next, and so would the battles.
        return sorted(value, key=str)
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return list(value)
    raise SparringError(f"{option} is {value!r}. Give card names, as a list or with commas.")


def _is_list(item: Any) -> bool:
    if isinstance(item, str):
        return has_link(item) or len(_items("", item)) > 1
    return isinstance(item, Iterable)


def _read_entry(option: str, name: Any) -> Entry:
    """A name, which may say its form and its level: "Evo Knight 14". Or the game's id."""
    if card := card_with_id(name):
        return Entry(card)
    if not isinstance(name, str):
        return Entry(find_card(name))
    forms, levels = {FORMS[word.casefold()] for word in FORM.findall(name)}, LEVEL.findall(name)
    if len(forms) > 1 or len(levels) > 1:
        raise SparringError(f"{option} has {name!r}. Give a card one form and one level at most.")
    card = find_card(FORM.sub("", LEVEL.sub("", name)).strip() or name)
    form = forms.pop() if forms else native.Form.PLAIN
    if not has_form(card, form):
        word = form.name.lower()
        others = ", ".join(sorted(each.name for each in cards() if has_form(each, form)))
        raise SparringError(
            f"{option} has {name!r}, but the engine has no {word} of {card.name}. Name the plain "
            f"card, or one of: {others}."
        )
    if not levels:
        return Entry(card, form)
    whose = f"In {option}, the level of {card.name}"
    return Entry(
        card, form, whole_number(whose, int(levels[0]), card.lowest_level, highest_level())
    )


def has_form(card: Card, form: native.Form) -> bool:
    return {native.Form.EVOLUTION: card.evolves, native.Form.HERO: card.has_hero}.get(form, True)


def _read_cards(option: str, names: list[Any]) -> list[Entry]:
    entries = [_read_entry(option, name) for name in names]
    counts = Counter(entry.card.name for entry in entries)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise SparringError(f"{option} repeats {', '.join(repeated)}. Name each card once.")
    return entries


def _read_deck(option: str, value: Any) -> list[Entry]:
    names = _items(option, value)
    if len(names) == 1 and isinstance(names[0], str) and has_link(names[0]):
        names = _items(option, names[0])
    if any(map(_is_list, names)):
        raise SparringError(
            f"{option} holds lists or several links, and a deck is names or one link. Give each "
            "seat's as deck and opponent_deck, or decks to draw from as pool."
        )
    if len(names) == 1:
        raise SparringError(
            f"{option} is the one name {names[0]!r}. A deck has exactly eight, with commas "
            f"between them. For a new deck in each battle, set deck to {RANDOM!r}."
        )
    if len(entries := _read_cards(option, names)) != native.deck_size:
        raise SparringError(f"{option} has {len(entries)} cards. A deck has exactly eight.")
    able = [card.name for card, form, _ in entries if card.champion or form == native.Form.HERO]
    if len(able) > native.buttons:
        raise SparringError(
            f"{option} has {len(able)} champions and heroes: {', '.join(able)}. The engine has "
            f"buttons for {native.buttons}, so replace the rest."
        )
    return entries


def _read_pool(pool: Any) -> Source:
    if pool is None:
        return [_read_choice("pool", RANDOM)]
    items = _items("pool", pool)
    if items and all(_is_list(item) or _is_random(item) for item in items):
        return [_read_choice(f"pool's deck {n}", item) for n, item in enumerate(items, start=1)]
    if len(entries := _read_cards("pool", items)) < native.deck_size:
        raise SparringError(f"pool has too few cards: {len(entries)}. Name eight or more.")
    return [_drawable("pool", entries)]


def _read_choice(option: str, value: Any) -> list[Entry]:
    """One of a pool's lists: a deck, or more cards to draw one from."""
    if _is_random(value):
        return [Entry(card) for card in cards() if card.on_ladder]
    if len(names := _items(option, value)) <= native.deck_size:
        return _read_deck(option, names)
    return _drawable(option, _read_cards(option, names))


def _drawable(option: str, entries: list[Entry]) -> list[Entry]:
    least = native.deck_size - native.buttons
    if sum(not entry.card.champion for entry in entries) < least:
        raise SparringError(f"{option} has too many champions. Name {least} or more other cards.")
    return entries
