"""A battle as a picture of plain shapes, with blue at the bottom."""

from __future__ import annotations

import re

from envs.pictures.palette import (
    BACKGROUND,
    BLUE,
    GREEN,
    INK,
    MUTED,
    PANEL,
    PURPLE,
    RED,
    RULE,
    SAND,
    YELLOW,
    faded,
    mixed,
)
from envs.pictures.parts import Box, bar, mark_move, placed
from envs.pictures.scene import Picture, Point
from envs.royale.battle import FULL_ELIXIR, SEAT_NAMES, Battle, Flight, Side, Unit
from envs.royale.engine import arena, water_tiles
from envs.royale.schema import COLUMNS, FIRST_ABILITY, HAND_SIZE, ROWS, decode_action

TILE, MARGIN = 18, 12
PANEL_X, PANEL_WIDTH, PANEL_HEIGHT = COLUMNS * TILE + 2 * MARGIN, 320, 204
WIDTH, HEIGHT = PANEL_X + PANEL_WIDTH + MARGIN, ROWS * TILE + 2 * MARGIN
CARD_WIDTH, CARD_HEIGHT, CARD_GAP = 68, 72, 8
#: The game names its seats by these.
COLOURS = (BLUE, RED)
GRASS, LANE = mixed(BACKGROUND, GREEN, 0.2), mixed(BACKGROUND, SAND, 0.25)
WATER, BRIDGE = mixed(BACKGROUND, BLUE, 0.35), mixed(BACKGROUND, SAND, 0.6)
CROWN = [(-1, 0.7), (-1, -0.6), (-0.5, 0), (0, -0.8), (0.5, 0), (1, -0.6), (1, 0.7)]
CROWNS_TO_WIN = 3
FORM_COLOURS = {"Evo ": PURPLE, "Hero ": YELLOW}
#: In tiles.
SPELL_RADIUS, LANE_END, TOWER_GAP, FLYING_HEIGHT = 1.2, 6.5, 0.6, 0.45


def draw(battle: Battle, you: int | None) -> Picture:
    picture = Picture(WIDTH, HEIGHT)
    _ground(picture)
    for seat, side in enumerate(battle.sides):
        _panel(picture, seat, side, you)
        _abilities(picture, seat, side)
    middle = PANEL_X + PANEL_WIDTH / 2
    picture.text(middle, HEIGHT / 2, battle.status, 26, align="center", fit=PANEL_WIDTH - MARGIN)
    for unit in sorted(battle.units, key=lambda each: (each.flying, each.kind == "troop")):
        (_troop if unit.kind == "troop" else _building)(picture, unit)
    for shot in battle.shots:
        picture.circle(*_at(shot.x, shot.y), 2, mixed(COLOURS[shot.seat], INK, 0.6))
    for spell in battle.spells:
        _spell(picture, spell)
    return picture


def mark_action(picture: Picture, side: Side, seat: int, action: int) -> None:
    """Rings the card that is played and its tile, or the ability that is used."""
    if action >= FIRST_ABILITY:
        y = _ability_y(seat, side.buttons.index(action - FIRST_ABILITY))
        mark_move(picture, (PANEL_X + MARGIN - 3, y - 6, PANEL_WIDTH * 0.7, 12))
    elif play := decode_action(action):
        hand_slot, row, column = play
        if seat:
            row, column = ROWS - 1 - row, COLUMNS - 1 - column
        mark_move(picture, _card_box(seat, hand_slot), (*_at(column, row + 1), TILE, TILE))


def _panel_top(seat: int) -> float:
    return MARGIN if seat else HEIGHT - MARGIN - PANEL_HEIGHT


def _card_box(seat: int, hand_slot: int) -> Box:
    left = PANEL_X + MARGIN + hand_slot * (CARD_WIDTH + CARD_GAP)
    return left, _panel_top(seat) + 48, CARD_WIDTH, CARD_HEIGHT


def _ability_y(seat: int, place: int) -> float:
    """Beside the seat's panel, towards the middle."""
    gap = 14 + 18 * place
    return _panel_top(seat) + (PANEL_HEIGHT + gap if seat else -gap)


def _at(x: float, y: float) -> Point:
    return MARGIN + x * TILE, MARGIN + (ROWS - y) * TILE


def _ground(picture: Picture) -> None:
    picture.rect(MARGIN, MARGIN, COLUMNS * TILE, ROWS * TILE, GRASS, radius=4)
    wet_rows = [row for row, tiles in enumerate(water_tiles()) if any(tiles)]
    top, depth = max(wet_rows) + 1, len(wet_rows) * TILE
    picture.rect(*_at(0, top), COLUMNS * TILE, depth, WATER)
    for bridge in arena()["bridges"]:
        lane = [_at(bridge["center_x"], y) for y in (LANE_END, ROWS - LANE_END)]
        picture.line(lane, LANE, TILE)
        x, y = _at(bridge["x_min"], top)
        picture.rect(x, y - 3, bridge["width_tiles"] * TILE, depth + 6, BRIDGE, radius=3)


