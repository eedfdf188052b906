"""Turns with one right answer, each worked out from the cards' rules, and a solver to prove it.

An answer lists what the line must do, between semicolons: plays in their order between commas, or
with `no` a card that it must not play. `>2` is a play's target, counted from the left.
"""

from typing import NamedTuple

from envs.slay.content import card_name, name_of
from envs.slay.positions import make_position

WINS, LIVES = "wins", "lives"


class Puzzle(NamedTuple):
    name: str
    goal: str
    answer: str
    keys: dict

    def position(self):
        usual = {"hp": 30, "energy": 3, "turn": 2, "draw": ["Strike x4", "Defend x4"]}
        return make_position(**usual | self.keys)


def worm(hp):
    return [{"name": "Jaw Worm", "hp": hp, "intent": "attack 11"}]


def of(character, *puzzles):
    return [
        Puzzle(name, goal, answer, {"character": character, "hand": hand.split(", ")} | more)
        for name, goal, answer, hand, more in puzzles
    ]


# fmt: off
LICE = [{"name": "Red Louse", "hp": 12, "intent": "attack 6", "powers": {"Curl Up": 7}},
        {"name": "Green Louse", "hp": 6, "intent": "attack 6", "powers": {"Curl Up": 7}}]
SPIKER = [{"name": "Spiker", "hp": 6, "intent": "attack 7", "powers": {"Thorns": 3}}]
SLAVERS = [{"name": "Blue Slaver", "hp": 12, "intent": "attack 12"},
           {"name": "Cultist", "hp": 12, "intent": "attack 6"}]
BYRD = [{"name": "Byrd", "hp": 28, "intent": "attack 1x5"}]
FUNGI = [{"name": "Fungi Beast", "hp": hp, "intent": "attack 6"} for hp in (8, 12)]

