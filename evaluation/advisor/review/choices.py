"""Judges a run's choices: all of them quickly, and those that look costly again with other luck."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from _sparring_native import slay

from envs.slay.positions import Position
from envs.slay.screens import action_text, deed_text
from evaluation.advisor.advice import Option
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.plans import free_rewards
from evaluation.advisor.review.result import LEAST_COST, ChoiceReview
from evaluation.advisor.review.story import Decision, Story, aiming_at

#: The advisor's budgets for the two looks, at a review's budget of 1.
FIRST_LOOK, SECOND_LOOK = 0.006, 0.3
MAX_SECOND_LOOKS = 10
#: Far from any seed nearby, since the advisor counts its worlds up from one.
OTHER_LUCK = 2**40
SCREENS = {"map": "path", "rest": "campfire", "boss_relic": "boss relic", "rewards": "card"}
GRIDS = {"remove": "removal", "obtain": "card", "transform_upgrade": "transform"}
CARD_VERBS = ("card", "bowl", "leave")
CHORES = ("potion", "discard_potion", "match")


def review_choices(
    story: Story, advisor: Advisor, budget: float, seed: int, progress: Callable[[float], None]
) -> list[ChoiceReview]:
    """The mistakes first, and the costliest first."""
    questions = [*filter(None, (_Question.of(story, each) for each in story.decisions))]
    looks = min(max(round(MAX_SECOND_LOOKS * budget**0.5), 2), 3 * MAX_SECOND_LOOKS)
    work, done = len(questions) * FIRST_LOOK + looks * SECOND_LOOK, 0.0
    reviews: dict[_Question, ChoiceReview] = {}

    def look(question: _Question, effort: float, luck: int) -> ChoiceReview | None:
        nonlocal done
        found = question.judge(advisor, effort * budget, luck)
        progress((done := done + effort) / work)
        return found

    for question in questions:
        if first := look(question, FIRST_LOOK, seed):
            reviews[question] = replace(first, told_apart=False)
    suspects = [question for question in reviews if reviews[question].cost >= LEAST_COST]
    suspects.sort(key=lambda each: -(2 * reviews[each].cost + reviews[each].cost_ci95[0]))
    # The steps of one shop or one event are much the same mistake.
    by_room: dict[tuple[int, str], _Question] = {}
    for question in suspects:
        by_room.setdefault((question.floor, question.kind), question)
    for question in [*by_room.values()][:looks]:
        reviews[question] = look(question, SECOND_LOOK, seed ^ OTHER_LUCK) or reviews[question]
    return sorted(reviews.values(), key=lambda each: (not each.told_apart, -each.cost))


class _Question:
    def __init__(self, floor: int, run: slay.Run, action: str) -> None:
        self.floor, self.kind = floor, _kind(run)
        self._run, self._action = run, action

    @classmethod
    def of(cls, story: Story, decision: Decision) -> _Question | None:
        """None for a chore, such as picking up gold, and where there was nothing else to do."""
        run, verb = aiming_at(decision.run, story.final_act), decision.action.split()[0]
        if run.screen == "rewards":
            if verb not in CARD_VERBS or not run.offer()["cards"]:
                return None
            run = free_rewards(Position.of(run))[0]
        is_real = verb not in CHORES and len(slay.macro.menu(run)) > 1
        return cls(decision.floor, run, decision.action) if is_real else None

    def judge(self, advisor: Advisor, budget: float, seed: int) -> ChoiceReview | None:
        """None if the goal leaves the choice no point, as for a key, or no rival."""
        advice = advisor.advise(Position.of(self._run), budget=budget, seed=seed, fights=False)
        options = [option for option in advice.choices if option.actions]
        chosen = next(filter(self._is_chosen, options), None)
        rival = next(filter(self._is_rival, options), None)
        if chosen is None or rival is None:
            return None
        best = min(chosen, rival, key=lambda option: option.behind)
        cost, ends = chosen.behind - best.behind, (0.0, 0.0)
        if best is not chosen:
            (low, high), (other_low, other_high) = chosen.behind_ci95, best.behind_ci95
            ends = low - other_high, high - other_low
        # An option's own words would go on to what the advisor does next.
        words = deed_text(self._run, self._action) if len(chosen.actions) > 1 else chosen.choice
        if (self._run.screen, self._action) == ("shop", "leave"):
            words = f"Leave with {self._run.state()['gold']} gold"
        return ChoiceReview(
            floor=self.floor,
            kind=self.kind,
            choice=words,
            win_chance=chosen.win_chance,
            ci95=chosen.ci95,
            best=words if best is chosen else best.choice,
            best_win_chance=best.win_chance,
            cost=cost,
            cost_ci95=ends,
            told_apart=ends[0] > 0 and cost >= LEAST_COST and not chosen.tied,
        )

    def _is_chosen(self, option: Option) -> bool:
        # A shop's option is a whole basket, and the order of buying does not matter.
        if self._action.startswith("buy"):
            return self._action in option.actions
        # Equal cards are one option, so choices are matched by their words.
        return action_text(self._run, option.actions[0]) == action_text(self._run, self._action)

    def _is_rival(self, option: Option) -> bool:
        verb, *numbers = option.actions[0].split()
        if verb in CHORES or self._is_chosen(option):
            return False
        # The other rewards are still there afterwards.
        own = self._action.split()[1:2]
        is_same_reward = verb in CARD_VERBS and not (own and numbers and own != numbers[:1])
        return self._run.screen != "rewards" or is_same_reward


def _kind(run: slay.Run) -> str:
    if run.screen == "grid":
        return str(GRIDS.get(kind := run.offer()["kind"], kind))
    return (
        "Neow" if run.screen == "event" and not run.floor else SCREENS.get(run.screen, run.screen)
    )