def _building(picture: Picture, unit: Unit) -> None:
    x, y = _at(unit.x, unit.y)
    side, colour = max(unit.side - TOWER_GAP - bool(unit.card) / 2, 1) * TILE, COLOURS[unit.seat]
    fill = mixed(BACKGROUND, colour, 0.25 if unit.faint else 0.5)
    edge = FORM_COLOURS.get(unit.form, colour)
    picture.rect(x - side / 2, y - side / 2, side, side, fill, edge, 2, radius=5)
    if unit.kind == "king":
        picture.polygon(placed(CROWN, x, y - 16, 9), YELLOW)
    label = unit.card.name if unit.card else unit.hitpoints
    picture.text(x, y, label, 10 if unit.card else 13, align="center", fit=side - 4)
    share = unit.hitpoints / max(unit.full_hitpoints, 1)
    bar(picture, x - side / 2 + 4, y + side / 2 - 9, side - 8, 4, share, GREEN)


def _troop(picture: Picture, unit: Unit) -> None:
    x, y = _at(unit.x, unit.y)
    radius, colour = max(unit.radius * TILE, 6), COLOURS[unit.seat]
    if unit.flying:
        picture.circle(x, y, radius * 0.7, faded(BACKGROUND, 0.6))
        y -= FLYING_HEIGHT * TILE
    fill = faded(colour, 0.4) if unit.faint else colour
    picture.circle(x, y, radius, fill, INK if unit.flying else BACKGROUND, 1.5)
    if unit.form:
        picture.circle(x, y, radius + 2.5, "", FORM_COLOURS[unit.form], 2)
    if unit.card:
        ink = INK if unit.faint else BACKGROUND
        picture.text(x, y, _initials(unit.card.name), 10, ink, "center", 2 * radius - 2, "bold")
    if unit.hitpoints < unit.full_hitpoints:
        share = unit.hitpoints / unit.full_hitpoints
        bar(picture, x - radius, y - radius - 5, 2 * radius, 3, share, GREEN)


def _initials(name: str) -> str:
    words = re.findall(r"\w+", name.removeprefix("The ").replace(".", ""))
    return words[0][:2].title() if len(words) == 1 else words[0][0] + words[1][0]


def _spell(picture: Picture, spell: Flight) -> None:
    x, y = _at(min(max(spell.x, 0), COLUMNS), min(max(spell.y, 0), ROWS))
    picture.circle(x, y, SPELL_RADIUS * TILE, faded(YELLOW, 0.3), COLOURS[spell.seat], 2)
    if spell.card:
        picture.text(x, y, spell.card.name, 10, align="center", fit=2 * SPELL_RADIUS * TILE)


def _panel(picture: Picture, seat: int, side: Side, you: int | None) -> None:
    top = _panel_top(seat)
    left, inner = PANEL_X + MARGIN, PANEL_WIDTH - 2 * MARGIN
    picture.rect(PANEL_X, top, PANEL_WIDTH, PANEL_HEIGHT, PANEL, radius=8)
    name = SEAT_NAMES[seat] + " (you)" * (seat == you)
    picture.text(left, top + 24, name, 18, COLOURS[seat], style="bold")
    for crown in range(CROWNS_TO_WIN):
        x: float = left + inner - 12 - 30 * (CROWNS_TO_WIN - 1 - crown)
        picture.polygon(placed(CROWN, x, top + 24, 11), YELLOW if crown < side.crowns else RULE)
    if side.hand is None or side.elixir is None:
        return
    for hand_slot, (card, cost) in enumerate(side.hand[:HAND_SIZE]):
        x, y, *_ = _card_box(seat, hand_slot)
        ready = card is not None and 0 <= cost <= side.elixir
        fill = mixed(PANEL, COLOURS[seat], 0.3) if ready else BACKGROUND
        picture.rect(
            x, y, CARD_WIDTH, CARD_HEIGHT, fill, COLOURS[seat] if ready else RULE, radius=6
        )
        if card:
            _card_face(
                picture, x + CARD_WIDTH / 2, y, side.name_of(card), cost, INK if ready else MUTED
            )
    bar(picture, left, top + 136, inner, 14, side.elixir / FULL_ELIXIR, PURPLE)
    picture.text(left, top + 176, f"Elixir {side.elixir:.1f}", 14)
    if side.next_card:
        following = f"Next: {side.next_card.name}"
        picture.text(left + inner, top + 176, following, 14, MUTED, "right", inner * 0.65)


def _abilities(picture: Picture, seat: int, side: Side) -> None:
    for at, (card, cost) in enumerate(side.abilities):
        words = f"Ability: {card.name} ({cost})"
        picture.text(PANEL_X + MARGIN, _ability_y(seat, at), words, 13, YELLOW)


def _card_face(picture: Picture, x: float, top: float, name: str, cost: int, ink: str) -> None:
    picture.circle(x, top + 18, 11, PURPLE)
    picture.text(x, top + 18, cost if cost >= 0 else "?", 13, BACKGROUND, "center", style="bold")
    lines = name.split(" ", 1)
    for at, line in enumerate(lines):
        y = top + 57 - 7 * len(lines) + 14 * at
        picture.text(x, y, line, 12, ink, "center", CARD_WIDTH - 6)
