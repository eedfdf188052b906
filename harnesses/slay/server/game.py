"""The stand-in for the game and its mod: a command goes in, and at most one message comes out."""

from __future__ import annotations

import random
import re

from _sparring_native import slay, slay_live

from harnesses.slay.server import rooms
from harnesses.slay.server.fights import Fight
from harnesses.slay.server.state import AIMED_POTIONS, TENTH_CARD, Json, Screen, Script, Session

MENU = {"available_commands": ["start", "state"], "ready_for_command": True, "in_game": False}
FIRST_BOSS_WITHOUT_REWARDS, HEART_PAGES = 3, 4
CONFIRM, CANCEL = {"proceed", "confirm"}, {"return", "skip", "cancel", "leave"}
HIGHEST_ASCENSION = 20
CLASSES = ("ironclad", "the_silent", "silent", "defect", "watcher")


class Refused(Exception):
    """Its text is the mod's `error`."""


def _word(words: list[str], at: int) -> str:
    if at >= len(words):
        raise Refused(f"Argument missing in command {' '.join(words)}.")
    return words[at]


def _number(words: list[str], at: int, count: int) -> int:
    if not re.fullmatch("-?[0-9]+", _word(words, at)):
        raise Refused(f"Invalid argument {words[at]} in command {' '.join(words)}.")
    if not 0 <= int(words[at]) < count:
        raise Refused(f"Index {words[at]} out of bounds in command {' '.join(words)}.")
    return int(words[at])


def _check_play(words: list[str], fight: Json) -> None:
    place = (_number(words, 1, TENTH_CARD + 1) or TENTH_CARD) - 1
    if place >= len(fight["hand"]):
        raise Refused(f"Index {place + 1} out of bounds in command {' '.join(words)}.")
    card, monsters = fight["hand"][place], fight["monsters"]
    target = monsters[_number(words, 2, len(monsters))] if len(words) > 2 else None
    if not card["is_playable"] or (target and target["is_gone"]):
        raise Refused("Selected card cannot be played with the selected target.")
    if card["has_target"] and not target:
        raise Refused("Selected card requires an enemy target.")


def _check_potion(words: list[str], state: Json) -> None:
    if _word(words, 1) not in ("use", "discard"):
        raise Refused(f"Invalid argument {words[1]} in command {' '.join(words)}.")
    potion = state["potions"][_number(words, 2, len(state["potions"]))]
    if potion["id"] == "Potion Slot":
        raise Refused("No potion in the selected slot.")
    if not potion[f"can_{words[1]}"]:
        raise Refused(f"Selected potion cannot be {'used' if words[1] == 'use' else 'discarded'}.")
    if words[1] == "use" and potion["id"] in AIMED_POTIONS:
        _number(words, 3, len(state["combat_state"]["monsters"]))


def checked(line: str, message: Json) -> list[str]:
    """The mod's checks. Gives the words, with buttons as `confirm` and `cancel`, or raises."""
    words, offered = line.lower().split() or [""], set(message["available_commands"])
    spellings = next((each for each in (CONFIRM, CANCEL) if words[0] in each), {words[0]})
    if not spellings & offered:
        raise Refused(f"Invalid command: {words[0]}. Possible commands: {sorted(offered)}")
    state = message.get("game_state", {})
    if words[0] == "play":
        _check_play(words, state["combat_state"])
    elif words[0] == "potion":
        _check_potion(words, state)
    elif words[0] == "choose":
        name = " ".join(words[1:])
        if name in state["choice_list"]:
            return ["choose", str(state["choice_list"].index(name))]
        _number(words, 1, len(state["choice_list"]))
    elif words[0] == "wait":
        _number(words, 1, 2**31)
    elif words[0] == "start":
        if _word(words, 1) not in CLASSES or not re.fullmatch("[a-z0-9]*", "".join(words[3:4])):
            raise Refused(f"Invalid argument in command {line}.")
        _number([*words, "0"], 2, HIGHEST_ASCENSION + 1)
    if spellings in (CONFIRM, CANCEL):
        return ["confirm" if spellings is CONFIRM else "cancel"]
    return words


