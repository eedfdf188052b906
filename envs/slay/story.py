"""How each of Slay's envs tells its story.

A step can hold much that the seat never sees: the fights of slay/Run-v4, and the screens between
those of slay/Combat-v2. A teller plays that again in a copy of the run, so the game is not touched.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from _sparring_native import slay

from envs.agents.bots import HEURISTIC
from envs.agents.policies import ExportBot
from envs.agents.protocol import name_of
from envs.agents.thoughts import usual_thought
from envs.batch import Batch
from envs.errors import SparringError
from envs.pictures import Picture
from envs.slay.agents import ClimbSearchBot, FightSearchBot, RunSearchBot
from envs.slay.climb_batch import CLIMB_ID
from envs.slay.journal import Journal
from envs.slay.picture.fight import HEROES
from envs.slay.screens import ending_text
from envs.slay.view import View
from envs.story import Beat, Scene, Side, Teller, Thought

STAKES = "Prospects after the fight (0 is death, 1 full HP and no potions)"
OTHER_FIGHTER = "Chance of winning beside the fighter that it learnt with"
SEARCH_TOP = "The search's chance of winning after each"


class SlayTeller(Teller, ABC):
    chapter_name = "Floor"
    has_equal_moves = True
    #: The position that it tells of.
    view: View

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self.game: Any = batch.searched
        self.journal = Journal()
        self._actions_told = 0

    @abstractmethod
    def look(self) -> None:
        """Sets `view` to the batch's position, if the batch still holds that."""

    @abstractmethod
    def play(self, actions: Sequence[int]) -> Iterator[Scene]:
        """Moves `view` through the engine's actions since the last call, which may be none."""

    def note(self) -> str:
        """Who plays the rest of the game."""
        return ""

    def sides(self) -> list[Side]:
        self.look()
        character = self.view.run.character
        return [Side(character.title(), HEROES[character][0], self.note())]

    def beat(self) -> Beat:
        self.look()
        return self.journal.beat(self.view)

    def move_name(self, seat: int, action: np.ndarray) -> str:
        return self.view.action_words(int(action[0]))

    def thought(self, agent: Any, seat: int, action: np.ndarray, usual: Thought) -> Thought:
        return _thought(self, self.view, agent, action, usual)

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        move = self.view.move_for(int(actions[0][0])) if actions else None
        return self.view.picture(self.ending(), move, self.journal.route)

    def ending(self) -> str:
        return str(self.game.ending(0))

    def scenes(self) -> Iterator[Scene]:
        actions = self.game.actions_played(0)[self._actions_told :].tolist()
        self._actions_told += len(actions)
        try:
            yield from self.play(actions)
        except SparringError:
            # A move that overflowed the engine does so again, and the game's ending says so.
            if not self.game.failure(0):
                raise

    def reason(self) -> str:
        out = self.batch.buffers
        if not (out.ended[0] and out.game_over[0]):
            return ""
        if out.truncated[0] or self._is_capped():
            return self.ending()
        return self.journal.reason()

    def _is_capped(self) -> bool:
        return False

    def _advance(self, move: str | None) -> None:
        if move is not None:
            self.journal.note(self.view, move)
        self.view = self.view.after(move)

    def _scene(self, move: str | None, player: str = "", thought: Thought | None = None) -> Scene:
        view = self.view
        beat = self.journal.beat(view)
        draw = partial(view.picture, "", move, self.journal.route)
        words = "" if move is None else view.move_words(move)
        return Scene(draw, beat, words, player, 0, thought or Thought())


class CombatTeller(SlayTeller):
    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self.chapter_name = "Turn" if self.game.has_lone_fights else "Floor"

    def look(self) -> None:
        if not self.batch.buffers.ended[0]:
            self.view = self.game.view(0)

    def note(self) -> str:
        return "" if self.view.is_lone else f"choices between fights by {HEURISTIC}"

    def ending(self) -> str:
        run = self.view.run
        return ending_text(run) if run.outcome else super().ending()

    def play(self, actions: Sequence[int]) -> Iterator[Scene]:
        out = self.batch.buffers
        if not actions:
            yield from self._between_fights()
            return
        if (move := self.view.move_for(actions[0])) is not None:
            self._advance(move)
        if out.game_over[0] and out.terminated[0] and not self.view.is_lone:
            yield self._scene(None)
            yield from self._between_fights()

    def _between_fights(self) -> Iterator[Scene]:
        self._advance(None)
        while not (self.view.in_fight or self.view.run.outcome):
            yield self._scene(move := self.view.run.heuristic(), HEURISTIC)
            self._advance(move)


class ClimbTeller(SlayTeller):
    def look(self) -> None:
        if not self.game.failure(0):
            self.view = self.game.view(0)

    def _is_capped(self) -> bool:
        return bool(self.game.fight_cap(0))

    def play(self, actions: Sequence[int]) -> Iterator[Scene]:
        self._advance(self.view.move_for(actions[0]))
        if self.view.fight_outcome == "loss":
            yield self._scene(None)