PUZZLES = [
    *of(
        "ironclad",
        # 8, and then 6 x 1.5.
        ("vulnerable first", WINS, "Bash, Strike", "Strike, Defend, Bash", {"monsters": worm(17)}),
        ("strength first", WINS, "Flex, Twin Strike", "Twin Strike, Strike, Flex",
         {"monsters": worm(14), "energy": 1}),
        ("block as damage", WINS, "Defend, Defend, Body Slam", "Body Slam, Defend x2, Wound",
         {"monsters": worm(10)}),
        ("block a killing blow", LIVES, "Defend, Defend; no Bash", "Bash, Strike, Defend x2",
         {"monsters": worm(40), "hp": 4}),
        ("block before thorns", WINS, "Defend, Strike", "Strike, Defend",
         {"monsters": SPIKER, "hp": 3, "floor": 36}),
        ("a needed Fire Potion", WINS, "Fire Potion; Strike", "Strike, Wound",
         {"monsters": worm(26), "hp": 5, "potions": ["Fire Potion"]}),
        ("one blow through Curl Up", WINS, "Clothesline>1; Strike>2", "Strike, Clothesline, Defend",
         {"monsters": LICE}),
        ("energy first", WINS, "Seeing Red, Bludgeon", "Bludgeon, Strike x2, Seeing Red",
         {"monsters": worm(32), "energy": 2}),
        # 14 + 3 x (2 x 2).
        ("strength, doubled, tripled", WINS, "Inflame, Limit Break, Heavy Blade",
         "Heavy Blade, Limit Break, Defend, Inflame", {"monsters": worm(26), "energy": 4}),
        # 4 x 7 is 28, and 3 x 9 is 27.
        ("keep the hand for Fiend Fire", WINS, "Fiend Fire; no Flex",
         "Flex, Fiend Fire, Defend, Wound x2", {"monsters": worm(28), "energy": 2}),
        # (9 + 2) + (9 + 2), whatever is drawn.
        ("a win through a draw", WINS, "Flex, Pommel Strike; Flex, Strike+",
         "Pommel Strike, Strike+, Flex, Defend",
         {"monsters": worm(22), "energy": 2, "draw": ["Wound", "Defend", "Dazed", "Shrug It Off"]}),
        ("kill the harder hitter", LIVES, "Strike>1, Strike>1", "Strike x2, Wound",
         {"monsters": SLAVERS, "hp": 7}),
    ),
    *of(
        "silent",
        ("double it", WINS, "Deadly Poison, Catalyst", "Catalyst, Deadly Poison, Defend",
         {"monsters": worm(10), "hp": 3, "energy": 2}),
        # 3 x 4, and 3 x 6.
        ("Finisher last", WINS, "Blade Dance, Shiv, Shiv, Shiv, Finisher",
         "Finisher, Blade Dance, Defend", {"monsters": worm(30), "energy": 2}),
        ("a discard pays", WINS, "Survivor, Wound, Sneaky Strike, Strike, Strike",
         "Strike x2, Sneaky Strike, Survivor, Wound", {"monsters": worm(24)}),
        # 11 x 0.75 - 5 is 3.
        ("weak and block", LIVES, "Neutralize; Defend", "Strike, Neutralize, Defend",
         {"monsters": worm(40), "hp": 4, "energy": 1}),
        # 2 x 7, and 5 of poison.
        ("poison before Bane", WINS, "Deadly Poison, Bane", "Bane, Strike, Deadly Poison",
         {"monsters": worm(19), "energy": 2}),
        ("weaken many hits", LIVES, "Piercing Wail", "Strike, Piercing Wail, Slice",
         {"monsters": BYRD, "hp": 2, "energy": 1, "floor": 19}),
        ("a needed Poison Potion", WINS, "Poison Potion, Catalyst", "Catalyst, Defend",
         {"monsters": worm(12), "hp": 2, "potions": ["Poison Potion"]}),
        ("the right target", WINS, "Terror>2, Dagger Spray", "Dagger Spray, Terror, Defend",
         {"monsters": FUNGI, "energy": 2}),
    ),
    *of(
        "defect",
        ("channel, then evoke twice", WINS, "Zap, Dualcast", "Dualcast, Strike, Zap",
         {"monsters": worm(16), "energy": 2, "orbs": []}),
        ("focus first", WINS, "Defragment, Dualcast", "Dualcast, Defend, Defragment",
         {"monsters": worm(18), "energy": 2, "orbs": ["Lightning"]}),
        # Defend and the orb's own 2 block only 7.
        ("evoke Frost to live", LIVES, "Dualcast", "Defend, Strike, Dualcast",
         {"monsters": worm(40), "hp": 2, "energy": 1, "orbs": ["Frost"]}),
        ("Turbo for Sunder", WINS, "TURBO, Sunder", "Sunder, Strike, TURBO",
         {"monsters": worm(24), "energy": 1, "orbs": []}),
        ("all the energy into a Dark orb", WINS, "Multi-Cast; no Strike", "Strike, Multi-Cast, Zap",
         {"monsters": worm(40), "energy": 2, "orbs": ["Dark 20"]}),
        # 6 + 2 x 4, and 3 from the orb at the turn's end.
        ("orbs before Barrage", WINS, "Cold Snap, Barrage; Zap, Barrage", "Barrage, Zap, Cold Snap",
         {"monsters": worm(17), "orbs": []}),
        ("a needed Focus Potion", WINS, "Focus Potion, Dualcast", "Dualcast, Wound",
         {"monsters": worm(20), "hp": 5, "orbs": ["Lightning"], "potions": ["Focus Potion"]}),
        # 3 + 4 + 7.
        ("Beam Cell before the Claws", WINS, "Beam Cell, Claw, Claw", "Claw x2, Beam Cell",
         {"monsters": worm(14), "energy": 0, "orbs": []}),
    ),
    *of(
        "watcher",
        ("Wrath first", WINS, "Eruption, Strike", "Strike, Defend, Eruption",
         {"monsters": worm(21)}),
        ("energy from Calm", WINS, "Eruption, Strike, Strike", "Strike x2, Eruption, Vigilance",
         {"monsters": worm(33), "energy": 2, "stance": "Calm"}),
        ("leave Wrath to live", LIVES, "Empty Body", "Strike, Defend, Empty Body",
         {"monsters": [{"name": "Jaw Worm", "hp": 40, "intent": "Chomp"}], "hp": 10, "energy": 1,
          "stance": "Wrath"}),
        ("a Miracle for the third Strike", WINS, "Crescendo, Strike, Strike, Strike; Miracle",
         "Strike x3, Crescendo, Miracle", {"monsters": worm(36)}),
        # 4 + 4 + 8.
        ("a stance dance", WINS, "Flurry of Blows, Flurry of Blows, Flurry of Blows",
         "Crescendo, Tranquility, Flurry of Blows", {"monsters": worm(16), "energy": 2}),
        ("Divinity", WINS, "Blasphemy, Strike, Strike", "Strike x2, Blasphemy, Defend",
         {"monsters": worm(36), "energy": 1}),
        ("a needed Stance Potion", WINS, "Stance Potion, Strike", "Strike, Wound",
         {"monsters": worm(12), "hp": 5, "potions": ["Stance Potion"]}),
        ("bring it down to Judgment", WINS, "Strike, Judgment", "Judgment, Defend, Strike",
         {"monsters": worm(36), "energy": 2}),
        ("a skill before Crush Joints", WINS, "Defend, Crush Joints, Strike",
         "Strike, Crush Joints, Defend", {"monsters": worm(17)}),
    ),
]
# fmt: on


