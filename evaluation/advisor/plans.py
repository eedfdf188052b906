"""What a screen offers, as whole choices: which card to upgrade, and all the wares to buy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from _sparring_native import slay

from envs.slay.choices import LookAhead
from envs.slay.content import name_of
from envs.slay.positions import Position
from envs.slay.screens import action_text, deed_text
from evaluation.advisor.wording import and_list, capitalized, lowered, path_words

#: By action: its words once the card is known, and how many cards get a choice of their own.
PICKS = {"smith": ("Upgrade {}", 4), "toke": ("Remove {}", 2), "buy_remove": ("Remove {}", 2)}
TAKES_POTION = ("take_potion", "buy_potion")
#: More than a shop has to sell.
MAX_PURCHASES = 16
#: A grid that is the same in so many other worlds is one that the player can foresee.
OTHER_WORLDS = 3


@dataclass(frozen=True)
class Plan:
    actions: tuple[str, ...]
    steps: tuple[str, ...]
    #: The look-ahead's log-odds of winning, less the best plan's, and their standard error.
    lead: float
    error: float
    #: The run after the first step, in one world.
    after: slay.Run

    @property
    def words(self) -> str:
        first, *rest = self.steps
        return first + f", then {and_list(map(lowered, rest))}" * bool(rest)


def free_rewards(position: Position) -> tuple[slay.Run, list[str], list[str]]:
    """Takes what is free before a real choice. Returns the run, and those actions and words."""
    run, actions, words = position.run, [], []
    while run.screen == "rewards" and (action := _free_reward(run)):
        after = _after(run, action)
        if after.screen != "rewards" or slay.macro.menu(after) == ["leave"]:
            break
        actions.append(action)
        words.append(action_text(run, action))
        run = after
    return run, actions, words


def _free_reward(run: slay.Run) -> str | None:
    menu = slay.macro.menu(run)
    if len(menu) == 1:
        return menu[0]
    # Or else skipping the cards or a potion would leave the relic behind too.
    has_more = _offers_cards(run) or run.offer()["potions"]
    return "relic 0" if has_more and "relic 0" in menu and "key" not in menu else None


def _offers_cards(run: slay.Run) -> bool:
    return run.screen == "rewards" and bool(run.offer()["cards"])


def list_plans(position: Position, run: slay.Run, look_ahead: LookAhead, budget: int) -> list[Plan]:
    """`run` is the position's, after its free rewards."""
    menu = slay.macro.menu(run)
    is_own = menu == slay.macro.menu(position.run)
    plans: dict[frozenset[str], Plan] = {}
    for number, lead, error, _ in look_ahead.ratings(run, budget):
        action = menu[number]
        # A potion is no rival to the cards, and is asked about once they are settled.
        is_swap = action.startswith("discard_potion") and _offers_cards(run)
        if is_swap or (is_own and action not in position.actions):
            continue
        first = Plan((action,), (_words(position, run, action),), lead, error, _after(run, action))
        for plan in _completed(first, run, look_ahead, budget):
            if run.screen == "shop":
                plan = _with_purchases(plan, look_ahead, budget)
            # The same wares in another order are the same choice.
            plans.setdefault(frozenset(plan.steps), plan)
    return [*plans.values()]


def _words(position: Position, run: slay.Run, action: str) -> str:
    if action == "leave" and (run.screen == "boss_relic" or _offers_cards(run)):
        return "Skip"
    if not action.startswith("map"):
        return capitalized(deed_text(run, action).removeprefix("Accept: " * (run.floor == 0)))
    own = position.label(action)
    return own if own != action_text(run, action) else path_words(run, action)


def _best(run: slay.Run, look_ahead: LookAhead) -> str:
    return str(slay.macro.menu(run)[look_ahead.prospects([run])[0][0].action])


def _after(run: slay.Run, action: str, world: int | None = None) -> slay.Run:
    run = run.copy()
    if world is not None:
        run.resample(world)
    run.apply(action)
    return run


def _completed(plan: Plan, before: slay.Run, look_ahead: LookAhead, budget: int) -> Iterator[Plan]:
    """With what its last action is for, if that is plain: the best way first."""
    action, after = plan.actions[-1], plan.after
    others = (_after(before, action, world).offer() for world in range(OTHER_WORLDS))
    if action.startswith("discard_potion"):
        menu = slay.macro.menu(after)
        ranked = (menu[each.action] for each in look_ahead.ratings(after, budget))
        taken = next((each for each in ranked if each.startswith(TAKES_POTION)), None)
        if taken:
            new, old = action_text(after, taken), _discarded(before, action)
            if old in new:  # The same potion again.
                return
            words = f"{new} in place of {old}"
            steps = (*plan.steps[:-1], words)
            plan = Plan((*plan.actions, taken), steps, plan.lead, plan.error, _after(after, taken))
        yield plan
    elif after.screen == "grid" != before.screen and all(each == after.offer() for each in others):
        yield from _with_picks(plan, before, look_ahead, budget)
    else:
        yield plan


def _discarded(run: slay.Run, action: str) -> str:
    return name_of("potions", run.state()["potions"][int(action.split()[1])])


def _with_picks(plan: Plan, before: slay.Run, look_ahead: LookAhead, budget: int) -> Iterator[Plan]:
    action, grid = plan.actions[-1], plan.after
    form, count = PICKS.get(action, (None, 1))
    for number, lead, _, _ in look_ahead.ratings(grid, budget)[:count]:
        run, cards = grid, []
        actions: list[str] = []
        while run.screen == "grid":
            actions.append(_best(run, look_ahead) if actions else slay.macro.menu(run)[number])
            cards.append(action_text(run, actions[-1]))
            run = _after(run, actions[-1])
        words = form.format(cards[0]) if form else f"{plan.steps[-1]} ({and_list(cards)})"
        if action == "buy_remove":
            words += f" for {before.offer()['remove']} gold"
        steps = (*plan.steps[:-1], words)
        yield Plan((*plan.actions, *actions), steps, plan.lead + lead, plan.error, run)


def _with_purchases(plan: Plan, look_ahead: LookAhead, budget: int) -> Plan:
    """With all else that it goes on to buy. What The Courier brings cannot be foreseen."""
    first = plan.after
    if "The Courier" in dict(first.state()["relics"]):
        return plan
    while plan.after.screen == "shop" and len(plan.steps) < MAX_PURCHASES:
        run = plan.after
        if (action := _best(run, look_ahead)) == "leave":
            return replace(plan, actions=(*plan.actions, action), after=first)
        steps = (*plan.steps, action_text(run, action))
        begun = Plan((*plan.actions, action), steps, plan.lead, plan.error, _after(run, action))
        if not (further := next(_completed(begun, run, look_ahead, budget), None)):
            break
        plan = further
    return replace(plan, after=first)
