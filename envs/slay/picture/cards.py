"""Cards, and what else the hero carries."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from envs.pictures import Picture
from envs.pictures.palette import (
    BACKGROUND,
    BLUE,
    GREEN,
    INK,
    MUTED,
    NEUTRAL,
    PURPLE,
    RED,
    SAND,
    TEAL,
    YELLOW,
    mixed,
)
from envs.pictures.parts import LETTER_WIDTH, Box
from envs.slay.content import table

TYPES = {"Attack": RED, "Skill": BLUE, "Power": YELLOW, "Status": NEUTRAL, "Curse": PURPLE}
COSTS = {-1: "X", -2: ""}
#: A card's numbers, as the table and the observation both name them.
NUMBERS = ("cost", "damage", "hits", "block")
MAX_CARD_WIDTH, MAX_CARD_HEIGHT, GAP = 96, 128, 6
#: A shorter card has room for its name alone, and a narrower one for no name.
MIN_FULL_HEIGHT, MIN_CARD_WIDTH = 84, 62


@dataclass(frozen=True)
class Card:
    #: As the game prints it, such as Bash+.
    name: str
    cost: int
    damage: int
    hits: int
    block: int
    #: Whether it can be played, picked or bought now.
    available: bool = True
    price: int | None = None
    retained: bool = False

    @classmethod
    def printed(cls, name: str, available: bool = True, price: int | None = None) -> Card:
        """With the numbers that it has outside a fight."""
        plain, plus, upgrades = name.partition("+")
        cost, damage, hits, block = (_rows()[plain][key][bool(plus)] for key in NUMBERS)
        # The table has no damage for a Searing Blow beyond its first upgrade.
        return cls(name, cost, 0 if upgrades else damage, hits, block, available, price)


@cache
def _rows() -> dict[str, dict[str, Any]]:
    """By printed name. The characters' Strikes and Defends are alike."""
    return {row["name"]: row for row in table("cards").values()}


def card_colour(name: str) -> str:
    return TYPES[_rows()[name.partition("+")[0]]["type"]]


def draw_cards(
    picture: Picture, cards: Sequence[Card], x: float, y: float, width: float, height: float
) -> list[Box]:
    """Centred in a box, in as few rows as leave their names readable."""
    if not cards:
        return []
    rows = math.ceil(len(cards) / ((width + GAP) // (MIN_CARD_WIDTH + GAP)))
    columns = math.ceil(len(cards) / rows)
    across = min(MAX_CARD_WIDTH + GAP, (width + GAP) / columns)
    down = min(MAX_CARD_HEIGHT + GAP, (height + GAP) / rows)
    left = x + (width + GAP - columns * across) / 2
    top = y + (height + GAP - rows * down) / 2
    boxes = [
        (left + at % columns * across, top + at // columns * down, across - GAP, down - GAP)
        for at in range(len(cards))
    ]
    for card, box in zip(cards, boxes, strict=True):
        draw_card(picture, card, *box)
    return boxes


def draw_card(
    picture: Picture, card: Card, x: float, y: float, width: float, height: float
) -> None:
    def lit(colour: str) -> str:
        return colour if card.available else mixed(colour, BACKGROUND, 0.48)

    colour, middle = lit(card_colour(card.name)), x + width / 2
    picture.rect(x, y, width, height, mixed(colour, BACKGROUND, 0.8), colour, 1.5, radius=7)
    in_full, size = height >= MIN_FULL_HEIGHT, 13 if width > 80 else 11
    lines = textwrap.wrap(card.name, int(width / (size * LETTER_WIDTH)), break_long_words=False)
    lines = lines if len(lines) * (size + 2) < height else [card.name]
    for at, line in enumerate(lines):
        down = height * (0.44 if in_full else 0.5) + (at - (len(lines) - 1) / 2) * (size + 2)
        ink = lit(GREEN if "+" in card.name else INK)
        picture.text(middle, y + down, line, size, ink, "center", width - 6, "bold")
    if not in_full:
        return
    if cost := COSTS.get(card.cost, str(card.cost)):
        picture.circle(x + 14, y + 14, 9, colour)
        picture.text(x + 14, y + 14, cost, 12, BACKGROUND, "center", style="bold")
    if card.price is not None:
        picture.text(x + width - 6, y + 14, card.price, 13, lit(YELLOW), "right", style="bold")
    if card.retained:
        picture.text(x + width - 6, y + 14, "retain", 10, lit(TEAL), "right", style="bold")
    numbers = [f"{card.block} block"] * bool(card.block)
    numbers += [f"{damage_text(card.damage, card.hits)} damage"] * bool(card.damage)
    for at, line in enumerate(numbers):
        picture.text(middle, y + height - 13 - 13 * at, line, 11, lit(MUTED), "center", width - 6)


def damage_text(damage: int, hits: int) -> str:
    return f"{damage}x{hits}" if hits > 1 else str(damage)


def belongings(
    potions: Iterable[str | None], relics: Iterable[tuple[str, int]]
) -> list[tuple[str, str]]:
    """As chips: potions, and then relics with their counters."""
    items = [(potion, TEAL) for potion in potions if potion]
    return items + [(f"{relic} {count}" if count > 0 else relic, SAND) for relic, count in relics]


def potion_box(boxes: Sequence[Box], potions: Sequence[str | None], slot: int) -> Box:
    """`boxes` are those of the `belongings`, among which an empty slot has none."""
    return boxes[sum(map(bool, potions[:slot]))]