def label(run, action):
    """An action as an answer writes it."""
    verb, *numbers = action.split()
    state, at = run.fight_state(), [*map(int, numbers)]
    if verb in ("play", "potion"):
        name = (
            card_name(state["hand"][at[0]])
            if verb == "play"
            else name_of("potions", state["potions"][at[0]])
        )
        return name + "".join(f">{state['monsters'][each]['id']}" for each in at[1:])
    cards = at and (state["select"].get("offer") or state[state["select"]["from"]])
    return " ".join(card_name(cards[each]) for each in at) or verb


def legal(run):
    """With every way to pick several cards."""
    actions = [each for each in run.legal() if not each.startswith("discard_potion")]
    if actions != ["pick_many"]:
        return actions
    select = run.fight_state()["select"]
    count = len(select.get("offer") or run.fight_state()["hand"])
    subsets = ([at for at in range(count) if bits >> at & 1] for bits in range(1 << count))
    return [" ".join(["pick_many", *map(str, at)]) for at in subsets if len(at) <= select["max"]]


def every_line(run, turn=None, actions=()):
    """Each way to play the turn, with no shortcut, and the run after it."""
    turn = turn or run.fight_state()["turn"]
    for action in legal(run):
        after = run.copy()
        after.apply(action)
        if after.fight_outcome or action == "end" or after.fight_state()["turn"] != turn:
            yield (*actions, action), after
        else:
            yield from every_line(after, turn, (*actions, action))


def reaches(goal, run):
    return run.fight_outcome == "win" if goal == WINS else run.fight_outcome != "loss"


def played(run, actions):
    """The labels of these actions, and the run after them."""
    run, labels = run.copy(), []
    standing = [*range(1, len(run.fight_state()["monsters"]) + 1)]
    for action in actions:
        if run.fight_outcome:
            break
        name, aimed, _ = label(run, action).partition(">")
        target = int(action.split()[-1]) if aimed else None
        labels.append((name, None if target is None else standing[target]))
        before = len(run.fight_state()["monsters"])
        run.apply(action)
        if aimed and len(run.fight_state()["monsters"]) < before:
            del standing[target]
    return labels, run


def fits(answer, labels):
    def holds(rule):
        if rule.startswith("no "):
            return all(name != rule[3:] for name, _ in labels)
        left = iter(labels)
        wanted = (play.partition(">") for play in rule.split(", "))
        return all(
            any(name == card and target in ("", str(at)) for name, at in left)
            for card, _, target in wanted
        )

    return all(map(holds, answer.split("; ")))
