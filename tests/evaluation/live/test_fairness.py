"""What the mod leaks has no say in a command."""

import copy
import random
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnesses.slay.characters import CLASSES
from tests.evaluation.live.playing import decide, game_at, motley, new_bot, tell

AGENTS = {"combat": "search+budget=20"}
#: They look at the draw pile, or put cards on it.
PEEKING = ["ThirdEye", "CutThroughFate", "Seek+1", "Omniscience", "Setup", "Rebound"]


def game_of(seed, character):
    run = motley(seed, 0, character=character)
    for card in PEEKING:
        run.add_card(card)
    return game_at(run)


@cache
def messages(character):
    game, bot, seen = game_of(7, character), new_bot(), []
    while len(seen) < 120:
        seen.append(copy.deepcopy(game.message))
        game.send(tell(bot, game.message).command)
    return seen


def disguised(message, chance, uuids):
    """Another game that looks the same to its player."""

    def rename(value):
        if isinstance(value, dict):
            renamed = {key: rename(each) for key, each in value.items()}
            if "uuid" in value:
                renamed["uuid"] = uuids(value["uuid"])
            return renamed
        return [rename(each) for each in value] if isinstance(value, list) else value

    message = rename(message)
    state = message["game_state"]
    state["seed"] = chance.getrandbits(63)
    fight = state.get("combat_state", {})
    chance.shuffle(fight.get("draw_pile", []))
    for monster in fight.get("monsters", ()):
        if monster["intent"] != "DEBUG":
            monster["move_id"] = chance.randrange(9)
    return message


@given(st.sampled_from(list(CLASSES)), st.integers(0, 119), st.randoms(use_true_random=True))
def test_a_joining_bot_answers_a_disguised_state_alike(character, number, chance):
    message = messages(character)[number]
    agents = AGENTS | {"macro": "search"}
    names = {}
    other = disguised(message, chance, lambda uuid: names.setdefault(uuid, str(chance.random())))
    answer = decide(new_bot(**agents), message)
    assert answer.command and decide(new_bot(**agents), other) == answer


@pytest.mark.parametrize(
    ("character", "combat"),
    [("ironclad", "pretrained"), *((character, AGENTS["combat"]) for character in CLASSES)],
)
def test_a_bot_that_follows_a_disguised_run_plays_it_alike(character, combat):
    game, chance, fights = game_of(8, character), random.Random(0), 0
    honest, misled = new_bot(combat=combat), new_bot(combat=combat)
    for _ in range(120):
        answer = tell(honest, game.message)
        assert tell(misled, disguised(game.message, chance, lambda uuid: uuid[::-1])) == answer
        fights += answer.by == "combat"
        game.send(answer.command)
    assert fights > 30
