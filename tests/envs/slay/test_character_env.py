"""slay/Combat-v2 for each character: the option, what is shown, and whose policy fits."""

import zlib

import gymnasium as gym
import numpy as np
import pytest

from envs.agents.loading import load_agent, pretrained_folder
from envs.errors import SparringError
from envs.registry import make_batch
from envs.slay import decode_action, decode_observation, schema
from envs.slay.content import CHARACTERS
from evaluation.arena import play
from evaluation.report import evaluate
from training.games.slay_promotion import fights_of
from training.initial import find_initial

ENV = "slay/Combat-v2"
OTHERS = CHARACTERS[1:]


class Fight:
    def __init__(self, character, encounter="Cultist", **fight):
        self.env = gym.make(ENV, character=character)
        self.observation, _ = self.env.reset(seed=0, options={"encounter": encounter, **fight})

    @property
    def seen(self):
        return decode_observation(self.observation)

    def moves(self):
        legal = np.flatnonzero(self.env.action_masks())
        return {decode_action(action, self.observation): action for action in legal}

    def play(self, *starts):
        for start in starts:
            action = next(act for name, act in self.moves().items() if name.startswith(start))
            self.observation = self.env.step(action)[0]
        return self.seen

    def card(self, name):
        return next(card for card in self.seen["hand"] if card["card"] == name)

    def heuristic_turn(self):
        moves = []
        while self.seen["monster_count"] and self.seen["turn"] == 1:
            action = int(self.env.batch.agent_actions("heuristic").item())
            moves.append(decode_action(action, self.observation).split(" on ")[0])
            self.observation = self.env.step(action)[0]
        return moves


@pytest.mark.parametrize("name", ["watcher", "Watcher", "The Watcher", "THE_WATCHER", " watcher "])
def test_case_and_the_article_do_not_matter(name):
    assert make_batch(ENV, 1, character=name).spec.variant == "watcher"


@pytest.mark.parametrize("name", ["hermit", "", None, 2, ["silent"]])
def test_an_unknown_character_gets_the_four_names(name):
    with pytest.raises(SparringError, match=r"ironclad.*silent.*defect.*watcher"):
        make_batch(ENV, 1, character=name)


def test_a_reset_cannot_change_the_character():
    env = gym.make(ENV, character="silent")
    env.reset(options={"character": "The Silent"})
    with pytest.raises(SparringError, match="another env with character=defect"):
        env.reset(options={"character": "defect"})


@pytest.mark.parametrize(
    ("character", "hp", "cards", "relic"),
    [
        ("ironclad", 80, 10, "Burning Blood"),
        ("silent", 70, 12, "Ring of the Snake"),
        ("defect", 75, 10, "Cracked Core"),
        ("watcher", 72, 11, "Pure Water"),  # with its Miracle
    ],
)
def test_one_fight_starts_as_the_character_does(character, hp, cards, relic):
    seen = Fight(character).seen
    assert (seen["hp"], list(seen["relics"])) == (hp, [relic])
    assert seen["hand_size"] + seen["draw_summary"]["size"] == cards
    assert "Other" not in seen["draw_pile"]


def test_a_fights_file_may_name_the_character():
    fight = {"encounter": "Cultist", "character": "Defect"}
    report = evaluate("heuristic", episodes=1, reset_options=fight, show_progress=False)
    assert report["options"]["character"] == "defect"


@pytest.mark.parametrize(
    "use",
    [
        lambda policy: play(policy, ENV, 1, options={"character": "silent"}),
        lambda policy: gym.make("slay/Run-v4", character="silent", combat=policy),
        lambda policy: load_agent(policy)(Fight("silent").observation, np.ones(schema.ACTIONS)),
        lambda policy: find_initial({"init_from": policy}, print).check_spaces(
            make_batch(ENV, 1, character="silent").spec
        ),
    ],
    ids=["evaluation", "combat option", "call", "init_from"],
)
def test_a_policy_is_refused_by_name_for_another_character(use):
    with pytest.raises(
        SparringError, match="character=ironclad, but this env has character=silent"
    ):
        use(str(pretrained_folder(ENV)))


@pytest.mark.parametrize("env", [ENV, "slay/Run-v4"])
@pytest.mark.parametrize("character", OTHERS)
def test_pretrained_is_never_another_characters(env, character):
    folder = pretrained_folder(env, character)
    assert (
        folder is None
        or load_agent(folder).spec.shape == make_batch(env, 1, character=character).spec.shape
    )


def test_strike_is_the_characters_own():
    env = Fight("defect", deck=["Strike"]).env
    assert env.batch._core.fight(0).state()["hand"] == ["Strike_B"]


def test_poison_shows_and_a_doomed_monster_is_no_threat():
    fight = Fight("silent", "Jaw Worm", deck={"Deadly Poison+": 1, "Catalyst+": 2})
    assert fight.card("Deadly Poison")["poison"] == 7
    seen = fight.play("play Deadly Poison")
    assert seen["monsters"][0]["powers"] == {"Poison": 7} and seen["incoming"] == 11
    seen = fight.play("play Catalyst", "play Catalyst")
    assert seen["monsters"][0]["doomed"] and seen["incoming"] == 0