def _fight(session: Session) -> Script:
    run = session.run
    yield from Fight(session).play()
    escaped, last_boss = run.fight_outcome == "escape", run.room == "B"
    last_boss &= run.act >= FIRST_BOSS_WITHOUT_REWARDS
    session.stolen_gold = slay_live.fight(run)["stolen_gold"] > 0
    run.finish_fight()
    session.stolen_gold &= run.screen == "rewards"
    if escaped and run.screen == "map":
        yield from session.ask(Screen("COMBAT_REWARD", {"rewards": []}, buttons=("proceed",)))
    if last_boss and run.outcome != "loss":
        yield from session.ask(Screen("COMPLETE", buttons=("proceed",)))
        if run.screen != "combat":
            yield from rooms.story(session, "Spire Heart", HEART_PAGES)


def _event(session: Session) -> Script:
    """From its first page, or from the page that the run is on, to where it leads."""
    run, event = session.run, session.run.event or ""
    while run.screen == "event":
        yield from rooms.choose_option(session)
    if run.screen == "grid":
        yield from rooms.grid(session)
    offer = run.offer()
    if run.floor == 0 and offer.get("cards") and not offer.get("gold"):
        yield from rooms.lone_card_reward(session)
    if run.screen == "map":
        yield from rooms.story(session, event, 1, "Leave")


def _shop(session: Session) -> Script:
    is_open = yield from rooms.shop_room(session)
    while is_open and session.run.screen != "map":
        if session.run.screen == "shop":
            is_open = yield from rooms.shop(session)
        else:
            yield from SCRIPTS[session.run.screen](session)


SCRIPTS = {
    "map": rooms.walk,
    "event": _event,
    "combat": _fight,
    "rewards": rooms.rewards,
    "grid": rooms.grid,
    "shop": _shop,
    "rest": rooms.campfire,
    "chest": rooms.chest,
    "boss_relic": rooms.boss_chest,
}


def _whole_run(session: Session, floor: int) -> Script:
    while session.run.screen != "over":
        if session.run.floor != floor and (event := session.run.event):
            yield from rooms.story(session, event, rooms.OPENING_PAGES.get(event, 0))
        floor = session.run.floor
        yield from SCRIPTS[session.run.screen](session)
    state = {"victory": session.run.outcome == "win", "score": session.run.floor}
    yield Screen("GAME_OVER", state, buttons=("proceed",))


class Game:
    """Starts at the main menu.

    Args:
        seed: For a run that is started with none.
        old_release: Speak as release 1.2.1 of the mod does.
        final_act: 4 for a profile that has unlocked Act 4.
    """

    def __init__(self, seed: int = 0, old_release: bool = False, final_act: int = 3) -> None:
        self.final_act = final_act
        self._rng, self._old_release = random.Random(seed), old_release
        self.session: Session | None = None
        self._script: Script | None = None
        self._screen: Screen | None = None
        #: The latest state.
        self.message: Json = MENU
        #: Commands that got an error reply, and accepted ones that changed nothing.
        self.refused: list[str] = []
        self.ignored: list[str] = []

    def resume(self, run: slay.Run, seed: int = 0, ascension: int = 0, fresh: bool = False) -> Json:
        """Goes on with a run from wherever it is. A `fresh` event begins with its story."""
        self.session = Session(run, seed, ascension, self._old_release)
        self._script = _whole_run(self.session, -1 if fresh else run.floor)
        return self._show(next(self._script))

    @property
    def over(self) -> bool:
        return self._screen is not None and self._screen.type == "GAME_OVER"

    def send(self, line: str) -> Json | None:
        """The reply to a command."""
        try:
            words = checked(line, self.message)
        except Refused as error:
            self.refused.append(line)
            return {"error": str(error), "ready_for_command": True}
        if words[0] == "state":
            return self.message
        if words[0] == "start":
            ascension = int([*words, "0"][2])
            seed = slay.parse_seed(words[3]) if len(words) > 3 else self._rng.getrandbits(63)
            run = slay.Run(seed, ascension, self.final_act, character=words[1])
            return self.resume(run, seed, ascension, fresh=True)
        # Time passes only in a fight.
        fighting = self._screen is not None and self._screen.type == "NONE"
        if words[0] in ("key", "click") or (words[0] == "wait" and not fighting):
            return self._show(self._screen)
        return self._play(words, line)

    def _play(self, words: list[str], line: str) -> Json | None:
        assert self._script and self.session
        try:
            screen = self._script.send(words)
        except StopIteration:
            self.session = None
            return self._show(None)
        if screen is None or self.session.idled:
            self.session.idled = False
            self.ignored.append(line)
            self.message = {**self.message, "ready_for_command": False}
            return None
        return self._show(screen)

    def _show(self, screen: Screen | None) -> Json:
        self._screen = screen
        self.message = self.session.message(screen) if self.session and screen else MENU
        return self.message
