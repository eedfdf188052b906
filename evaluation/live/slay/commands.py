"""Which commands a state allows, and which are safest. This reads the message alone."""

from __future__ import annotations

from typing import Any

RIGHT_BUTTON = ("proceed", "confirm")
LEFT_BUTTON = ("skip", "leave", "cancel", "return")
#: Screens whose left button leaves. On the others it undoes a step.
LEFT_LEAVES = ("CARD_REWARD", "SHOP_SCREEN")
#: Longer than any list of the game's. The rest is dropped, so that no message takes long.
MAX_LIST_LENGTH = 400


def part(holder: Any, *keys: str) -> dict[str, Any]:
    """The object under these keys, or an empty one."""
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def items(holder: dict[str, Any], key: str) -> list[Any]:
    """The list under this key, or an empty one."""
    value = holder.get(key)
    return value[:MAX_LIST_LENGTH] if isinstance(value, list) else []


def _living(state: dict[str, Any]) -> list[int]:
    monsters = map(part, items(part(state, "combat_state"), "monsters"))
    return [
        place
        for place, monster in enumerate(monsters)
        if not (monster.get("is_gone") or monster.get("half_dead"))
        and monster.get("current_hp") != 0
    ]


def _plays(state: dict[str, Any], aimed_only: bool) -> list[str]:
    """A target that a card does not need is ignored, so it does no harm."""
    plays, living = [], _living(state)
    for place, card in enumerate(map(part, items(part(state, "combat_state"), "hand")), 1):
        if card.get("is_playable") is False:
            continue
        if not card.get("has_target"):
            plays.append(f"play {place}")
        if card.get("has_target") or not aimed_only:
            plays += [f"play {place} {target}" for target in living]
    return plays


def _potions(state: dict[str, Any]) -> list[str]:
    uses = []
    for slot, potion in enumerate(map(part, items(state, "potions"))):
        if potion.get("can_use"):
            uses += [f"potion use {slot}", *(f"potion use {slot} {aim}" for aim in _living(state))]
        if potion.get("can_discard"):
            uses.append(f"potion discard {slot}")
    return uses


def _choices(state: dict[str, Any]) -> list[str]:
    return [f"choose {place}" for place in range(len(items(state, "choice_list")))]


def _buttons(message: dict[str, Any], spellings: tuple[str, ...]) -> list[str]:
    return [word for word in spellings if word in items(message, "available_commands")]


def is_allowed(command: str, message: dict[str, Any]) -> bool:
    state, verb = part(message, "game_state"), command.partition(" ")[0]
    for spellings in (RIGHT_BUTTON, LEFT_BUTTON):
        if verb in spellings:
            return bool(_buttons(message, spellings))
    if verb not in items(message, "available_commands"):
        return False
    if verb == "play":
        return command in _plays(state, aimed_only=False)
    if verb == "potion":
        return command in _potions(state)
    return verb != "choose" or command in _choices(state)


def safest_first(message: dict[str, Any]) -> list[str]:
    """What moves a run on with no knowledge of the screen. None of it uses or loses a potion."""
    state = part(message, "game_state")
    screen, choices = state.get("screen_type"), _choices(state)
    if screen == "EVENT":
        choices.reverse()  # The last option is most often the way out.
    if screen == "GRID":
        # Choosing a picked card would put it back.
        picked = items(part(state, "screen_state"), "selected_cards")
        cards = items(part(state, "screen_state"), "cards")
        repeats = {f"choose {place}" for place, card in enumerate(cards) if card in picked}
        choices.sort(key=repeats.__contains__)
    left = _buttons(message, LEFT_BUTTON)
    leaving, undoing = (left, []) if screen in LEFT_LEAVES else ([], left)
    commands = [*_plays(state, aimed_only=True), "end", *_buttons(message, RIGHT_BUTTON)]
    commands += [*leaving, *choices, *undoing]
    offered = items(message, "available_commands")
    return [command for command in commands if command.partition(" ")[0] in offered]
