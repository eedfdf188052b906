"""What a review finds, in histories and in games that were played here."""

import json

import pytest

import evaluation
from envs.errors import SparringError
from envs.slay.play import TextGame
from evaluation.advise import main
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.review import review
from evaluation.advisor.review.judge import review_floors
from evaluation.advisor.review.result import ChoiceReview, Review
from evaluation.advisor.review.sources import read_story
from evaluation.live.rehearse import Tally, converse
from evaluation.live.slay.command import Settings, bot_factory
from evaluation.replays.recording import TextRecording
from harnesses.slay.server.game import Game
from tests.envs.slay.test_histories import written
from tests.evaluation.advisor.test_review_histories import STARTER, history

TINY = 0.001


@pytest.fixture(scope="module")
def advisor():
    return Advisor()


def test_a_fight_is_costly_only_if_the_agent_loses_clearly_less(advisor):
    fights = [{"floor": floor, "enemies": "Cultist"} for floor in (1, 2)]
    record = history(3, damage_taken=fights, current_hp_per_floor=[80, 30, 30], ascension_level=9)
    shares = []
    found = review(record, advisor, budget=0.3, progress=shares.append)
    clean, costly = found.fights
    assert (costly.hp, costly.hp_lost) == (80, 50) and found.costly_fights == (costly,)
    # A starter deck takes a few of the Cultist's blows, and Burning Blood heals 6.
    assert 0 <= costly.expected_hp_lost < 10 and costly.cost > 0 and not clean.costly
    assert shares == sorted(shares) and shares[-1] == 1


def test_a_death_that_the_agent_mostly_avoids_is_costly(advisor):
    # At 4 HP no death can have cost 5 HP too much. Two Bludgeons kill it before its first blow.
    fights = [{"floor": 2, "enemies": "Cultist"}]
    keys = {"current_hp_per_floor": [4, 0], "master_deck": ["Bludgeon+1"] * 9, "is_trial": True}
    (fight,) = review(history(2, damage_taken=fights, relics=[], **keys), advisor, 0.25).fights
    assert fight.died and fight.win_rate == 1 and fight.costly


def test_choices_that_may_have_cost_are_listed_after_the_mistakes():
    def choice(cost, is_clear):
        return ChoiceReview(1, "card", "Skip", 0.3, (0, 1), "Anger", 0.4, cost, (0, 1), is_clear)

    def listed(*choices):
        found = Review("ironclad", 0, 3, "lost", "", (), choices, (), ())
        return [each.cost for each in found.costliest_choices]

    unclear = [choice(cost, False) for cost in (0.2, 0.05, 0.04, 0.001)]
    assert listed(choice(0.1, True), *unclear) == [0.1, 0.2, 0.05]
    assert listed(*[choice(0.1, True)] * 4, *unclear) == [0.1] * 4 and not listed(unclear[-1])


def test_upgrading_at_one_hp_before_the_boss_is_a_mistake_and_resting_is_not(advisor):
    def mistakes(choice, hp):
        record = history(
            15,
            master_deck=[*STARTER, "Carnage", "Inflame", "Shrug It Off", "Immolate", "Uppercut"],
            current_hp_per_floor=[80] * 13 + [1, hp],
            campfire_choices=[{"floor": 15, "key": choice}],
            damage_taken=[{"floor": 16, "enemies": "Slime Boss"}],
        )
        return review(record, advisor, budget=0.2).mistakes

    (mistake,) = mistakes("SMITH", 1)
    assert (mistake.floor, mistake.kind, mistake.best) == (15, "campfire", "Rest")
    assert mistake.cost == pytest.approx(mistake.best_win_chance - mistake.win_chance)
    assert not mistakes("REST", 25)


def test_a_floors_chance_does_not_depend_on_what_came_later(advisor):
    def chances(floors):
        story = read_story(written(3, floors=floors))
        return [floor.win_chance for floor in review_floors(story, advisor)]

    assert chances(18)[:15] == pytest.approx(chances(24)[:15], abs=1e-4)


