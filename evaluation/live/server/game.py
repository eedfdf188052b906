"""The game as a bot meets it: a command goes in, and a message comes out, or none."""

from __future__ import annotations

import random
from collections.abc import Generator

from _sparring_native import slay

from evaluation.live.server import events, rooms
from evaluation.live.server.fights import Fight
from evaluation.live.server.listing import Json, Screen
from evaluation.live.server.protocol import Refused, checked
from evaluation.live.server.stage import Script, Stage

MENU = {"available_commands": ["start", "state"], "ready_for_command": True, "in_game": False}
FIRST_BOSS_WITHOUT_REWARDS, HEART_PAGES = 3, 4


def _fight(stage: Stage) -> Script:
    run = stage.run
    yield from Fight(stage).play()
    escaped, last_boss = run.fight_outcome == "escape", run.room == "B"
    last_boss &= run.act >= FIRST_BOSS_WITHOUT_REWARDS
    run.finish_fight()
    if escaped and run.screen == "map":
        yield from stage.ask(Screen("COMBAT_REWARD", {"rewards": []}, buttons=("proceed",)))
    if last_boss and run.outcome != "loss":
        yield from stage.ask(Screen("COMPLETE", buttons=("proceed",)))
        if run.screen != "combat":
            yield from events.story(stage, "Spire Heart", HEART_PAGES)


def _event(stage: Stage) -> Script:
    """From its first page, or from the page that the run is on, to where it leads."""
    run, event = stage.run, stage.run.event or ""
    while run.screen == "event":
        yield from events.choose_option(stage)
    if run.screen == "grid":
        yield from rooms.grid(stage)
    offer = run.offer()
    if run.floor == 0 and offer.get("cards") and not offer.get("gold"):
        yield from rooms.lone_card_reward(stage)
    if run.screen == "map":
        yield from events.story(stage, event, 1, "Leave")


def _shop(stage: Stage) -> Script:
    is_open = yield from rooms.shop_room(stage)
    while is_open and stage.run.screen != "map":
        if stage.run.screen == "shop":
            is_open = yield from rooms.shop(stage)
        else:
            yield from SCRIPTS[stage.run.screen](stage)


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


def _whole_run(stage: Stage, floor: int) -> Script:
    while stage.run.screen != "over":
        if stage.run.floor != floor and (event := stage.run.event):
            yield from events.story(stage, event, events.OPENING_PAGES.get(event, 0))
        floor = stage.run.floor
        yield from SCRIPTS[stage.run.screen](stage)
    state = {"victory": stage.run.outcome == "win", "score": stage.run.floor}
    yield Screen("GAME_OVER", state, buttons=("proceed",))


class Game:
    """Starts at the main menu.

    Args:
        seed: For a run that is started with none.
        old_release: Speak as release 1.2.1 of the mod does.
    """

    def __init__(self, seed: int = 0, old_release: bool = False) -> None:
        self._chance, self._old_release = random.Random(seed), old_release
        self.stage: Stage | None = None
        self._script: Generator[Screen | None, list[str], None] | None = None
        self._screen: Screen | None = None
        #: The latest state.
        self.message: Json = MENU
        #: Commands that got an error reply, and accepted ones that changed nothing.
        self.refused: list[str] = []
        self.ignored: list[str] = []

    def resume(self, run: slay.Run, seed: int = 0, ascension: int = 0, fresh: bool = False) -> Json:
        """Goes on with a run from wherever it is. A `fresh` event begins with its story."""
        self.stage = Stage(run, seed, ascension, self._old_release)
        self._script = _whole_run(self.stage, -1 if fresh else run.floor)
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
            seed = slay.parse_seed(words[3]) if len(words) > 3 else self._chance.getrandbits(63)
            return self.resume(slay.Run(seed, ascension), seed, ascension, fresh=True)
        # Time passes only in a fight.
        fighting = self._screen is not None and self._screen.type == "NONE"
        if words[0] in ("key", "click") or (words[0] == "wait" and not fighting):
            return self._show(self._screen)
        return self._play(words, line)

    def _play(self, words: list[str], line: str) -> Json | None:
        assert self._script and self.stage
        try:
            screen = self._script.send(words)
        except StopIteration:
            self.stage = None
            return self._show(None)
        if screen is None or self.stage.idled:
            self.stage.idled = False
            self.ignored.append(line)
            self.message = {**self.message, "ready_for_command": False}
            return None
        return self._show(screen)

    def _show(self, screen: Screen | None) -> Json:
        self._screen = screen
        self.message = self.stage.message(screen) if self.stage and screen else MENU
        return self.message