def test_orbs_show_in_order_with_what_they_will_do():
    fight = Fight("defect", "Jaw Worm", deck=["Darkness", "Coolheaded", "Dualcast"])
    seen = fight.play("play Darkness", "play Coolheaded")
    assert [orb["orb"] for orb in seen["orbs"]] == ["Lightning", "Dark", "Frost"]
    assert (seen["orbs"][1]["charge"], seen["end_damage"], seen["end_block"]) == (6, 3, 2)
    assert seen["unblocked"] == 11 - 2 and fight.card("Dualcast")["side_damage"] == 2 * 8
    assert "Dark (6 a turn, 6 evoked)" in fight.env.render()


def test_wrath_doubles_what_is_shown_both_ways():
    fight = Fight("watcher", "Jaw Worm", deck=["Eruption", "Strike", "Protect"])
    assert fight.card("Eruption")["unblocked_after"] == 22 and fight.card("Protect")["retained"]
    seen = fight.play("play Eruption")
    assert (seen["stance"], seen["incoming"], fight.card("Strike")["damage"]) == ("Wrath", 22, 12)


def test_a_scry_shows_its_cards_and_the_player_remembers_those_kept():
    deck = {"Third Eye": 12, "Strike": 4, "Defend": 4, "Eruption": 4, "Vigilance": 4}
    fight = Fight("watcher", deck=deck)
    shown = [card["card"] for card in fight.play("play Third Eye")["candidates"]]
    assert len(shown) == 3 and len(np.flatnonzero(fight.env.action_masks())) == 2**3
    fight.observation = fight.env.step(schema.FIRST_SUBSET + 0b010)[0]
    assert fight.seen["known_cards"] == [shown[0], shown[2]]
    drawn = [card["card"] for card in fight.play("end turn")["hand"] if card["card"] != "Miracle"]
    assert drawn[:2] == [shown[0], shown[2]] and fight.seen["known_cards"] == []


def test_a_discard_cannot_be_declined():
    fight = Fight("silent", deck=["Survivor", "Strike", "Defend"])
    assert fight.play("play Survivor")["pick_least"] == 1
    assert sorted(fight.moves()) == ["pick Defend", "pick Strike"]


def test_an_ironclad_plays_other_colours_and_makes_their_selections():
    fight = Fight("ironclad", deck=["Survivor", "Strike", "Defend"])
    assert fight.card("Other")["block"] == 8 and "Survivor" in fight.env.render()
    fight.play("play Other")
    assert fight.play("pick Strike")["discard_pile"] == {"Other": 1, "Strike": 1}


def test_the_heuristic_does_not_stay_in_wrath_to_be_hit():
    moves = Fight(
        "watcher", "Jaw Worm", deck=["Eruption+", "Strike", "Empty Body"]
    ).heuristic_turn()
    assert moves[:3] == ["play Eruption+", "play Strike", "play Empty Body"]


def test_the_heuristic_discards_what_pays_for_it():
    moves = Fight("silent", "Jaw Worm", deck=["Survivor", "Tactician", "Wound"]).heuristic_turn()
    assert "pick Tactician" in moves


@pytest.mark.parametrize("character", OTHERS)
def test_the_heuristic_gets_far_with_each(character):
    assert play("heuristic", ENV, 60, options={"character": character}).mean_score > 38


@pytest.mark.parametrize("character", OTHERS)
def test_the_search_keeps_more_hp_than_the_heuristic(character):
    options = {"character": character, "fight": fights_of(character)[1]}
    agents = ("search+budget=40", "heuristic")
    searched, plain = (play(agent, ENV, 12, options=options).stat("hp") for agent in agents)
    assert searched.mean() > plain.mean()


@pytest.mark.parametrize("character", CHARACTERS)
def test_promotion_has_decks_of_the_characters_own_cards(character):
    env = gym.make(ENV, character=character)
    for fight in fights_of(character):
        assert "Other" not in decode_observation(env.reset(options=fight)[0])["draw_pile"]


@pytest.mark.parametrize(
    ("character", "crc"), [("silent", 2432979683), ("defect", 3152785891), ("watcher", 3661945521)]
)
def test_no_characters_layout_ever_changes(character, crc):
    layout = schema.schema_for(character)
    indexed = ("card", "relic", "potion", "power", "monster_power", "task")
    fixed = repr(
        (layout.LAYOUT.descr, layout.COUNTED_CARDS, [layout.NAMES[key] for key in indexed])
    )
    assert zlib.crc32(fixed.encode()) == crc


def test_a_replay_names_the_ironclads_cards_of_other_colours():
    fight = {"encounter": "Donu & Deca", "deck": ["Cloak & Dagger"]}
    env = gym.make("slay/Combat-v2", fight=fight)
    env.reset(seed=0)
    assert env.unwrapped.batch.action_name(0, 0, 0) == "Play Cloak and Dagger"
