"""The story of a round of Tank Royale, or of a battle of many."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from envs.batch import Batch
from envs.pictures import Picture
from envs.pictures.parts import seat_name, verdict
from envs.standings import Lead, Milestones, ahead, leaders, listed, ranking, side_by_side
from envs.story import Beat, Facts, Moment, Teller
from envs.tank.batch import ArenaBatch
from envs.tank.picture import arena_picture, mark_plan
from envs.tank.position import Position

CHAPTER_TURNS = 200
#: One bullet can take up to this much.
LOW_ENERGY = 16
#: By its words: the parts of a score, as the protocol names them.
SOURCES = {
    "bullets": ("bulletDamage",),
    "ramming": ("ramDamage",),
    "kills": ("bulletKillBonus", "ramKillBonus"),
    "survival": ("survival", "lastSurvivorBonus"),
}
KILLS = {"bulletKillBonus": "{} shoots down {}", "ramKillBonus": "{} rams {} to death"}


class RoundTeller(Teller):
    batch: ArenaBatch

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._milestones = Milestones(CHAPTER_TURNS, "Score")
        self._lead = Lead("score", margin=10)
        self._now: Position
        #: The seats whose energy has been low.
        self._weakened: set[int] = set()
        self._before: Position | None = None

    def beat(self) -> Beat:
        self._now = now = self.batch.position_in(0)
        moments = [*self._events(self._before)] if self._before else []
        beat = Beat(
            facts={"Turn": now.turn},
            seats=[self._facts(seat) for seat in range(len(now.bots))],
            charts={"Energy": now.energies, "Score": [round(each, 1) for each in now.totals]},
            chapters=self._chapters(),
            moments=moments + self._lead.moments(now.totals),
        )
        self._before = now
        return beat

    def _facts(self, seat: int) -> dict[str, object]:
        now = self._now
        energy = f"{now.energies[seat]:.1f}" if seat in now.living else "Destroyed"
        return {"Energy": energy, "Score": f"{now.totals[seat]:,.0f}"}

    def _chapters(self) -> Mapping[str, Facts]:
        now = self._now
        if len(now.bots) == 2:
            columns: dict = {"Score": now.totals, "Energy": now.energies}
            return self._milestones.chapters(now.turn, self.batch.buffers.ended[0], columns)
        before = self._before.living if self._before else []
        if before == now.living:
            return {}
        lost = ", ".join(seat_name(seat) for seat in before if seat not in now.living)
        title = f"{len(now.living) or 'No'} tank{'s' * (len(now.living) != 1)} left"
        return {title: {"Turn": now.turn, "Destroyed": lost, "Ahead": ahead(now.totals)}}

    def _events(self, before: Position) -> Iterator[Moment]:
        now = self._now
        yield from self._troubles(before)
        for seat in now.living if len(now.living) == 2 else ():
            if now.energies[seat] < LOW_ENERGY and seat not in self._weakened:
                self._weakened.add(seat)
                yield Moment(f"{seat_name(seat)} is down to {now.energies[seat]:.0f} energy", seat)
        dead = [seat for seat in before.living if seat not in now.living]
        killers = [
            (seat, words)
            for seat in range(len(now.bots) if dead else 0)
            for bonus, words in KILLS.items()
            if now.scores[seat][bonus] > before.scores[seat][bonus]
        ]
        for seat in dead:
            if len(dead) == len(killers) == 1:
                killer, words = killers[0]
                yield Moment(words.format(seat_name(killer), seat_name(seat)), killer)
            else:
                yield Moment(f"{seat_name(seat)} is destroyed", seat)

    def _troubles(self, before: Position) -> Iterator[Moment]:
        if self._now.is_draining and not before.is_draining:
            yield Moment("No bullet has hit for too long, so every tank loses energy")

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        picture = arena_picture(self._now, self.you, verdict(self.batch.buffers, 0))
        for seat, action in actions.items():
            mark_plan(picture, self._now, seat, *self.batch.plan(0, seat, action))
        return picture

    def reason(self) -> str:
        now = self._now
        if not self.batch.buffers.terminated[0]:
            return f"It stopped on turn {now.turn}. The score stood at {ranking(now.totals)}."
        best, *level = leaders(now.totals)
        if not any(now.totals):
            return f"{self._why_over()}. Nobody had scored."
        if level:
            return f"{self._why_over()}. The top score was shared: {ranking(now.totals)}."
        points = {
            words: round(sum(now.scores[best][part] for part in parts))
            for words, parts in SOURCES.items()
        }
        sources = listed(
            [f"{count} by {words}" for words, count in points.items() if count] or ["0"]
        )
        turn = ", but" if len(now.living) == 1 and now.living != [best] else ", and"
        return (
            f"{self._why_over()}{turn} the top score wins: {ranking(now.totals)}. "
            f"{seat_name(best)} scored {sources}."
        )

    def _why_over(self) -> str:
        now = self._now
        drained = " as the lack of hits drained its rivals" if now.is_draining else ""
        if len(now.living) == 1:
            return f"{seat_name(now.living[0])} was the last tank left on turn {now.turn}{drained}"
        if now.living:
            return f"By turn {now.turn} no tank had the energy to move or fire"
        last = "Both tanks" if len(now.bots) == 2 else "The last tanks"
        fate = "ran out of energy for lack of hits" if now.is_draining else "were destroyed"
        return f"{last} {fate} on turn {now.turn}"


class BattleTeller(RoundTeller):
    """A chapter is a round."""

    has_equal_moves = True

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._lead = Lead("the battle", margin=30)
        #: By seat: the rounds that it has won, and its score as this one began.
        self._wins, self._carried = [0] * len(players), [0.0] * len(players)
        #: By the kind of decision, and the action.
        self._names: dict[tuple[int, ...], str] = {}

    def beat(self) -> Beat:
        beat, now = super().beat(), self._now
        beat.facts = {"Round": f"{now.round} of {now.rounds}", **beat.facts}
        if self.batch.buffers.ended[0]:
            scores = self._round_scores()
            best, *level = leaders(scores)
            if self.batch.buffers.terminated[0] and not level:
                self._wins[best] += 1
                score = f"{max(scores):.0f} to {min(scores):.0f}"
                won = f"{seat_name(best)} wins round {now.round}, {score}"
                beat.moments = [Moment(won, best), *beat.moments]
            self._carried = now.totals
        beat.seats = [
            {**facts, "Rounds won": wins}
            for facts, wins in zip(beat.seats, self._wins, strict=True)
        ]
        return beat

    def move_name(self, seat: int, action: np.ndarray) -> str:
        """The aim matters only to a shot."""
        if (key := (self.batch.buffers.routes[0, seat], *action.tolist())) not in self._names:
            name = super().move_name(seat, action)
            is_held = name.startswith("Aim") and name.endswith("hold fire")
            self._names[key] = "Hold fire" if is_held else name
        return self._names[key]

    def _round_scores(self) -> list[float]:
        return [now - was for now, was in zip(self._now.totals, self._carried, strict=True)]

    def _chapters(self) -> Mapping[str, Facts]:
        now, out = self._now, self.batch.buffers
        cells = dict.fromkeys(("Won by", "Score", "Total", "Turns"), "")
        if out.ended[0]:
            scores = self._round_scores()
            cells["Won by"] = ahead(scores) if out.terminated[0] else ""
            cells["Score"], cells["Total"] = side_by_side(scores), side_by_side(now.totals)
            cells["Turns"] = f"{now.turn:,}"
        return {f"Round {now.round}": cells}

    def _events(self, before: Position) -> Iterator[Moment]:
        return self._troubles(before)

    def reason(self) -> str:
        now = self._now
        score = f"{ranking(now.totals)}. Rounds won: {ranking(self._wins)}."
        if not (self.batch.buffers.terminated[0] and now.round == now.rounds):
            return f"It stopped in round {now.round} of {now.rounds}. The score stood at {score}"
        rule = "the higher total score wins" if len(leaders(now.totals)) == 1 else "it was level"
        return f"After {now.rounds} round{'s' * (now.rounds > 1)} {rule}: {score}"
