"""Between fights: the map, the screen's choices, and what the hero has."""

from __future__ import annotations

import math
import textwrap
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
from envs.pictures.parts import Box, bar, chip_rows, chips, mark_move, tag
from envs.pictures.scene import HEIGHT, WIDTH, Point
from envs.slay.content import card_name, name_of
from envs.slay.picture.cards import Card, belongings, card_colour, draw_card, draw_cards, potion_box
from envs.slay.screens import KEYS, ROOMS, action_text, screen_title

MAP_WIDTH, COLUMNS, ROW_HEIGHT, FIRST_ROW, ROOM_RADIUS = 240, 7, 31, 518, 9
LEFT, RIGHT = MAP_WIDTH + 16, WIDTH - 16
CHOICES_TOP, CHOICES_BOTTOM, DECK_TOP = 150, 448, 474
#: Potions and relics take rows from the choices, up to a limit. Beyond it they shrink.
USUAL_ROWS, MAX_ROWS, CHIP_ROW = 3, 6, 20
BUTTON_HEIGHT, BUTTON_GAP, MAX_IN_A_COLUMN, MAX_UNDER_CARDS = 32, 6, 6, 3
MATCH_COLUMNS, ENDING_LETTERS = 4, 40
ROOM_COLOURS = {"M": MUTED, "E": RED, "R": ORANGE, "$": YELLOW, "?": BLUE, "T": SAND, "B": PURPLE}
KEY_COLOURS = {"R": RED, "G": GREEN, "B": BLUE}
#: By action, as the run writes it: cards, and buttons with whether each can be pressed.
Choices = tuple[dict[str, Card], dict[str, tuple[str, bool]]]


def run_picture(
    run: slay.Run,
    menu: Sequence[str],
    ending: str,
    route: Sequence[tuple[int, int]] = (),
    move: str = "",
) -> Picture:
    """`menu` holds the legal actions, as the run writes them, and `move` is marked among them.

    `route` is the column and row of each room that the hero has entered in this act.
    """
    picture, state = Picture(), run.state()
    rooms = _map(picture, run, menu, route)
    top, carried = _hero(picture, state)
    if ending:
        lines = textwrap.wrap(ending, ENDING_LETTERS)
        for at, line in enumerate(lines):
            y = (top + CHOICES_BOTTOM) / 2 - 20 + 32 * (at - (len(lines) - 1) / 2)
            picture.text((LEFT + RIGHT) / 2, y, line, 24, INK, "center", RIGHT - LEFT, "bold")
        return picture
    offer = run.offer()
    picture.text(LEFT, top - 22, screen_title(run, offer), 20, fit=RIGHT - LEFT, style="bold")
    verb, *numbers = move.split() or [""]
    if run.screen == "event" and "cards" in offer:
        board, boxes = _match_board(picture, run, offer["cards"], top), {}
        for place in numbers if verb == "match" else ():
            mark_move(picture, board[int(place)])
    else:
        list_choices = _wares if run.screen == "shop" else _options
        boxes = _choices(picture, list_choices(run, offer, menu), top)
    if verb in ("potion", "discard_potion") and move not in boxes:
        mark_move(picture, potion_box(carried, state["potions"], int(numbers[0])))
    else:
        mark_move(picture, boxes.get(move))
        mark_move(picture, rooms.get(move))
    return picture


