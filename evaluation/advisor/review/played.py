"""A run that was played here as a story: one of our replays, or the live bot's log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from _sparring_native import slay

from envs.errors import SparringError
from envs.slay.batch import COMBAT_ID
from envs.slay.climb_batch import CLIMB_ID
from envs.slay.content import LAST_ACT, name_of
from envs.slay.leaves import RUN_ID
from envs.slay.options import read_character
from envs.slay.positions import Follower, Position
from envs.slay.screens import action_text
from evaluation.advisor.review.story import (
    BOSS_CHEST,
    DOOR,
    NEOW,
    ROOMS,
    Battle,
    Decision,
    Story,
    Visit,
    aiming_at,
    at_the_door,
    before_second_boss,
)
from evaluation.replays.playback import play_back
from evaluation.replays.replay import Replay
from evaluation.replays.schema import Step, fit_name


class Diary:
    """Follows a run's positions in order, and writes its story."""

    def __init__(self, first: slay.Run, final_act: int | None, is_joined: bool) -> None:
        """`is_joined` if the first position may be in the middle of a fight."""
        self._joined = first if is_joined else None
        character = read_character(first.character)
        self.story = Story(character, first.ascension, final_act or first.final_act)
        #: The fight under way: as it began, and its moves so far.
        self._fight: slay.Run | None = None
        self._moves: list[tuple[slay.Run, str]] = []

    def see(self, run: slay.Run, action: str | None = None) -> None:
        story, is_fighting = self.story, run.screen == "combat"
        if story.outcome != "unfinished":
            return
        fight = self._fight
        if fight and (
            not is_fighting or (run.floor, run.encounter) != (fight.floor, fight.encounter)
        ):
            self._end_fight(fight, run)
        if run.act > story.final_act:
            story.outcome = "won"
            return
        self._visit(run)
        if run.outcome:
            story.outcome = "lost" if run.outcome == "loss" else story.outcome
            story.outcome = (
                "won" if run.outcome == "win" and run.act == story.final_act else story.outcome
            )
        elif is_fighting:
            self._fight = self._fight or run
            self._moves += [(run, action)] if action else []
        elif action:
            story.decisions.append(Decision(run.floor, run, action))

    def die(self) -> None:
        """For a run whose last position is not known."""
        if self._fight:
            self._add_battle(self._fight, 0, self._fight.state()["potions"])
        self.story.visits[-1].hp, self.story.visits[-1].run = 0, None
        self.story.outcome = "lost"

    def _visit(self, run: slay.Run) -> None:
        visits = self.story.visits
        if not visits or visits[-1].floor != run.floor:
            room = ROOMS.get(run.room or "", DOOR if run.act == LAST_ACT else "")
            room = BOSS_CHEST if run.screen == "boss_relic" else room
            visits.append(Visit(run.floor, run.act, room if run.floor else NEOW))
        visit, state = visits[-1], run.state()
        if run.screen == "combat":
            visit.what = name_of("encounters", str(run.encounter))
        elif run.screen == "event" and run.floor and not visit.what:
            visit.what = name_of("events", str(run.event))
        visit.act, visit.max_hp, visit.gold = run.act, state["max_hp"], state["gold"]
        visit.hp = 0 if run.outcome == "loss" else state["hp"]
        visit.run = None if run.screen in ("combat", "over") else run

    def _end_fight(self, fight: slay.Run, after: slay.Run) -> None:
        state, visit = after.state(), self.story.visits[-1]
        held = fight.state()["potions"]
        is_next_boss = after.screen == "combat" and after.floor == fight.floor + 1
        if after.outcome == "loss" and after.floor == fight.floor:
            self._add_battle(fight, 0, held)
        # Act 4 begins with healing, which hides what Act 3's last boss took.
        elif after.act == fight.act and (after.floor == fight.floor or is_next_boss):
            drunk = Counter(held) - Counter(state["potions"])
            self._add_battle(fight, state["hp"], [*drunk.elements()])
            visit.hp = state["hp"]
            if is_next_boss and fight.room == "B":
                visit.run = before_second_boss(after, after.encounter)
        self._fight, self._moves = None, []

    def _add_battle(self, fight: slay.Run, hp_after: int, potions: list[Any]) -> None:
        moves = tuple(self._moves)
        if fight is self._joined:
            position, hp = (
                Position.of(aiming_at(fight, self.story.final_act)),
                fight.fight_state()["hp"],
            )
            self.story.battles.append(Battle(fight.floor, position, None, hp, hp_after, moves))
            return
        hero = at_the_door(fight.before_fight(), self.story.final_act, [*filter(None, potions)])
        hp = fight.state()["hp"]
        self.story.battles.append(Battle(fight.floor, hero, fight.encounter, hp, hp_after, moves))


def replay_story(replay: Replay, origin: str, final_act: int | None) -> Story:
    env = replay.header.env
    if env not in (COMBAT_ID, RUN_ID, CLIMB_ID):
        raise SparringError(
            f"{origin} is a replay of {fit_name(env)}, and the advisor knows only Slay the Spire. "
            "Watch it with sparring play --replay."
        )
    is_terminal = replay.header.made_by == "terminal"
    is_lone = env == COMBAT_ID and replay.header.options.get("fight") and not is_terminal
    positions = _in_terminal if is_terminal else _in_fights if env == COMBAT_ID else _in_runs
    seen: list[tuple[slay.Run, str | None]] = []
    playback = play_back(replay, watch=lambda game, step: seen.extend(positions(game, step)))
    if not seen:
        raise SparringError(f"{origin} cannot be reviewed. {playback}")
    story = _lone_fight(seen) if is_lone else _follow(seen, final_act, is_terminal).story
    if not playback:
        story.notes.append(f"{playback} The review stops there.")
    if env == COMBAT_ID and not (is_terminal or is_lone):
        story.notes.append("The heuristic made the choices between fights.")
    return story


