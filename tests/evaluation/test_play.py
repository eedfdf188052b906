import io
import random

import pytest

from envs.play import Menu
from envs.slay.play import TextGame
from envs.slay.text import fight_text
from evaluation.play import main
from evaluation.terminal import ask


@pytest.fixture
def session(monkeypatch, capsys):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(list(arguments)) == 0
        return capsys.readouterr().out

    return run


def test_show_prints_the_seeds_map_boss_and_blessings(session):
    # The first start of the reference traces.
    shown = session("", "--seed", "1", "--show")
    assert "Boss: Slime Boss" in shown and "E*" in shown
    assert "3. Accept: lose 8 max HP, choose 1 of 3 rare colourless cards" in shown


def test_a_seed_is_read_in_any_case(session):
    shown = session("", "--seed", "1vkgn2dpuyvcj", "--env-arg", "ascension=5", "--show")
    assert shown.startswith("Seed 1VKGN2DPUYVCJ, Ascension 5")


def test_typos_change_nothing_and_the_end_of_input_stops_the_game(session):
    shown = session("0\n99\nx\n\n1 2\n²\ndeck\nmap\nhelp\n", "--seed", "1")
    assert shown.count("That is not a choice") == 6
    assert "Strike x5" in shown and "Boss: Slime Boss" in shown
    assert "floor 1" not in shown and shown.endswith("Stopped. Seed 1, Ascension 0\n")


def test_a_run_can_be_played_to_its_end(session):
    assert "You died on floor" in session("1\n1 2\n3 4\n" * 2000, "--seed", "2")


def test_a_battle_can_be_played_to_its_end_without_seeing_the_other_hand(session):
    pytest.importorskip("royalesim")
    arguments = "--env", "royale/Battle-v0", "--env-arg", "decision_ms=3000", "--seed", "1"
    sides = [line for line in session("", *arguments, "--show").splitlines() if "crowns" in line]
    assert [(line[:3], "hand" in line) for line in sides] == [("Blu", False), ("Red", True)]
    assert "You lost." in session("6\n" * 100, *arguments)


@pytest.mark.parametrize(
    ("limits", "typed", "picks"),
    [
        ({"least": 0, "most": 2}, "1 2 3\n3, 1\n", [0, 2]),
        ({"least": 0, "most": 2}, "\nnone\n", []),
        ({"least": 2, "most": 2, "barred": frozenset({0})}, "2\n2 2\n1 2\n2 3\n", [1, 2]),
    ],
)
def test_several_choices_are_typed_at_once(monkeypatch, limits, typed, picks):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert sorted(ask({}, Menu("Pick", ["a", "b", "c"], **limits))) == picks


@pytest.mark.parametrize("seed", range(4))
def test_every_menu_of_a_long_run_can_be_answered(seed):
    game, rng = TextGame(str(seed), two_option_neow=True, final_act=1), random.Random(seed)
    game.choose([0])
    choosers = [
        "Armaments",
        "Headbutt",
        "Purity",
        "Secret Weapon",
        "Discovery",
        "Forethought+1",
        "Exhume",
    ]
    game.run.set_hero({"hp": 9000, "max_hp": 9000, "deck": [*choosers, *["Bludgeon+1"] * 5]})
    while menu := game.menu():
        assert all(menu.labels)
        free = sorted(set(range(len(menu.labels))) - menu.barred)
        game.choose(rng.sample(free, rng.randint(menu.least, menu.most)))
    assert game.ending() == "You won on floor 16."


def test_a_fights_text_hides_the_draw_order_unless_frozen_eye_shows_it():
    def in_fight(relics):
        game = TextGame("1", two_option_neow=True)
        game.choose([1])
        game.run.set_hero({"relics": [[relic, 0] for relic in relics]})
        game.choose([0])
        return game

    state = in_fight([]).run.fight_state()
    assert state["draw"] != sorted(state["draw"])
    assert fight_text(state) == fight_text(state | {"draw": sorted(state["draw"])})
    assert "Next to be drawn" not in in_fight([]).menu().text
    assert "Next to be drawn" in in_fight(["Frozen Eye"]).menu().text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seed", "a-b"], "not a seed"),
        (["--env-arg", "ascension=21"], "from 0 to 20"),
        (["--env-arg", "acension=2"], "Did you mean 'ascension'"),
        (["--env", "slay"], "Did you mean 'slay/Combat-v2'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        main(arguments)


LETHAL = """hp = 3
hand = ["Defend", "Strike", "Bash"]
keys = ["ruby"]
monsters = [{ name = "jaw worm", hp = 17, intent = "attack 11" }]
"""


def test_practice_starts_from_a_position_and_its_replay_needs_no_file(session, tmp_path):
    (position := tmp_path / "worm.toml").write_text(LETHAL, "utf-8")
    replay = str(tmp_path / "practice.replay")
    shown = session("hint\n3\n2\n", "--position", str(position), "--record", replay)
    before, hint, *after = shown.split("\n> ")
    assert "Assumed: character: ironclad" in before and "Jaw Worm, 17/42 HP" in before
    assert "Bash" in hint and "win" in hint.lower()
    assert "Rewards" in "".join(after)
    position.unlink()
    assert '"same": true' in session("", "--check", replay)


def test_a_deck_with_an_encounter_starts_that_fight(session, tmp_path):
    (position := tmp_path / "deck.toml").write_text('encounter = "nob"\nhp = 44', "utf-8")
    shown = session("", "--position", str(position), "--show")
    assert "Monster 1: Gremlin Nob" in shown and "44/80" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model-path", "heuristic"], "does not go with --position"),
        (["--env-arg", "ascension=3"], "does not go with a position"),
        (["--env", "orbit/Duel-v1"], "cannot start from a position"),
    ],
)
def test_what_does_not_go_with_a_position_is_named(arguments, message, tmp_path):
    (position := tmp_path / "worm.toml").write_text(LETHAL, "utf-8")
    with pytest.raises(ValueError, match=message):
        main(["--position", str(position), *arguments])
