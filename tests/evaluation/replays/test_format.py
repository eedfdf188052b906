import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.pictures import Picture
from envs.stored import MB, TooNew
from evaluation import load_replay, play_back, record_game
from evaluation.replays import schema
from evaluation.replays.replay import Writer, make_header, parse_replay
from evaluation.replays.schema import Ending, Step, fit_name
from tests.evaluation.replays.toys import FIXTURE, TOLD, DrawnNim, as_file, records_of, take_one

PLAIN = gzip.decompress(FIXTURE.read_bytes())
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=6,
)


def writer():
    return Writer(make_header("toy", {}, seed=0, players=["a"], pace=1, made_by="user"))


def dots(places):
    picture = Picture(100, 100)
    for place in places:
        picture.circle(place % 100, place // 100, 1, "#ffffff")
    return picture


def test_the_version_1_fixture_opens_whole():
    replay = load_replay(FIXTURE)
    header, (move, other) = replay.header, replay[0].moves
    assert (header.env, header.seed, header.options) == ("tank/Duel-v0", "1", {"max_decisions": 12})
    assert (header.players, len(replay)) == (["pretrained", "random"], 13)
    assert (replay.ending.state, replay.ending.stats["turns"]) == ("truncated", 49)
    assert move.top[move.pick][0] == move.name and len(move.top) == 5 and not other.top
    assert replay.picture(0).shapes != replay.picture(-1).shapes
    assert replay.picture(-1).pixels().std() > 0


def test_the_version_2_fixture_opens_whole():
    replay = load_replay(TOLD)
    header, positions = replay.header, [*replay.positions()]
    assert ([side.name for side in header.sides], header.you) == (["Green", "Red"], 1)
    assert (len(replay), replay.scenes, positions[5]) == (8, 2, replay[3])
    assert (positions[4].moves[0].name, positions[4].story.facts) == ("Sigh", {"Mood": "Sigh"})
    assert replay.picture_at(4).background == "#4fc27d" != replay.picture(3).background
    assert str(replay).endswith("7 steps: take_one (Green) won. Green took the last stick.")
    assert play_back(replay, DrawnNim)


@pytest.mark.parametrize("name", ["game.replay", "game.jsonl", "new/folder/game"])
def test_a_saved_replay_opens_as_it_was(tmp_path, name):
    assert load_replay(load_replay(FIXTURE).save(tmp_path / name)).as_bytes() == PLAIN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plain_replay_opens_after_a_windows_editor_has_saved_it(encoding):
    assert parse_replay(PLAIN.decode().replace("\n", "\r\n").encode(encoding)).as_bytes() == PLAIN


def test_a_newer_version_is_refused_by_name_whatever_else_it_holds():
    newer = as_file([{"format": "sparring-replay", "version": 3, "players": 7}, [1]])
    with pytest.raises(TooNew, match=r"sparring-replay format version 3.* up to 2\. Upgrade"):
        parse_replay(gzip.compress(newer))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"", "not a Sparring replay", id="empty"),
        pytest.param(b"<!doctype html>", "not a Sparring replay", id="page"),
        pytest.param(b"\x80\x04K\x01.", "not a Sparring replay", id="pickle"),
        pytest.param(FIXTURE.read_bytes()[:-20], "cut off", id="cut gzip"),
        pytest.param(PLAIN[: PLAIN.rindex(b"\n", 0, -1)], "no ending", id="cut at a line"),
        pytest.param(PLAIN + b"\xe9", "not UTF-8", id="Latin-1"),
        pytest.param(PLAIN + PLAIN, "line 16: it comes after the ending", id="two games"),
        pytest.param(PLAIN.replace(b'"new":', b'"new":' + b"[" * 10**5, 1), "line 2", id="deep"),
    ],
)
def test_what_is_no_whole_replay_is_refused_with_the_cause(data, message):
    with pytest.raises(SparringError, match=message):
        parse_replay(data)


@pytest.mark.parametrize(
    ("drawing", "message"),
    [
        ({"runs": [0, 10**9]}, "a shape that the replay lacks"),
        ({"width": 10**6}, r"<= 2048 .*drawing\.width"),
        ({"new": [["paint", 0]]}, "cannot be drawn"),
        ({"new": [["text", 0, 0, "W" * 200, 72, "#ffffff", "left", 0, ""]]}, "text is too large"),
        ({"new": [["circle", 0, 0, 900, "#ffffff80", "", 0]], "runs": [0, 1] * 99}, "to paint"),
    ],
)
def test_a_picture_that_would_hold_up_a_painter_is_refused(drawing, message):
    records = records_of(load_replay(FIXTURE))
    records[1]["drawing"] |= drawing
    with pytest.raises(SparringError, match=message):
        parse_replay(as_file(records))