class RunTeller(ClimbTeller):
    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._fighter = _fighter_name(self.game)
        #: For each of the fighter's moves in this step.
        self._thoughts: deque[Thought] = deque()
        if fights := self.game.fights:
            fights.on_choice = self._on_fighters_choice

    def close(self) -> None:
        if fights := self.game.fights:
            fights.on_choice = None

    def note(self) -> str:
        return f"fights played by {self._fighter}"

    def thought(self, agent: Any, seat: int, action: np.ndarray, usual: Thought) -> Thought:
        thought = super().thought(agent, seat, action, usual)
        fighter = self.game.fighter
        is_as_learnt = isinstance(fighter, FightSearchBot) or _critic(fighter) == "stakes"
        if is_as_learnt or thought.win_chance is None:
            return thought
        return replace(thought, value=thought.win_chance, value_name=OTHER_FIGHTER, win_chance=None)

    def _on_fighters_choice(self, actions: np.ndarray, memory: np.ndarray) -> None:
        fights, action = self.game.fights, actions[0, 0]
        teller = _FightNames(fights, self.game.view(0))
        usual = usual_thought(teller, fights.agent, 0, action, memory[0, 0])
        self._thoughts.append(_thought(teller, teller.view, fights.agent, action, usual))

    def play(self, actions: Sequence[int]) -> Iterator[Scene]:
        self._advance(self.view.move_for(actions[0]))
        fighters, moves = deque(actions[1:]), 0
        while (view := self.view).in_fight:
            thought = None
            if view.fight_outcome:
                move, moves = None, -1
            elif fighters:
                move, thought = view.move_for(fighters.popleft()), self._thoughts.popleft()
            elif self.game.fights or slay.story.is_at_cap(view.run, moves):
                return
            else:
                move = slay.story.heuristic_move(view.run)
            yield self._scene(move, self._fighter, thought)
            self._advance(move)
            moves += 1


TELLERS = {"combat": CombatTeller, "run": RunTeller, "climb": ClimbTeller}


class _FightNames(Teller):
    """Names the moves of slay/Run-v4's fighter, whose batch shows one position of a fight."""

    has_equal_moves = True

    def __init__(self, fights: Batch, view: View) -> None:
        super().__init__(fights, [""], None)
        self.view = view

    def move_name(self, seat: int, action: np.ndarray) -> str:
        return self.view.action_words(int(action[0]))


def _fighter_name(runs: Any) -> str:
    """A replay is for sharing, so it has only the end of a path."""
    source = runs.made_from[1].get("combat") if runs.made_from else None
    name = name_of(source if isinstance(source, str | os.PathLike) else runs.fighter or HEURISTIC)
    return Path(*Path(name).parts[1:][-2:]).as_posix() if Path(name).is_absolute() else name


def _thought(teller: Teller, view: View, agent: Any, action: np.ndarray, usual: Thought) -> Thought:
    chooser = _chooser(agent, view)
    if isinstance(chooser, FightSearchBot):
        return _search_thought(chooser, view, int(action[0]))
    if chooser is not agent and not getattr(chooser, "memory_size", 0):
        usual = usual_thought(teller, chooser, 0, action)
    critic = _critic(chooser)
    if usual.value is None or critic is None:
        return usual
    if critic == "stakes" or (critic == "both" and view.in_fight):
        return replace(usual, value_name=STAKES)
    return replace(usual, value=None, value_name="", win_chance=min(max(usual.value, 0), 1))


def _chooser(agent: Any, view: View) -> Any:
    """A search may leave what is between fights to another agent."""
    if isinstance(agent, RunSearchBot):
        return agent.chooser
    if isinstance(agent, ClimbSearchBot) and agent.between and not view.in_fight:
        return agent.between
    return agent


def _critic(agent: Any) -> str | None:
    """What a policy's value is, if it is no return: "stakes", "chance", or "both" by turns."""
    if not isinstance(agent, ExportBot):
        return None
    meta = agent.policy.meta
    network = (meta.get("network") or {}).get("architecture")
    if meta["env_id"] == CLIMB_ID and network in ("auto", "climb"):
        return "both"
    return meta.get("critic")


def _search_thought(search: FightSearchBot, view: View, action: int) -> Thought:
    if view.in_fight:
        plan = [] if view.fight_outcome else search.plan(0, view.run)
        return Thought(line=_line_words(view, plan) if plan[:1] == [action] else [])
    if len(view.menu) == 1:  # It was not asked.
        return Thought()
    choices = search.weighed(0, view.run)
    # Where it imagined nothing, the policy chose, and the other choices' chances are unknown.
    top = [(view.action_words(each.action), each.win_chance) for each in choices if each.worlds]
    return Thought(top, SEARCH_TOP * bool(top), win_chance=choices[0].win_chance)


def _line_words(view: View, plan: Sequence[int]) -> list[str]:
    """Each move is named in its own position. All but the last turn out in only one way."""
    words = [view.action_words(plan[0])]
    for played, action in pairwise(plan):
        view = view.after(view.move_for(played))
        if view.move_for(action) is None:
            break
        words.append(view.action_words(action))
    return words
