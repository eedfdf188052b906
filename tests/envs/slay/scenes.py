"""A short way to write a scene in a fight: `steps | expected`, one scene a line.

Steps, in order and between commas:

    Card        is in the first hand and is played, on the first monster if it needs a target
    *Card       is played without being dealt, since an earlier step brings it
    &Card       is only held in the first hand
    _Card       lies in the draw pile, in place of twenty Wounds. `_` alone empties it
    @Relic      is held
    !Potion     is drunk
    #Encounter  is fought
    ?answer     is a move or cards in the hand, for a selection. Otherwise the first move is made
    end         ends the turn

Wounds fill the first hand up to five cards, and a turn has 6 energy. `^` after a card is its
upgrade in the second of two runs, and `3/5` is what to expect in each. The expected keys are those
of `Scene.changes`, with names written without their spaces.
"""

import re
from collections import Counter

from _sparring_native import slay

from envs.slay.content import table

ENERGY_RELICS = ["Cursed Key", "Coffee Dripper", "Fusion Hammer"]
PILES = ("hand", "draw", "discard", "exhaust")


def key(name):
    return re.sub(r"[^\w+]", "", name)


def name_of(card):
    game_id, plus, _ = card.partition("+")
    return table("cards")[game_id]["name"] + plus


def powers(creature, prefix=""):
    names = table("powers")
    return {prefix + key(names[each]["name"]): count for each, count in creature["powers"].items()}


class Scene:
    def __init__(self, character, steps, upgraded=False, encounter="Cultist", seed=0):
        self.character = character
        steps = [step.strip().replace("^", "+" * upgraded) for step in steps.split(",")]

        def marked(mark):
            return [step[1:] for step in steps if step[0] == mark]

        hand = [step.lstrip("&") for step in steps if step[0] not in "*_@!#?" and step != "end"]
        hand += ["Wound"] * (5 - len(hand))
        relics = [self.find("relics", relic) for relic in marked("@")] + ENERGY_RELICS
        pile = list(filter(None, marked("_") or ["Wound"] * 20))
        self.combat = slay.Combat(
            {
                "character": character,
                "encounter": (marked("#") or [encounter])[0],
                "hp": 200,
                "max_hp": 250,
                "seed_value": seed,
                "deck": [self.find("cards", card) for card in hand + pile],
                "bottled": list(range(len(hand))),
                "relics": [[relic, 0] for relic in relics],
                "potions": [self.find("potions", potion) for potion in marked("!")] + [None],
            }
        )
        self.start = self.combat.state()
        self.asked, self.played = [], []
        self._answers = marked("?")
        self._answer()
        for step in steps:
            if step[0] not in "&_@#?":
                self.do(step)

    def find(self, kind, name):
        """Of the four cards named Strike, the character's own."""
        rows = [row for row in table(kind).values() if row["name"] == name.rstrip("+")]
        row = max(rows, key=lambda each: each["character"] == self.character)
        return row["id"] + "+1" * name.endswith("+")

    def do(self, step):
        state = self.combat.state()
        if step[0] == "!":
            move = f"potion {state['potions'].index(self.find('potions', step[1:]))}"
        elif step != "end":
            self.played.append(self.find("cards", step.lstrip("*")))
            move = f"play {state['hand'].index(self.played[-1])}"
        else:
            move = step
        self.combat.apply(move if self.combat.is_legal(move) else f"{move} 0")
        self._answer()

    def _answer(self):
        while select := self.combat.state().get("select"):
            shown = len(select["offer"]) if "offer" in select else select.get("min", "")
            self.asked.append(f"{select['task']}{shown}")
            self.combat.apply(self._next_answer("max" in select))

    def _next_answer(self, many):
        answer = self._answers.pop(0) if self._answers else self.combat.legal()[0]
        if answer[0].islower():
            return answer
        hand, picked = self.combat.state()["hand"], []
        for card in answer.split(" and "):
            picked.append(hand.index(self.find("cards", card)))
            hand[picked[-1]] = None
        return " ".join(["pick_many" if many else "pick", *map(str, sorted(picked))])

    def changes(self):
        """What is different from the first decision, as text. What is 0 is left out."""
        start, now = self.start, self.combat.state()
        found = Counter(
            cost=start["energy"] - now["energy"],
            hurt=start["hp"] - now["hp"],
            block=now["block"],
            gold=now["gold"],
            drawn=len(start["draw"]) - len(now["draw"]),
            exhausted=len(now["exhaust"]),
            discarded=sum(card not in self.played for card in now["discard"]),
            turns=now["turn"] - 1,
            slots=now.get("orb_slots", 0) - start.get("orb_slots", 0),
            potions=sum(map(bool, now["potions"])),
            killed=len(start["monsters"]) - len(now["monsters"]),
            **powers(now),
        )
        for prefix, before, after in zip(("foe.", "other."), start["monsters"], now["monsters"]):  # noqa: B905
            found.update(powers(after, prefix) | {f"{prefix}hurt": after["max_hp"] - after["hp"]})
            found.subtract(powers(before, prefix))
        found.update(f"made.{key(name_of(card))}" for pile in PILES for card in now[pile])
        found.subtract(f"made.{key(name_of(card))}" for pile in PILES for card in start[pile])
        orbs = [kind + str(evoke) * (kind == "Dark") for kind, _, evoke in now.get("orbs", [])]
        words = {"stance": now.get("stance"), "orbs": ",".join(orbs), "asked": ",".join(self.asked)}
        numbers = {name: n for name, n in found.items() if n > 0 or not name.startswith("made.")}
        return {name: str(value) for name, value in (numbers | words).items() if value}

    def facts(self):
        """The changes, and what the piles hold."""
        now = self.combat.state()
        found = Counter(energy=now["energy"], hand=len(now["hand"]))
        found.update(f"{pile}.{key(name_of(card))}" for pile in PILES for card in now[pile])
        found["all.hurt"] = sum(each["max_hp"] - each["hp"] for each in now["monsters"])
        found["all.Poison"] = sum(each["powers"].get("Poison", 0) for each in now["monsters"])
        words = {
            f"cost.{key(name_of(card))}": preview["cost"]
            for card, preview in zip(now["hand"], self.combat.previews(), strict=True)
        }
        words["top"] = key(name_of(now["draw"][-1])) if now["draw"] else 0
        return self.changes() | {name: str(value) for name, value in (dict(found) | words).items()}


def scenes(text):
    """(steps, upgraded, expected) for each line, and twice for one with a `^`."""
    for line in text.strip().splitlines():
        steps, expected = (part.strip() for part in line.split("|"))
        pairs = [pair.split("=") for pair in expected.split()]
        for upgraded in (False, True)[: 1 + ("^" in steps)]:
            values = {name: value.split("/")[-upgraded] for name, value in pairs}
            yield steps, upgraded, values


def misses(character, text):
    """What the scenes expect and do not find, as (steps, upgraded, key, expected, found)."""
    missed = []
    for steps, upgraded, expected in scenes(text):
        facts = Scene(character, steps, upgraded).facts()
        for name, value in expected.items():
            if (found := facts.get(name, "0")) != value:
                missed.append((steps, upgraded, name, value, found))
    return missed
