import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.pictures import Picture
from envs.pictures.parts import chips
from envs.pictures.plain import frame_picture, text_picture
from envs.pictures.reading import read_picture
from envs.stored import Damaged

WHITE, BLACK = "#ffffff", "#000000"
quickly = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def blank(width=100, height=60):
    return Picture(width, height, BLACK)


def inked(picture):
    """The left, top, right and bottom edges of what has been drawn."""
    rows, columns = np.nonzero(picture.pixels().max(axis=2) > 100)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_a_rectangle_covers_exactly_its_pixels():
    picture = blank()
    picture.rect(10, 20, 30, 5, "#ff8000")
    expected = np.zeros((60, 100, 3), np.uint8)
    expected[20:25, 10:40] = 255, 128, 0
    assert np.array_equal(picture.pixels(), expected)


def test_a_circle_has_its_area_and_a_smooth_edge():
    picture = blank()
    picture.circle(50, 30, 20, WHITE)
    coverage = picture.pixels()[..., 0] / 255
    assert coverage.sum() == pytest.approx(np.pi * 20**2, rel=0.01)
    assert ((coverage > 0.2) & (coverage < 0.8)).sum() > 40


def test_a_stroke_is_centred_on_its_edge():
    picture = blank()
    picture.rect(20, 20, 40, 20, stroke=WHITE, thickness=4)
    assert inked(picture) == (18, 18, 62, 42)
    assert picture.pixels()[30, 17:24, 0].tolist() == [0, 255, 255, 255, 255, 0, 0]


def test_a_translucent_colour_lets_what_is_under_it_through():
    picture = Picture(10, 10, "#0000ff")
    picture.polygon([(0, 0), (10, 0), (10, 10), (0, 10)], "#ff000080")
    assert picture.pixels()[5, 5].tolist() == pytest.approx([128, 0, 127], abs=1)


@pytest.mark.parametrize("style", ["", "bold", "mono"])
@pytest.mark.parametrize(("align", "left"), [("left", 50), ("center", 30), ("right", 10)])
def test_text_is_squeezed_to_fit_and_aligned(align, left, style):
    picture = blank()
    picture.text(50, 30, "HHHHHHHH", 20, WHITE, align, 40, style)
    assert inked(picture) == pytest.approx((left, 23, left + 40, 37), abs=1)


def test_a_letter_that_the_font_lacks_is_drawn_as_its_plain_kin():
    assert np.array_equal(text_picture("é─│┼").pixels(), text_picture("e-|+").pixels())


def test_terminal_colours_are_left_out():
    assert text_picture("\x1b[41mS\x1b[0mF") == text_picture("SF")


@settings(quickly, max_examples=30)
@given(st.lists(st.text(max_size=20), max_size=6), st.sampled_from([1, 40, 400]), st.booleans())
def test_any_text_lies_within_its_picture(lines, copies, tall):
    picture = text_picture("\n".join(lines * copies if tall else [x * copies for x in lines]))
    assert read_picture(json.loads(json.dumps(picture.as_json())), "it") == picture
    for _, x, y, text, size, *_ in picture.shapes:
        assert x + 0.6 * size * len(text) <= 800 and y + size / 2 <= 600


@quickly
@given(st.lists(st.text("ab", min_size=1, max_size=30), max_size=30), st.integers(1, 4))
def test_chips_all_find_room_in_their_box(names, rows):
    picture = blank()
    chips(picture, 0, 10, 150, rows, [(name, WHITE) for name in names])
    boxes = [shape for shape in picture.shapes if shape[0] == "rect"]
    words = [shape[3] for shape in picture.shapes if shape[0] == "text"]
    assert words == names
    assert all(x + width <= 150.1 for _, x, _, width, *_ in boxes)
    assert all(y + height <= 2 + 20.2 * rows for _, _, y, _, height, *_ in boxes)


def test_a_frame_comes_back_unchanged_through_json():
    frame = np.random.default_rng(0).integers(0, 256, (7, 9, 3), np.uint8)
    stored = json.loads(json.dumps(frame_picture(frame).as_json()))
    assert np.array_equal(read_picture(stored, "it").pixels(), frame)


@pytest.mark.parametrize("frame", [None, np.zeros((4, 4)), np.zeros((4, 4, 3))], ids=range(3))
def test_what_is_no_frame_is_refused(frame):
    with pytest.raises(SparringError, match=r"Return uint8\[height, width, 3\]"):
        frame_picture(frame)


def one_of_each():
    picture = blank(20, 20)
    picture.rect(1, 2, 9, 9, WHITE, WHITE, radius=2)
    picture.circle(5, 5, 3, WHITE, WHITE)
    picture.line([(0, 0), (9, 9)])
    picture.polygon([(0, 0), (9, 9), (0, 9)], WHITE, WHITE)
    picture.text(3, 3, "hi")
    return picture.shapes + frame_picture(np.zeros((2, 2, 3), np.uint8)).shapes


ODD = [0, 0.01, 1, 64, -4096, 4096, 1e9, float("nan"), True, None, "", "red", "mono", [], [0] * 4]


@settings(quickly, max_examples=300)
@given(st.sampled_from(one_of_each()), st.data())
def test_a_changed_shape_is_either_refused_or_drawn(shape, data):
    changes = data.draw(
        st.dictionaries(st.integers(0, len(shape) - 1), st.sampled_from(ODD), max_size=2)
    )
    record = blank(20, 20).as_json() | {
        "shapes": [[changes.get(*pair) for pair in enumerate(shape)]]
    }
    try:
        picture = read_picture(record, "it")
    except Damaged as error:
        assert changes and "$.shapes[0]" in str(error)
    else:
        assert picture.pixels().shape == (20, 20, 3)
