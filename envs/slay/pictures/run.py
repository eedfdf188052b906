"""A run between fights as a picture: the map, the screen's choices, and what the hero has."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from _sparring_native import slay

from envs.pictures import Picture
from envs.pictures.palette import (
    BACKGROUND,
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PANEL,
    PURPLE,
    RED,
    RULE,
    SAND,
    YELLOW,
    faded,
    mixed,
)
from envs.pictures.parts import bar, chips, tag
from envs.pictures.scene import HEIGHT, WIDTH, Point
from envs.slay.content import card_name, name_of
from envs.slay.pictures.cards import Card, card_colour, draw_belongings, draw_card, draw_cards
from envs.slay.screens import KEYS, ROOMS, action_text, screen_body

MAP_WIDTH, COLUMNS, ROW_HEIGHT, FIRST_ROW = 240, 7, 31, 518
LEFT, RIGHT = MAP_WIDTH + 16, WIDTH - 16
CHOICES_TOP, CHOICES_BOTTOM, DECK_TOP = 150, 448, 474
BUTTON_HEIGHT, BUTTON_GAP, MAX_IN_A_COLUMN, MAX_UNDER_CARDS = 32, 6, 7, 3
MATCH_COLUMNS = 4
ROOM_COLOURS = {"M": MUTED, "E": RED, "R": ORANGE, "$": YELLOW, "?": BLUE, "T": SAND, "B": PURPLE}
KEY_COLOURS = {"R": RED, "G": GREEN, "B": BLUE}
#: A button's words, and whether it can be pressed.
Button = tuple[str, bool]


def run_picture(run: slay.Run, menu: Sequence[str], ending: str) -> Picture:
    """`menu` holds the legal actions, as the run writes them."""
    picture, state = Picture(), run.state()
    _map(picture, run, menu)
    _hero(picture, state)
    if ending:
        middle = (LEFT + RIGHT) / 2, (CHOICES_TOP + CHOICES_BOTTOM) / 2 - 20
        picture.text(*middle, ending, 26, INK, "center", RIGHT - LEFT, "bold")
        return picture
    offer = run.offer()
    title = "Choose a path" if run.screen == "map" else screen_body(run, offer).splitlines()[0]
    picture.text(LEFT, CHOICES_TOP - 22, title, 20, fit=RIGHT - LEFT, style="bold")
    if run.screen == "event" and "cards" in offer:
        _match_board(picture, run, offer["cards"])
    else:
        _choices(picture, *(_wares if run.screen == "shop" else _options)(run, offer, menu))
    return picture


def _map(picture: Picture, run: slay.Run, menu: Sequence[str]) -> None:
    def point(column: float, row: float) -> Point:
        return MAP_WIDTH * (column + 1) / (COLUMNS + 1), FIRST_ROW - row * ROW_HEIGHT

    plan, here = run.act_plan(), run.position
    top = max(row for _, row, _, _ in plan["map"])
    boss = point(COLUMNS // 2, top + 1.7)
    picture.rect(0, 0, MAP_WIDTH, HEIGHT, PANEL)
    for column, row, _, exits in plan["map"]:
        for end in [point(to, row + 1) for to in exits] if row < top else [boss]:
            picture.line([point(column, row), end], mixed(RULE, MUTED, 0.2), 1.5)
    burning = plan["burning_elite"] or {}
    for column, row, symbol, _ in plan["map"]:
        (x, y), colour = point(column, row), ROOM_COLOURS[symbol]
        if (column, row) == here:
            picture.circle(x, y, 13, INK)
        elif row == here[1] + 1 and f"map {column}" in menu:
            picture.circle(x, y, 13, faded(INK, 0.2), INK, 1.5)
        elif row <= here[1]:
            colour = mixed(colour, PANEL, 0.6)
        burns = (column, row) == (burning.get("x"), burning.get("y"))
        picture.circle(x, y, 9, colour, GREEN if burns else "", 3)
        picture.text(x, y, symbol, 11, BACKGROUND, "center", style="bold")
    tag(picture, *boss, name_of("encounters", plan["boss"]), PURPLE, 13)
    for column in range(COLUMNS):
        picture.text(*point(column, -0.75), column + 1, 10, MUTED, "center")
    key = [(f"{mark} {room}", ROOM_COLOURS[mark]) for mark, room in ROOMS.items() if mark != "B"]
    chips(picture, 24, HEIGHT - 38, MAP_WIDTH - 40, 2, key, 10)


def _hero(picture: Picture, state: Mapping[str, Any]) -> None:
    hp, width = max(state["hp"], 0), RIGHT - LEFT
    picture.text(LEFT, 22, f"Act {state['act']}, floor {state['floor']}", 18, style="bold")
    bar(picture, LEFT + 150, 14, 160, 16, hp / max(state["max_hp"], 1), faded(RED, 0.8))
    picture.text(LEFT + 230, 22, f"{hp}/{state['max_hp']} HP", 11, INK, "center", style="bold")
    picture.text(LEFT + 326, 22, f"{state['gold']:,} gold", 14, YELLOW, style="bold")
    for at, key in enumerate(state["keys"]):
        picture.text(RIGHT, 11 + 11 * at, f"{KEYS[key]} key", 10, KEY_COLOURS[key], "right")
    potions = (potion and name_of("potions", potion) for potion in state["potions"])
    relics = ((name_of("relics", relic), count) for relic, count in state["relics"])
    draw_belongings(picture, potions, relics, LEFT, 54, width)
    picture.line([(LEFT, DECK_TOP - 16), (RIGHT, DECK_TOP - 16)], RULE)
    picture.text(LEFT, DECK_TOP, f"Deck ({len(state['deck'])})", 13, style="bold")
    deck = [
        (name + f" x{count}" * (count > 1), card_colour(name))
        for name, count in sorted(Counter(map(card_name, state["deck"])).items())
    ]
    chips(picture, LEFT, DECK_TOP + 22, width, 5, deck)


def _match_board(picture: Picture, run: slay.Run, cards: Sequence[str | None]) -> None:
    """Match and Keep's cards, by number. Only those that have been turned over show their names."""
    across = (RIGHT - LEFT + BUTTON_GAP) / MATCH_COLUMNS
    down = (CHOICES_BOTTOM - CHOICES_TOP) / math.ceil(len(cards) / MATCH_COLUMNS)
    width, height = across - BUTTON_GAP, down - BUTTON_GAP
    for at, card in enumerate(cards):
        if not card:
            continue
        x, y = LEFT + at % MATCH_COLUMNS * across, CHOICES_TOP + at // MATCH_COLUMNS * down
        if at in run.seen_cards():
            draw_card(picture, Card.printed(card_name(card)), x, y, width, height)
        else:
            picture.rect(x, y, width, height, PANEL, RULE, 1.5, radius=7)
            picture.text(x + width / 2, y + height / 2, "?", 26, MUTED, "center", style="bold")
        picture.text(x + width - 8, y + 14, at + 1, 12, MUTED, "right")


