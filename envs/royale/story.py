"""The story of a battle of Clash Royale."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from envs import story
from envs.batch import Batch
from envs.pictures import Picture
from envs.royale.batch import BattleBatch
from envs.royale.battle import KING, SEAT_NAMES, TIE_BREAK, Battle, Side, clock_text
from envs.royale.picture import COLOURS, draw, mark_action
from envs.standings import side_by_side
from envs.story import Beat, Facts, Moment, Teller

#: By seat and tower. The engine's left is the seat's own, and these are the picture's.
TOWER_NAMES = (("king", "left", "right"), ("king", "right", "left"))
RATE_NAMES = {2: "double elixir", 3: "triple elixir"}


class BattleTeller(Teller):
    batch: BattleBatch
    chapter_name = "Phase"
    named_sides = tuple(map(story.Side, SEAT_NAMES, COLOURS))

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        self._now: Battle
        #: The last position, and the one before this phase began.
        self._before: Battle | None = None
        self._opening: Battle

    def beat(self) -> Beat:
        self._now = now = self.batch.battle_in(0)
        if not (before := self._before):
            before = self._opening = now
        if _phase(now) != _phase(before):
            self._opening = before
        self._before = now
        pairs = zip(self._opening.sides, now.sides, strict=True)
        lost = [sum(was.towers) - sum(side.towers) for was, side in pairs]
        cells = {
            "Crowns": side_by_side([side.crowns for side in now.sides]),
            "Damage dealt to towers": "" if now.period == TIE_BREAK else side_by_side(lost[::-1]),
        }
        return Beat(
            facts={"Clock": now.clock},
            seats=[_facts(seat, side) for seat, side in enumerate(now.sides)],
            charts={
                "Tower hitpoints": [sum(side.towers) for side in now.sides],
                "Elixir": [round(side.elixir or 0, 1) for side in now.sides],
            },
            chapters={_phase(now): cells},
            moments=[*_events(before, now)],
        )

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        picture = draw(self._now, self.you)
        for seat, action in actions.items():
            mark_action(picture, self._now.sides[seat], seat, int(action[0]))
        return picture

    def reason(self) -> str:
        now, winner = self._now, self._now.winner
        crowns = [side.crowns for side in now.sides]
        if not now.is_over:
            return f"It stopped at {now.clock}. The crowns stood at {crowns[0]} to {crowns[1]}."
        level = "Overtime ended level in crowns"
        if winner is None:
            if now.period == TIE_BREAK:
                return f"{level}, and in the tie-break the weakest towers were level too."
            return f"It ended level, {crowns[0]} to {crowns[1]} in crowns."
        name, other = SEAT_NAMES[winner], SEAT_NAMES[1 - winner]
        if now.period == TIE_BREAK:
            weakest = min(filter(None, now.sides[winner].towers), default=0)
            return (
                f"{level}. In the tie-break every tower loses hitpoints, and {other}'s weakest "
                f"fell first, while {name}'s had {weakest:,} left."
            )
        score, left = f"{crowns[winner]} to {crowns[1 - winner]}", clock_text(now.seconds_left)
        if now.period:
            return (
                f"Regular time ended level, so the next tower won. {name} took it with {left} of "
                f"overtime left, for {score} in crowns."
            )
        if not now.sides[1 - winner].towers[KING]:
            return f"{name} destroyed the king tower with {left} left, for {score} in crowns."
        return f"Time ran out with {name} ahead, {score} in crowns."


def _phase(battle: Battle) -> str:
    if battle.period == TIE_BREAK:
        return TIE_BREAK
    rate = RATE_NAMES.get(battle.elixir_rate, "")
    if not (battle.period or rate):
        return f"Minute {battle.seconds // 60 + 1}"
    return ", ".join(filter(None, (battle.period, rate))).capitalize()


def _facts(seat: int, side: Side) -> Facts:
    hitpoints = dict(zip(TOWER_NAMES[seat], side.towers, strict=True))
    towers = (f"{name} {hitpoints[name] or 'down'}" for name in ("left", "king", "right"))
    hand = (side.name_of(card) for card, _ in side.hand or () if card)
    return {
        "Crowns": side.crowns,
        "Towers": ", ".join(towers),
        "Elixir": f"{side.elixir:.1f}",
        "Hand": ", ".join(hand),
    }


def _events(before: Battle, now: Battle) -> Iterator[Moment]:
    if now.period != before.period:
        rule = "the weakest tower loses" if now.period == TIE_BREAK else "the next tower wins"
        yield Moment(f"{now.period}: {rule}")
    for seat, (was, side) in enumerate(zip(before.sides, now.sides, strict=True)):
        name, taker = SEAT_NAMES[seat], 1 - seat
        for tower, had, has in zip(TOWER_NAMES[seat], was.towers, side.towers, strict=True):
            if had and not has:
                yield Moment(f"{name}'s {tower} tower falls", taker)
        if side.is_king_awake and not was.is_king_awake and all(side.towers):
            yield Moment(f"{name}'s king wakes", seat)