def _follow(
    seen: list[tuple[slay.Run, str | None]], final_act: int | None, is_joined: bool
) -> Diary:
    diary = Diary(seen[0][0], final_act, is_joined)
    for run, action in seen:
        diary.see(run, action)
    return diary


def _in_terminal(game: Any, step: Step) -> Iterator[tuple[slay.Run, str | None]]:
    run, names = game.run.copy(), [move.name for move in step.moves]
    # A choice of several cards has too many actions to look through.
    legal = (action for action in run.legal() if not action.startswith(("pick_many", "match")))
    yield run, next((each for each in legal if [fit_name(action_text(run, each))] == names), None)


def _in_runs(batch: Any, step: Step) -> Iterator[tuple[slay.Run, str | None]]:
    run, action = batch.searched.run(0), _action(step)
    if run.screen == "combat":
        yield run, None if run.fight_outcome else slay.story.move_for(run, action)
        return
    choice = dict(enumerate(slay.macro.menu(run))).get(action)
    yield run, choice
    # In slay/Run-v4, a whole fight lies between two steps.
    if choice:
        (following := run.copy()).apply(choice)
        yield from [(following, None)] * (following.screen == "combat")


def _in_fights(batch: Any, step: Step) -> Iterator[tuple[slay.Run, str | None]]:
    """slay/Combat-v2 shows nothing between fights, so the heuristic plays there again."""
    if not step.moves:
        return
    run, is_lone = slay.story.run_in(batch.searched._core, 0)
    move = None if run.fight_outcome else slay.story.move_for(run, _action(step))
    yield run.copy(), move
    if move:
        run.apply(move)
    if run.fight_outcome and is_lone:
        yield run, None
    elif run.fight_outcome:
        run.finish_fight()
        while run.screen not in ("combat", "over"):
            yield run.copy(), (choice := run.heuristic())
            run.apply(choice)
        yield run, None


def _action(step: Step) -> int:
    return next((action for move in step.moves for action in move.action), -1)


def _lone_fight(seen: list[tuple[slay.Run, str | None]]) -> Story:
    first, last = seen[0][0], seen[-1][0]
    story = Story(read_character(first.character), first.ascension, max(first.final_act, first.act))
    if last.fight_outcome and not first.fight_outcome:
        story.outcome = "lost" if last.fight_outcome == "loss" else "won"
        hp, left = (max(run.fight_state()["hp"], 0) for run in (first, last))
        moves = tuple((run, move) for run, move in seen if move)
        story.battles.append(Battle(first.floor, Position.of(first), None, hp, left, moves))
    return story


def log_runs(lines: Iterable[Mapping[str, Any]]) -> Iterator[list[Mapping[str, Any]]]:
    """The game's messages in the live bot's log, run by run."""
    messages: list[Mapping[str, Any]] = []
    for line in lines:
        message = line.get("message")
        if isinstance(message, dict) and isinstance(state := message.get("game_state"), dict):
            if messages and state.get("seed") != messages[-1]["game_state"].get("seed"):
                yield messages
                messages = []
            messages.append(message)
    yield from [messages] * bool(messages)


def log_story(messages: list[Mapping[str, Any]], origin: str, final_act: int | None) -> Story:
    follower = Follower(final_act)
    positions: list[Position] = []
    for message in messages:
        with suppress(SparringError):
            positions += filter(None, [follower.read(message)])
    if not positions:
        raise SparringError(f"{origin} has no position of that run. Give the log of a played one.")
    runs = [position.run for position in positions]
    goal = final_act or max(run.final_act for run in runs)
    actions = [*map(_action_between, runs, runs[1:]), None]
    diary = _follow([*zip(runs, actions, strict=True)], goal, is_joined=True)
    ending = messages[-1]["game_state"].get("screen_state")
    if diary.story.outcome == "unfinished" and isinstance(ending, dict) and "victory" in ending:
        if not ending["victory"]:
            diary.die()
        elif runs[-1].act >= goal:
            diary.story.outcome = "won"
    diary.story.notes += dict.fromkeys(note for each in positions for note in each.left_out)
    diary.story.notes.append("A choice is judged only where what follows in the log tells it.")
    return diary.story


def _action_between(run: slay.Run, following: slay.Run) -> str | None:
    """The one choice that leads there. A log's commands count the game's buttons, not ours."""

    def visible(run: slay.Run) -> tuple[Any, ...]:
        state = run.state()
        relics = [relic for relic, _ in state["relics"]]
        place = run.position if run.screen != "boss_relic" else None
        return sorted(state["deck"]), relics, state["gold"], state["hp"], state["keys"], place

    if run.screen == "combat" or (wanted := visible(following)) == visible(run):
        return None
    found = []
    for action in slay.macro.menu(run):
        (trial := run.copy()).apply(action)
        found += [action] * (visible(trial) == wanted)
    return found[0] if len(found) == 1 else None