def _options(
    run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]
) -> tuple[list[Card], list[Button]]:
    cards, buttons = [], []
    for action in menu:
        match action.split():
            case ["card", reward, at]:
                cards.append(Card.printed(card_name(offer["cards"][int(reward)][int(at)])))
            case ["pick", at]:
                cards.append(Card.printed(card_name(offer["cards"][int(at)])))
            case _:
                buttons.append((action_text(run, action), True))
    return cards, buttons


def _wares(
    run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]
) -> tuple[list[Card], list[Button]]:
    """All that is on sale, whether or not the hero can pay for it."""
    cards = [
        Card.printed(card_name(ware[0]), f"buy_card {at}" in menu, ware[1])
        for at, ware in enumerate(offer["cards"])
        if ware
    ]
    buttons = [
        (f"{name_of(f'{kind}s', ware[0])}: {ware[1]} gold", f"buy_{kind} {at}" in menu)
        for kind in ("relic", "potion")
        for at, ware in enumerate(offer[f"{kind}s"])
        if ware
    ]
    shown = ("buy_card", "buy_relic", "buy_potion")
    others = [(action_text(run, action), True) for action in menu if not action.startswith(shown)]
    return cards, buttons + others


def _choices(picture: Picture, cards: list[Card], buttons: list[Button]) -> None:
    width, room = RIGHT - LEFT, CHOICES_BOTTOM - CHOICES_TOP
    columns = math.ceil(len(buttons) / (MAX_UNDER_CARDS if cards else MAX_IN_A_COLUMN)) or 1
    rows, step = math.ceil(len(buttons) / columns), BUTTON_HEIGHT + BUTTON_GAP
    draw_cards(picture, cards, LEFT, CHOICES_TOP, width, room - rows * step - BUTTON_GAP)
    top = CHOICES_BOTTOM - rows * step + BUTTON_GAP if cards else CHOICES_TOP
    across = (width + BUTTON_GAP) / columns
    for at, (words, available) in enumerate(buttons):
        x, y = LEFT + at // rows * across, top + at % rows * step
        picture.rect(x, y, across - BUTTON_GAP, BUTTON_HEIGHT, PANEL, RULE, radius=6)
        ink = INK if available else mixed(MUTED, PANEL, 0.3)
        picture.text(x + 10, y + BUTTON_HEIGHT / 2, words, 13, ink, fit=across - BUTTON_GAP - 20)
