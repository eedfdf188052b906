import base64
import gzip
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.loading import load_agent
from envs.agents.thoughts import usual_thought
from envs.pictures.palette import BLUE, RED
from envs.registry import make_batch
from envs.story import Beat, Teller, Thought
from evaluation import load_replay, play_back, record_game
from evaluation.replays import recording, schema
from evaluation.replays.stories import Changes, stored_move
from tests.evaluation.replays.toys import FIXTURE, TOLD, DrawnNim, NimTeller, edited, take_one

FOUR = "connect_four/Duel-v0"
FACTS = st.dictionaries(st.sampled_from("ab"), st.sampled_from(["", "x", "y"]))


@pytest.fixture
def told(monkeypatch):
    monkeypatch.setattr(recording, "teller_of", lambda env: NimTeller)
    return lambda: record_game(DrawnNim, take_one, take_one, seat=1)


def test_a_tellers_story_is_recorded_as_the_fixture_holds_it(told):
    def words(replay):
        return replay.header.sides, [(p.moves, p.story) for p in replay.positions()], replay.ending

    assert words(told()) == words(load_replay(TOLD))


def test_scenes_that_find_no_room_are_left_out_and_the_game_is_whole(told, monkeypatch):
    monkeypatch.setattr(schema, "MAX_SCENES", 1)
    replay = told()
    assert (len(replay), replay.scenes) == (8, 1) and play_back(replay, DrawnNim)


@given(st.lists(st.tuples(FACTS, st.dictionaries(st.sampled_from("12"), FACTS)), max_size=8))
def test_the_stored_changes_add_up_to_all_that_was_told(beats):
    changes, facts, told_rows, read_rows = Changes(), {}, {}, {}
    for told_facts, chapters in beats:
        story = changes.since(Beat(told_facts, chapters=chapters), False) or schema.Story()
        facts = facts if story.facts is None else story.facts
        for rows, news in (told_rows, chapters), (read_rows, story.chapters):
            for title, cells in news.items():
                rows.setdefault(title, {}).update(cells)
        assert (facts, [*read_rows.items()]) == (told_facts, [*told_rows.items()])


def test_numbers_that_a_replay_cannot_hold_are_mended():
    thought = Thought([("a", 1.0001), ("b", np.nan)], value=np.inf, win_chance=-1e-9)
    move = stored_move(0, [0], "b", thought)
    assert (move.top, move.pick, move.value, move.win_chance) == ([("a", 1), ("b", 0)], 1, None, 0)


def test_equal_moves_are_one_row_with_the_sum_of_their_chances():
    class Mirrored(Teller):
        has_equal_moves = True

        def move_name(self, seat, action):
            return f"{abs(int(action[0]) - 3)} from the middle"

    agent = load_agent("pretrained", env=FOUR)
    with make_batch(FOUR, 1) as batch:
        batch.reset(seeds=np.zeros(1, np.uint64))
        top = usual_thought(Mirrored(batch, "ab", 0), agent, 0, np.array([0])).top
        seen = {name: array[:, 0] for name, array in batch.buffers.observations.items()}
        odds = np.exp(agent.assess(seen, batch.buffers.masks[:, 0])[0][0].astype(float))
    sums = {f"{n} from the middle": odds[[*{3 - n, 3 + n}]].sum() / odds.sum() for n in range(4)}
    assert dict(top) == pytest.approx(sums)


@pytest.mark.parametrize("rivals", ["search", "heuristic"])
def test_a_searchs_main_line_starts_with_its_move_and_names_each_side(rivals):
    search = f"search+budget=64+rivals={rivals}"
    replay = record_game(FOUR, search, "random", options={"max_decisions": 2})
    (move,), first, second = replay[0].moves, *(side.name for side in replay.header.sides)
    assert move.line[0] == f"{first}: {move.name}" and move.line[1].startswith(f"{second}: ")
    assert move.top[move.pick][0] == move.name and play_back(replay)


def test_ctrl_c_within_a_step_that_has_scenes_leaves_the_game_so_far(tmp_path):
    moves = iter(range(3))

    def fighter(observation, mask):
        if next(moves, None) is None:
            raise KeyboardInterrupt
        return int(np.flatnonzero(mask)[-1])

    with pytest.raises(KeyboardInterrupt):
        record_game("slay/Run-v4", "heuristic", options={"combat": fighter}, save_to=tmp_path / "a")
    assert load_replay(tmp_path / "a").ending.state == "stopped"


def test_a_version_1_replay_has_the_names_and_colours_that_its_pictures_have():
    replay = edited(load_replay(FIXTURE), 0, env="royale/Battle-v0")
    packed = re.search(r'application/gzip">([^<]*)', replay.page())[1]
    shown = json.loads(gzip.decompress(base64.b64decode(packed)).partition(b"\n")[0])
    assert shown["sides"] == [{"name": "Blue", "colour": BLUE}, {"name": "Red", "colour": RED}]
