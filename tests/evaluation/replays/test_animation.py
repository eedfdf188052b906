import base64
import io

import pytest
from PIL import Image, ImageSequence

from envs.errors import SparringError
from evaluation import record_game
from evaluation.replays import animation
from tests.evaluation.replays.toys import DrawnNim, edited, records_of, take_one


@pytest.fixture(scope="module")
def nim():
    return record_game(DrawnNim, take_one, take_one)


def reds_and_times(replay):
    gif = Image.open(io.BytesIO(animation.animate(replay)))
    middle = gif.width // 2, 20
    frames = ImageSequence.Iterator(gif)
    return [(each.convert("RGB").getpixel(middle)[0], each.info["duration"]) for each in frames]


def test_a_gif_shows_each_step_at_the_games_pace_and_rests_on_the_last(nim):
    assert reds_and_times(nim) == [*((30 * sticks, 250) for sticks in range(7, 0, -1)), (0, 2500)]


def test_a_long_game_shows_evenly_spaced_steps_and_its_end(nim, monkeypatch):
    monkeypatch.setattr(animation, "MAX_FRAMES", 3)
    assert reds_and_times(nim) == [(210, 750), (120, 750), (30, 750), (0, 2500)]


def test_a_damaged_frame_is_named(nim):
    drawing = records_of(nim)[3]["drawing"]
    drawing["new"][0][-1] = base64.b64encode(base64.b64decode(drawing["new"][0][-1])[:45]).decode()
    with pytest.raises(SparringError, match="picture at step 2 is damaged"):
        animation.animate(edited(nim, 3, drawing=drawing))
