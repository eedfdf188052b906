"""Turns a run's story into its review."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from _sparring_native import slay

from envs.slay.content import LAST_ACT, card_name, name_of
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.review.choices import review_choices
from evaluation.advisor.review.fights import FightJudge
from evaluation.advisor.review.result import FloorReview, Review
from evaluation.advisor.review.story import Story, aiming_at

#: Of the time that a review takes.
CHOICES_SHARE = 0.65
#: What changes neither the deck nor the relics.
DEEDS = {"rest": "rested", "recall": "+Ruby Key", "lift": "lifted"}


def judge(
    story: Story, advisor: Advisor, budget: float, seed: int, progress: Callable[[float], None]
) -> Review:
    floors = review_floors(story, advisor)
    choices = review_choices(story, advisor, budget, seed, lambda at: progress(CHOICES_SHARE * at))
    fight_judge = FightJudge(story, advisor, budget, seed)
    fights = fight_judge.review(
        {floor.floor: floor.win_chance for floor in floors},
        lambda at: progress(CHOICES_SHARE + (1 - CHOICES_SHARE) * at),
    )
    progress(1.0)
    return Review(
        character=story.character,
        ascension=story.ascension,
        final_act=story.final_act,
        outcome=story.outcome,
        title=f"The {story.character.title()} at Ascension {story.ascension}: {_ending(story)}.",
        floors=tuple(floors),
        choices=tuple(choices),
        fights=tuple(fights),
        notes=(*story.notes, *fight_judge.notes),
    )


def review_floors(story: Story, advisor: Advisor) -> list[FloorReview]:
    runs = [aiming_at(each.run, story.final_act) for each in story.visits if each.run]
    known = iter(advisor.win_chances(runs).tolist() if runs else ())
    own = [next(known) if visit.run else None for visit in story.visits]
    # A floor with no position of its own leads straight to the next, or to the end.
    so_far = [chance for chance in own if chance is not None]
    following = {"won": 1.0, "lost": 0.0}.get(story.outcome, so_far[-1] if so_far else 0.0)
    chances = [following := following if chance is None else chance for chance in reversed(own)]
    deeds = [(each.floor, each.action) for each in story.decisions if each.action in DEEDS]
    hero = slay.Run(0, story.ascension, character=story.character)
    floors: list[FloorReview] = []
    for visit, chance in zip(story.visits, reversed(chances), strict=True):
        # A run that is joined half way has nothing to compare its first floor with.
        changes = (
            tuple(_changes(hero, visit.run)) if visit.run and (floors or not visit.floor) else ()
        )
        changes += tuple(DEEDS[each] for floor, each in deeds if floor == visit.floor)
        hero = visit.run or hero
        figures = visit.hp, visit.max_hp, visit.gold, chance
        floors.append(
            FloorReview(visit.floor, visit.act, visit.room, visit.what, changes, *figures)
        )
    return floors


def _changes(before: slay.Run, after: slay.Run) -> Iterator[str]:
    old, new = before.state(), after.state()
    gained, lost = (
        Counter(new["deck"]) - Counter(old["deck"]),
        Counter(old["deck"]) - Counter(new["deck"]),
    )
    for card in [*lost.elements()]:
        name, _, count = card.partition("+")
        if gained[better := f"{name}+{int(count or 0) + 1}"]:
            gained, lost = gained - Counter([better]), lost - Counter([card])
            yield f"upgraded {card_name(card)}"
    for sign, cards in (("+", gained), ("-", lost)):
        yield from (f"{sign}{card_name(card)}{f' x{n}' * (n > 1)}" for card, n in cards.items())
    held, had = dict(new["relics"]), dict(old["relics"])
    yield from (f"+{name_of('relics', relic)}" for relic in held if relic not in had)
    yield from (f"-{name_of('relics', relic)}" for relic in had if relic not in held)


def _ending(story: Story) -> str:
    if not story.visits:
        return f"one fight, {story.outcome}"
    last = story.visits[-1]
    if story.outcome == "won":
        return "killed the Heart" if story.final_act == LAST_ACT else f"beat Act {story.final_act}"
    if story.outcome == "lost":
        return f"died on floor {last.floor}" + f", to {last.what}" * bool(last.what)
    return f"stopped on floor {last.floor}"