def _map(
    picture: Picture, run: slay.Run, menu: Sequence[str], route: Sequence[tuple[int, int]]
) -> dict[str, Box]:
    """Returns the rooms that can be entered next, by the action that does."""

    def point(column: float, row: float) -> Point:
        return MAP_WIDTH * (column + 1) / (COLUMNS + 1), FIRST_ROW - row * ROW_HEIGHT

    plan, here = run.act_plan(), run.position
    ahead: dict[str, Box] = {}
    top = max(row for _, row, _, _ in plan["map"])
    boss = point(COLUMNS // 2, top + 1.7)
    picture.rect(0, 0, MAP_WIDTH, HEIGHT, PANEL)
    for column, row, _, exits in plan["map"]:
        for end in [point(to, row + 1) for to in exits] if row < top else [boss]:
            picture.line([point(column, row), end], mixed(RULE, MUTED, 0.2), 1.5)
    picture.line([point(*room) if room[1] <= top else boss for room in route], INK, 3.5)
    burning = plan["burning_elite"] or {}
    for column, row, symbol, _ in plan["map"]:
        (x, y), colour = point(column, row), ROOM_COLOURS[symbol]
        if (column, row) == here:
            picture.circle(x, y, ROOM_RADIUS + 4, INK)
        elif (column, row) in route:
            picture.circle(x, y, ROOM_RADIUS + 2, INK)
        elif row == here[1] + 1 and (action := f"map {column}") in menu:
            picture.circle(x, y, ROOM_RADIUS + 4, faded(INK, 0.2), INK, 1.5)
            ahead[action] = x - ROOM_RADIUS, y - ROOM_RADIUS, 2 * ROOM_RADIUS, 2 * ROOM_RADIUS
        elif row <= here[1]:
            colour = mixed(colour, PANEL, 0.6)
        burns = (column, row) == (burning.get("x"), burning.get("y"))
        picture.circle(x, y, ROOM_RADIUS, colour, GREEN if burns else "", 3)
        picture.text(x, y, symbol, 11, BACKGROUND, "center", style="bold")
    tag(picture, *boss, name_of("encounters", plan["boss"]), PURPLE, 13)
    for column in range(COLUMNS):
        picture.text(*point(column, -0.75), column + 1, 10, MUTED, "center")
    key = [(f"{mark} {room}", ROOM_COLOURS[mark]) for mark, room in ROOMS.items() if mark != "B"]
    chips(picture, 24, HEIGHT - 38, MAP_WIDTH - 40, 2, key, 10)
    return ahead


def _hero(picture: Picture, state: Mapping[str, Any]) -> tuple[float, list[Box]]:
    """Returns where the choices can start, and the boxes of the `belongings`."""
    hp, width = max(state["hp"], 0), RIGHT - LEFT
    picture.text(LEFT, 22, f"Act {state['act']}, floor {state['floor']}", 18, fit=140, style="bold")
    bar(picture, LEFT + 150, 14, 160, 16, hp / max(state["max_hp"], 1), faded(RED, 0.8))
    picture.text(LEFT + 230, 22, f"{hp}/{state['max_hp']} HP", 11, INK, "center", style="bold")
    picture.text(LEFT + 326, 22, f"{state['gold']:,} gold", 14, YELLOW, style="bold")
    for at, key in enumerate(state["keys"]):
        picture.text(RIGHT, 11 + 11 * at, f"{KEYS[key]} key", 10, KEY_COLOURS[key], "right")
    potions = (potion and name_of("potions", potion) for potion in state["potions"])
    relics = ((name_of("relics", relic), count) for relic, count in state["relics"])
    carried = belongings(potions, relics)
    rows = min(max(chip_rows(carried, width), USUAL_ROWS), MAX_ROWS)
    boxes = chips(picture, LEFT, 54, width, rows, carried)
    picture.line([(LEFT, DECK_TOP - 16), (RIGHT, DECK_TOP - 16)], RULE)
    picture.text(LEFT, DECK_TOP, f"Deck ({len(state['deck'])})", 13, style="bold")
    deck = [
        (name + f" x{count}" * (count > 1), card_colour(name))
        for name, count in sorted(Counter(map(card_name, state["deck"])).items())
    ]
    chips(picture, LEFT, DECK_TOP + 22, width, 5, deck)
    return CHOICES_TOP + CHIP_ROW * (rows - USUAL_ROWS), boxes


def _match_board(
    picture: Picture, run: slay.Run, cards: Sequence[str | None], top: float
) -> dict[int, Box]:
    """Match and Keep's cards, by number. Only those that have been turned over show their names."""
    across = (RIGHT - LEFT + BUTTON_GAP) / MATCH_COLUMNS
    down = (CHOICES_BOTTOM - top) / math.ceil(len(cards) / MATCH_COLUMNS)
    width, height, boxes = across - BUTTON_GAP, down - BUTTON_GAP, {}
    for at, card in enumerate(cards):
        if not card:
            continue
        x, y = LEFT + at % MATCH_COLUMNS * across, top + at // MATCH_COLUMNS * down
        boxes[at] = x, y, width, height
        if at in run.seen_cards():
            draw_card(picture, Card.printed(card_name(card)), *boxes[at])
        else:
            picture.rect(*boxes[at], PANEL, RULE, 1.5, radius=7)
            picture.text(x + width / 2, y + height / 2, "?", 26, MUTED, "center", style="bold")
        picture.text(x + width - 8, y + 14, at + 1, 12, MUTED, "right")
    return boxes


def _options(run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]) -> Choices:
    cards, buttons = {}, {}
    for action in menu:
        match action.split():
            case ["card", reward, at]:
                cards[action] = Card.printed(card_name(offer["cards"][int(reward)][int(at)]))
            case ["pick", at]:
                cards[action] = Card.printed(card_name(offer["cards"][int(at)]))
            case _:
                buttons[action] = action_text(run, action), True
    return cards, buttons


def _wares(run: slay.Run, offer: Mapping[str, Any], menu: Sequence[str]) -> Choices:
    """All that is on sale, whether or not the hero can pay for it."""
    cards, buttons = {}, {}
    for kind in ("card", "relic", "potion"):
        for at, ware in enumerate(offer[f"{kind}s"]):
            action = f"buy_{kind} {at}"
            if ware and kind == "card":
                cards[action] = Card.printed(card_name(ware[0]), action in menu, ware[1])
            elif ware:
                buttons[action] = f"{name_of(f'{kind}s', ware[0])}: {ware[1]} gold", action in menu
    others = [action for action in menu if action not in cards and action not in buttons]
    return cards, buttons | {action: (action_text(run, action), True) for action in others}


def _choices(picture: Picture, choices: Choices, top: float) -> dict[str, Box]:
    (cards, buttons), width = choices, RIGHT - LEFT
    columns = math.ceil(len(buttons) / (MAX_UNDER_CARDS if cards else MAX_IN_A_COLUMN)) or 1
    rows, step = math.ceil(len(buttons) / columns), BUTTON_HEIGHT + BUTTON_GAP
    height = CHOICES_BOTTOM - top - rows * step - BUTTON_GAP
    drawn = draw_cards(picture, [*cards.values()], LEFT, top, width, height)
    boxes = dict(zip(cards, drawn, strict=True))
    top = CHOICES_BOTTOM - rows * step + BUTTON_GAP if cards else top
    across = (width + BUTTON_GAP) / columns
    for at, (action, (words, available)) in enumerate(buttons.items()):
        x, y = LEFT + at // rows * across, top + at % rows * step
        boxes[action] = x, y, across - BUTTON_GAP, BUTTON_HEIGHT
        picture.rect(*boxes[action], PANEL, RULE, radius=6)
        ink = INK if available else mixed(MUTED, PANEL, 0.3)
        picture.text(x + 10, y + BUTTON_HEIGHT / 2, words, 13, ink, fit=across - BUTTON_GAP - 20)
    return boxes