def test_a_file_that_unpacks_beyond_the_limit_is_never_unpacked_whole(monkeypatch):
    monkeypatch.setattr(schema, "MAX_BYTES", MB)
    bomb = gzip.compress(PLAIN + b"\n" * (32 * MB), 1)
    tracemalloc.start()
    try:
        with pytest.raises(SparringError, match="over 1 MB"):
            parse_replay(bomb)
        assert tracemalloc.get_traced_memory()[1] < 8 * MB
    finally:
        tracemalloc.stop()


def places_in(value):
    for key in range(len(value)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places_in(value[key])


@settings(max_examples=150)
@given(st.data(), ANYTHING)
def test_any_value_anywhere_is_refused_or_can_be_shown_and_checked(data, value):
    header, step, *_, ending = records_of(load_replay(FIXTURE))
    told = records_of(load_replay(TOLD))
    header["sides"], step["story"] = told[0]["sides"], told[1]["story"]
    step["drawing"] |= {"new": step["drawing"]["new"][-2:], "runs": [0, 2], "width": 8, "height": 8}
    holder, key = data.draw(st.sampled_from([*places_in(records := [header, step, ending])]))
    holder[key] = value
    try:
        replay = parse_replay(as_file(records))
        assert replay.picture(0).pixels().shape[2] == 3 and str(replay).isprintable()
        assert str(play_back(replay)).isprintable()
    except SparringError as error:
        assert str(error).isprintable()


@given(st.lists(st.lists(st.integers(0, 12), max_size=12), min_size=1, max_size=8))
def test_every_picture_comes_back_shape_for_shape(frames):
    written = writer()
    for places in frames:
        written.add(Step(0, 0), lambda places=places: dots(places))
    written.end(Ending("finished", [0], [0], "Over."))
    replay = parse_replay(written.replay.as_bytes())
    assert [replay.picture(step) for step in range(len(replay))] == [*map(dots, frames)]


def test_a_game_with_too_many_shapes_keeps_fewer_pictures_but_its_first_and_last(monkeypatch):
    monkeypatch.setattr(schema, "MAX_SHAPES", 400)
    written = writer()
    for step in range(2000):
        written.add(Step(0, 0), lambda step=step: dots([step]), is_last=step == 1999)
    drawn = [number for number, step in enumerate(written.replay) if step.drawing]
    assert drawn[:120] == [*range(120)] and drawn[-2] > 1700 and len(written.replay) == 2000
    assert written.replay.picture(drawn[-2] + 1) == dots([drawn[-2]])
    assert written.replay.picture(-1) == dots([1999])


def test_a_game_with_too_many_steps_is_stopped_while_it_can_still_be_read(monkeypatch):
    monkeypatch.setattr(schema, "MAX_STEPS", 4)
    replay = parse_replay(record_game(DrawnNim, take_one, take_one).as_bytes())
    assert (len(replay), replay.ending.state) == (4, "stopped")


def test_a_picture_beyond_the_limits_gives_way_to_a_notice():
    written = writer()
    written.add(Step(0, 0), lambda: Picture(9000, 100))
    assert "cannot be kept" in written.replay.picture(0).shapes[0][3]


@given(st.text(st.characters(), max_size=20), st.integers(1, 100))
def test_any_text_becomes_a_short_name_that_a_terminal_can_print(text, times):
    name = fit_name(text * times)
    assert name.isprintable() and len(name) <= schema.MAX_NAME_LENGTH and fit_name(name) == name


def test_a_failed_save_leaves_the_older_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (older := tmp_path / "game.replay").write_bytes(PLAIN)
    monkeypatch.setattr("pathlib.Path.replace", fail)
    with pytest.raises(SparringError, match="No space left"):
        load_replay(FIXTURE).save(older)
    assert [*tmp_path.iterdir()] == [older] and older.read_bytes() == PLAIN


@pytest.mark.parametrize("name", ["model.zip", "notes.json", "game.replay"])
def test_a_replay_replaces_a_replay_but_no_other_file(tmp_path, name):
    replay, file = load_replay(FIXTURE), tmp_path / name
    for earlier in (b"", PLAIN, FIXTURE.read_bytes()[:-20], PLAIN.decode().encode("utf-16")):
        file.write_bytes(earlier)
        assert load_replay(replay.save(file)).as_bytes() == PLAIN
    for theirs in (b"PK\x03\x04", b'{"version": 1}', gzip.compress(b"notes"), b"\x1f\x8bnotes"):
        file.write_bytes(theirs)
        with pytest.raises(SparringError, match="exists, and is no replay"):
            record_game(DrawnNim, take_one, take_one, save_to=file)
        assert file.read_bytes() == theirs


def test_a_save_through_a_link_keeps_the_link(tmp_path):
    (link := tmp_path / "latest.replay").symlink_to("game.replay")
    load_replay(FIXTURE).save(link)
    assert link.is_symlink() and load_replay(tmp_path / "game.replay").as_bytes() == PLAIN
