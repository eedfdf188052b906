"""The baseline that policies are measured against has to be a fair one."""

import gymnasium as gym

import envs  # noqa: F401
from envs.slay import decode_action, decode_observation
from evaluation.arena import play

ENV = "slay/Combat-v2"


def first_turn(**fight):
    """The heuristic's moves up to the end of the turn or the fight, and what it then sees."""
    env = gym.make(ENV)
    observation, _ = env.reset(seed=0, options=fight)
    moves, over = [], False
    while not over and (action := int(env.batch.agent_actions("heuristic").item())) != 80:
        moves.append(decode_action(action, observation))
        observation, _, over, _, _ = env.step(action)
    return moves, decode_observation(observation)


def test_it_blocks_an_attack_and_not_a_buff():
    deck = {"Strike": 3, "Defend": 2}
    assert first_turn(encounter="Jaw Worm", deck=deck)[1]["block"] == 10
    assert first_turn(encounter="Cultist", deck=deck)[1]["block"] == 0


def test_it_takes_lethal_before_blocking():
    deck = {"Carnage+": 1, "Wild Strike+": 1, "Impervious+": 1, "Shrug It Off+": 2}
    assert first_turn(encounter="Jaw Worm", deck=deck)[1]["monster_count"] == 0


def test_it_leads_with_vulnerable():
    moves, _ = first_turn(encounter="Cultist", deck={"Strike": 4, "Bash": 1})
    assert moves == ["play Bash on Cultist (0)", "play Strike on Cultist (0)"]


def test_a_card_that_it_has_no_opinion_of_waits_for_vulnerable():
    moves, _ = first_turn(encounter="Cultist", deck={"Bash": 1, "Anger": 1, "Strike": 3})
    assert [move.split()[1] for move in moves][:1] == ["Bash"] and len(moves) == 3


def test_it_kills_the_monster_that_it_can():
    _, seen = first_turn(encounter="Exordium Thugs", deck={"Bludgeon": 1})
    assert seen["monster_count"] == 1


def test_it_keeps_a_potion_for_a_boss():
    fight = {"potions": ["Strength Potion"]}
    assert "use Strength Potion" not in first_turn(encounter="Cultist", **fight)[0]
    assert "use Strength Potion" in first_turn(encounter="Hexaghost", **fight)[0]


def test_it_drinks_to_survive():
    fight = {"encounter": "Jaw Worm", "deck": ["Strike"], "potions": ["Block Potion"], "hp": 5}
    assert "use Block Potion" in first_turn(**fight)[0]


def test_it_reaches_floor_25_on_average():
    assert play("heuristic", ENV, 200).mean_score > 25


def test_the_pretrained_policy_beats_it():
    hard = {"options": {"ascension": 10}}
    ours, baseline = (play(agent, ENV, 100, **hard) for agent in ("pretrained", "heuristic"))
    assert ours.mean_score > baseline.mean_score + 2
