"""Turns the official API's events into the env's observations, decisions, rewards and rounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from _sparring_native import tank as native
from robocode_tank_royale.bot_api import BulletState, events

from harnesses.tank.rows import read_setup

Observation = Mapping[str, np.ndarray]


class Learner(Protocol):
    def act(self, observation: Observation, mask: np.ndarray) -> np.ndarray: ...

    def pay(self, reward: float) -> None: ...

    def end_round(self, figures: Mapping[str, float], cut_short_at: Observation | None) -> None: ...


@dataclass
class Round:
    number: int
    #: Of the latest tick.
    turn: int = 0
    #: Whether the bot is dead or the last one alive, so that it has nothing left to decide.
    out: bool = False
    won: bool = False
    #: The turn on which the server has said that it ended.
    ended_on: int | None = None
    #: The reward that the learner has been given so far.
    paid: float = 0.0
    #: Whether it has decisions that the learner has not yet trained on.
    has_decisions: bool = False
    figures: dict[str, float] = field(default_factory=dict)


def _bullet_row(bullet: BulletState) -> tuple[int, int, float, float, float, float]:
    return bullet.bullet_id, bullet.owner_id, bullet.power, bullet.x, bullet.y, bullet.direction


class Player:
    """The server sends from a pool of threads, so neighbouring messages may swap places.

    `seat` is the engine's class for the policy's layout, and `weights` has the reward's weight for
    each of its terms. `report` is given each round's figures.
    """

    def __init__(
        self,
        learner: Learner,
        seat: Any,
        weights: np.ndarray,
        turns_per_step: int,
        report: Callable[[dict[str, float]], None],
    ) -> None:
        self._learner, self._weights, self._report = learner, weights, report
        self._make_seat, self._turns_per_step = seat, turns_per_step
        self._round: Round | None = None
        self._finished = self._id = 0
        self._score = self._first_places = 0.0

    def start_game(self, bot_id: int, setup: Any) -> None:
        self.interrupt()
        sides = setup.arena_width, setup.arena_height
        arena = read_setup(*sides, setup.gun_cooling_rate, setup.max_inactivity_turns)
        # It keeps what it learns of its enemy until the game ends.
        self._seat = self._make_seat(native.Options(arena, self._turns_per_step))
        self._id, self._round, self._finished = bot_id, None, 0
        self._score = self._first_places = 0

    def tick(self, tick: events.TickEvent) -> tuple[Any, ...] | None:
        """The intent to send, as a row, or None if this tick needs no answer."""
        if tick.round_number <= self._finished:
            return None
        if self._round and self._round.number != tick.round_number:
            self._finish(self._round)
        if (now := self._round) is None:
            now = self._round = Round(tick.round_number)
            self._seat.begin_round()
        if tick.turn_number <= now.turn:
            return None
        self._see(now, tick)
        if now.ended_on is not None and now.turn >= now.ended_on:
            self._finish(now)
            return None
        if now.out:
            return None
        while self._seat.due():
            self._decide(now)
        return self._seat.intent()

    def skipped_turn(self) -> None:
        if now := self._round:
            now.figures["skipped_turns"] = now.figures.get("skipped_turns", 0) + 1

    def end_round(self, ended: events.RoundEndedEvent) -> None:
        results, now = ended.results, self._round
        # Results are the game's running totals.
        score, won = results.total_score - self._score, results.first_places > self._first_places
        self._score, self._first_places = results.total_score, results.first_places
        if now is None or now.number != ended.round_number:
            self._finished = max(self._finished, ended.round_number)
            return
        now.figures["score"], now.won, now.ended_on = score, won, ended.turn_number
        if now.out or now.turn >= ended.turn_number:
            self._finish(now)

    def end_game(self) -> None:
        if self._round and self._round.ended_on is not None:
            self._finish(self._round)

    def on_silence(self) -> None:
        """No message tells a bot of an abort. But a dead bot hears nothing until its round ends."""
        if self._round and not self._round.out:
            self.interrupt()

    def interrupt(self) -> None:
        """Trains on what there is. If the game was only paused, the rest is another batch."""
        if (now := self._round) is None:
            return
        if now.ended_on is not None or now.won:
            self._finish(now)
        else:
            self._pay(now, over=False)
            self._submit(now, None if now.out else self._observe())

    def _see(self, now: Round, tick: events.TickEvent) -> None:
        scans, hits, clashes, crashes, shots, hit_wall = [], [], [], [], [], False
        for event in tick.events:
            match event:
                case events.ScannedBotEvent():
                    seen = event.x, event.y, event.direction, event.speed
                    scans.append((event.scanned_bot_id, event.energy, *seen))
                case events.BulletHitBotEvent() | events.HitByBulletEvent():
                    victim = getattr(event, "victim_id", self._id)
                    hits.append((_bullet_row(event.bullet), victim, event.damage, event.energy))
                case events.BulletHitBulletEvent():
                    clashes.append((_bullet_row(event.bullet), _bullet_row(event.hit_bullet)))
                case events.HitBotEvent():
                    crashes.append(event.victim_id)
                case events.BulletFiredEvent():
                    shots.append(_bullet_row(event.bullet))
                case events.HitWallEvent():
                    hit_wall = True
                case events.WonRoundEvent():
                    now.won = True
        bot = tick.bot_state
        place = (self._id, bot.energy, bot.x, bot.y)
        headings = (bot.direction, bot.gun_direction, bot.radar_direction, bot.radar_sweep)
        rates = (bot.speed, bot.turn_rate, bot.gun_turn_rate, bot.radar_turn_rate)
        row = (*place, *headings, *rates, bot.gun_heat)
        told = scans, hits, clashes, crashes, hit_wall, shots
        self._seat.see(tick.turn_number, row, bot.enemy_count, *told)
        now.turn = tick.turn_number
        now.out = bot.energy < 0 or not bot.enemy_count

    def _observe(self) -> Observation:
        self._seat.observe(features := np.empty(self._seat.features, np.float32))
        return {"observation": features}

    def _decide(self, now: Round) -> None:
        self._pay(now, over=False)
        action = self._learner.act(self._observe(), np.frombuffer(self._seat.mask(), np.uint8))
        self._seat.order(action.tolist())
        now.has_decisions = True

    def _pay(self, now: Round, over: bool) -> None:
        total = float(self._weights @ self._seat.totals(over, over and now.won))
        self._learner.pay(total - now.paid)
        now.paid = total

    def _finish(self, now: Round) -> None:
        self._pay(now, over=True)
        now.figures["won"] = now.won
        self._submit(now, None)
        self._round, self._finished = None, max(self._finished, now.number)

    def _submit(self, now: Round, cut_short_at: Observation | None) -> None:
        if now.has_decisions:
            figures = {"turns": now.turn, "return": now.paid, "skipped_turns": 0, **now.figures}
            self._learner.end_round(figures, cut_short_at)
            self._report(figures)
        now.has_decisions, now.figures = False, {}