def test_the_command_prints_the_review_and_its_json(tmp_path, capsys):
    (path := tmp_path / "1.run").write_text(json.dumps(written(5, "watcher", 4)))
    assert main([str(path), "--budget", str(TINY)]) == 0
    said = capsys.readouterr()
    result = json.loads(said.out)
    assert result["title"] in said.err and result["character"] == "watcher"
    assert [floor["floor"] for floor in result["floors"]] == [*range(len(result["floors"]))]
    assert all({"choice", "win_chance", "ci95"} <= each.keys() for each in result["choices"])
    assert {"Neow", "card"} <= {each["kind"] for each in result["choices"]}


def fights_of(story):
    return [(each.floor, each.encounter, each.hp, each.hp_after) for each in story.battles]


def test_one_game_reads_the_same_from_each_envs_replay():
    options = {"character": "defect", "game_seed": "A1", "final_act": 1, "ascension": 20}
    stories = [
        read_story(evaluation.record_game(env, "heuristic", options=options))
        for env in ("slay/Climb-v0", "slay/Run-v4", "slay/Combat-v2")
    ]
    for story in stories:
        assert fights_of(story) == fights_of(stories[0]) and story.outcome == stories[0].outcome
        assert story.decisions and story.visits[-1].floor == stories[0].visits[-1].floor
    assert stories[0].battles[0].moves and stories[0].outcome != "unfinished"


def test_a_persons_game_shows_the_turn_that_went_wrong(advisor):
    def ask(menu):
        """Plays no card."""
        return [menu.labels.index("End the turn") if "End the turn" in menu.labels else 0]

    recording = TextRecording(TextGame("2"), "slay/Combat-v2", {}, ask, every_step=True)
    while not recording.is_over:
        recording.step()
    found = review(recording.replay, advisor, budget=0.01)
    (fight,) = found.fights
    assert (found.outcome, fight.died, fight.win_rate) == ("lost", True, 1)
    assert fight.turn.played == "End the turn" and fight.turn.better.startswith("Play")
    assert found.floors[-1].win_chance == 0 and found.choices[0].floor == 0


def test_practice_that_starts_within_a_fight_is_judged_from_there(advisor):
    lost = {"monsters": [{"name": "Jaw Worm", "intent": "attack 11"}], "hand": ["Strike"], "hp": 5}
    options = {"position": lost}
    game = TextGame("2", **options)
    recording = TextRecording(game, "slay/Combat-v2", options, lambda menu: [0], every_step=True)
    while not recording.is_over:
        recording.step()
    found = review(recording.replay, advisor, budget=0.05)
    assert [(each.hp, each.died, each.win_rate) for each in found.fights] == [(5, True, 0)]
    assert "too few games" in str(found.notes)


def test_a_replay_of_one_fight_is_judged_and_another_games_is_refused(advisor):
    options = {"fight": {"encounter": "Jaw Worm", "hp": 50}}
    replay = evaluation.record_game("slay/Combat-v2", "heuristic", options=options)
    (fight,) = review(replay, advisor, TINY).fights
    assert (fight.encounter, fight.hp - fight.hp_lost) == ("Jaw Worm", replay.ending.stats["hp"])
    with pytest.raises(SparringError, match="knows only Slay the Spire"):
        review("tests/evaluation/replays/version_1.replay")


def test_the_live_bots_log_gives_the_run_that_it_played(tmp_path):
    game, lines = Game(), []
    bot = bot_factory(Settings(macro="heuristic", combat="heuristic", ascension=20))(seed="A1")

    def speak(line):
        lines.append(f'{{"by": "", "message": {line or "null"}}}')
        return (bot.on_silence() if line is None else bot.on_line(line)[1]).command

    converse(game, speak, Tally())
    speak(json.dumps(game.message))
    (path := tmp_path / "log.jsonl").write_text("\n".join(lines))
    story, run = read_story(path), game.session.run
    assert (story.outcome, story.visits[-1].floor) == ("lost", run.floor)
    assert fights_of(story)[-1][1::2] == (run.encounter, 0)
    picked = [each for each in story.decisions if each.action.startswith("card")]
    assert picked and len(story.battles) > len(picked) - 2
