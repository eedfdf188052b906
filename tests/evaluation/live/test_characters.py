"""The Silent, the Defect and the Watcher, over the protocol."""

import json
import random

import numpy as np
import pytest

from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from envs.slay.run_batch import RunBatch
from envs.slay.schema import schema_for
from evaluation.live.rehearse import FAULTS, Tally, rehearse, speaker_of
from evaluation.live.slay.agents import ROLES
from evaluation.live.slay.command import Settings, bot_factory
from harnesses.slay.characters import CLASSES, read_character
from harnesses.slay.mirror import Mirror, Need
from tests.envs.exports import export_favouring
from tests.evaluation.live.playing import (
    decide,
    fight_of,
    fight_with,
    game_at,
    library,
    message_at,
    motley,
    new_bot,
    play_out,
    play_until,
    screen_of,
    tell,
    watching_bot,
)

OTHERS = CHARACTERS[1:]


def seen_in(message, character):
    """By a bot that has just joined."""
    mirror = Mirror(library())
    while mirror.read(json.dumps(message)) != Need.COMBAT:
        assert mirror.command().startswith("wait")
    return np.frombuffer(mirror.observation(), schema_for(character).LAYOUT)[0]


def test_the_bot_knows_the_envs_characters_in_any_spelling():
    assert tuple(CLASSES) == tuple(CHARACTERS)
    spellings = ("The Silent", "THE_SILENT", " silent ", "the-Silent")
    assert {read_character(each, "--character") for each in spellings} == {"silent"}


@pytest.mark.parametrize("character", OTHERS)
def test_a_run_over_the_protocol_ends_as_it_does_in_process(character):
    report = rehearse(Settings(character=character, combat="heuristic", macro="heuristic"), 1)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0] and report["same_floor"] == 1


@pytest.mark.parametrize("character", OTHERS)
def test_the_rebuilt_observation_is_the_true_one_in_random_play(character):
    game = game_at(motley(3, 20, ["PrismaticShard"], character=character), 20)
    chance, matches, tally = random.Random(0), [], Tally()

    def choose(mirror):
        wild = game.session.run.screen == "combat" and chance.random() < 0.3
        return chance.choice(mirror.legal_actions()) if wild else mirror.heuristic_action()

    played = play_out(game, speaker_of(watching_bot(game, matches, choose), tally))
    assert (played.invalid, played.loops, tally.fallbacks) == (0, 0, 0)
    assert len(matches) > 200 and sum(matches) > 0.98 * len(matches)


@pytest.mark.parametrize(
    ("character", "cards", "potions"),
    [
        (
            "silent",
            "Concentrate Setup Prepared+1 Well_Laid_Plans+1 Eviscerate Reflex",
            ["Poison Potion"],
        ),
        ("silent", "Night_Terror+1 Glass_Knife Wraith_Form_v2 Tools_of_the_Trade Burst", []),
        (
            "defect",
            "Seek+1 Hologram Recycle Rebound Gash Gash Steam Streamline",
            ["LiquidMemories"],
        ),
        (
            "defect",
            "Echo_Form Darkness Biased_Cognition Hyperbeam Genetic_Algorithm Force_Field",
            [],
        ),
        (
            "watcher",
            "ThirdEye Weave Meditate+1 Wireheading Perseverance SandsOfTime",
            ["StancePotion"],
        ),
        ("watcher", "Omniscience+1 Wish ForeignInfluence Vault ConjureBlade DevaForm Worship", []),
    ],
)
def test_what_the_mod_leaves_out_is_tracked(character, cards, potions):
    deck = [card.replace("_", " ") for card in cards.split()] + ["Seeing Red+1"] * 3
    for seed in range(3):
        game, chance, matches = (
            fight_with(deck, character, potions=potions),
            random.Random(seed),
            [],
        )

        def choose(mirror, chance=chance):
            """Ends the turn only when nothing can be played."""
            actions = mirror.legal_actions()
            return chance.choice([each for each in actions if not 75 <= each <= 80] or [80])

        bot = watching_bot(game, matches, choose)
        play_until(
            game,
            bot,
            lambda game, matches=matches: len(matches) > 25 or screen_of(game) == "COMBAT_REWARD",
        )
        assert len(matches) > 3 and all(matches)


@pytest.mark.parametrize(("times", "wrath"), [(1, 0), (2, 1)])
def test_wrath_is_read_from_an_intent_by_a_bot_that_joins(times, wrath):
    message = fight_with(["Bash"], "watcher").message
    fight = message["game_state"]["combat_state"]
    cultist = {"id": "Cultist", "intent": "ATTACK", "move_base_damage": 6, "move_hits": 1}
    fight["turn"] = 2
    fight["monsters"] = [
        fight["monsters"][0] | cultist | {"move_adjusted_damage": 6 * times, "powers": []}
    ]
    seen = seen_in(message, "watcher")["fight"]
    assert (seen["wrath"], seen["incoming"]) == (wrath, 6 * times)


def test_a_bot_that_joins_in_a_scry_leaves_what_was_picked():
    game = fight_with(["ThirdEye"] * 20, "watcher")
    hand = [card["id"] for card in fight_of(game)["hand"]]
    game.send(f"play {hand.index('ThirdEye') + 1}")
    for place in range(3):
        assert seen_in(game.message, "watcher")["fight"]["pick_limit"] == 3 - place
        game.send(f"choose {place}")
    assert tell(new_bot(), game.message).command == "confirm"


def test_no_card_is_picked_twice_when_the_hand_is_too_full_to_take_it():
    game = fight_with(
        ["Trip"] * 20, relics=["SacredBark", "Runic Pyramid"], potions=["LiquidMemories"]
    )
    for command in ("play 1 0", "end", "play 1 0", "end", "play 1 0", "end", "potion use 0"):
        game.send(command)
    assert len(fight_of(game)["hand"]) == 10 and screen_of(game) == "GRID"
    sent = play_until(game, new_bot(), lambda game: screen_of(game) == "NONE")
    assert sent == ["choose 0", "choose 1"]


def test_a_run_under_way_is_played_as_its_own_character():
    for character in CHARACTERS:
        assert decide(new_bot(), fight_with(["Bash"], character).message).by == "combat"


def test_a_policy_plays_its_own_character_alone(tmp_path):
    export_favouring(tmp_path, RunBatch(1, character="defect").spec, 1, env_id="slay/Run-v4")
    with pytest.raises(SparringError, match="plays the defect, not the ironclad"):
        bot_factory(Settings(macro=str(tmp_path)))
    with pytest.raises(SparringError, match="plays the ironclad, not the silent"):
        bot_factory(Settings(character="silent", combat=str(ROLES[Need.COMBAT].pretrained)))
    bot = bot_factory(Settings(character="defect", macro=str(tmp_path)))()
    theirs = tell(bot, message_at("map", character="watcher"))
    assert theirs.command is None and "plays the defect, not the watcher" in theirs.why
    assert tell(bot, message_at("map", character="defect")).command == "choose 1"
