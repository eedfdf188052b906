"""Which commands a message of the mod's allows, which are safest, and a guard against loops."""

from __future__ import annotations

from collections import Counter
from typing import Any

RIGHT_BUTTON = ("proceed", "confirm")
LEFT_BUTTON = ("skip", "leave", "cancel", "return")
#: Screens whose left button leaves. On the others it undoes a step.
LEFT_LEAVES = ("CARD_REWARD", "SHOP_SCREEN")
#: Longer than any list of the game's. The rest is dropped, so that no message takes long.
MAX_LIST_LENGTH = 400
#: How often one command may answer one state. Match and Keep's five tries can all look alike.
MAX_REPEATS, MAX_WAITS = 5, 20
#: Commands in one turn of a fight, or between the fights of a floor. A loop may repeat no state.
MAX_IN_A_TURN = 1000
VOLATILE = ("uuid", "is_playable")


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
        choices.reverse()  # The last option most often leaves.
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


def _without_volatile(value: Any) -> Any:
    if isinstance(value, dict):
        return [_without_volatile(value[key]) for key in sorted(value) if key not in VOLATILE]
    return [_without_volatile(item) for item in value] if isinstance(value, list) else value


def _digest(state: dict[str, Any]) -> int:
    fight = part(state, "combat_state")
    seen = [state.get(key) for key in ("screen_type", "choice_list", "current_hp", "gold")]
    seen += [state.get("potions"), len(items(state, "deck")), len(items(state, "relics"))]
    seen += [_without_volatile(state.get("screen_state")), fight.get("player")]
    seen += [fight.get("monsters"), len(items(fight, "draw_pile"))]
    seen += [[part(card).get(key) for key in ("id", "cost")] for card in items(fight, "hand")]
    return hash(repr(seen))


class LoopGuard:
    """Keeps the bot from looping, on any screen."""

    def __init__(self) -> None:
        self._turn = ""
        self._state = 0
        self._sent: Counter[tuple[int, str]] = Counter()
        self._total = 0
        self._last: tuple[int, str] | None = None

    def see(self, state: dict[str, Any]) -> None:
        turn = repr((state.get("floor"), part(state, "combat_state").get("turn")))
        if turn != self._turn:
            self._turn, self._total = turn, 0
            self._sent.clear()
        self._state, self._last = _digest(state), None

    def overrun(self) -> bool:
        """Whether the turn has gone on for so long that it must simply be left."""
        return self._total >= MAX_IN_A_TURN

    def allows(self, command: str) -> bool:
        if self._total >= 2 * MAX_IN_A_TURN or (self.overrun() and command.startswith("play")):
            return False
        most = MAX_WAITS if command.startswith("wait") else MAX_REPEATS
        return self._sent[self._state, command] < most

    def record(self, command: str) -> None:
        self._last = (self._state, command)
        self._sent[self._last] += 1
        self._total += 1

    def forbid_last(self) -> None:
        """The game refused or ignored the last command, so that state will not get it again."""
        if self._last and not self._last[1].startswith("wait"):
            self._sent[self._last] = MAX_REPEATS
