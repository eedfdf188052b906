import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError, nearest, unknown
from harnesses import Client

NAMES = ["Snecko", "Gremlin Nob", "The Log", "Royal Hogs", "Hog Rider", "Pommel Strike", "Strike"]
NAMES += ["seed", "seeds_per_trial", "--total-steps", "mlp", "slay/Combat-v2", "slay/Run-v4"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Nob", "Gremlin Nob"),
        ("Knob", "Gremlin Nob"),
        ("Hog", "Hog Rider"),
        ("pomm", "Pommel Strike"),
        ("strik", "Strike"),
        ("seeds", "seed"),
        ("steps", "--total-steps"),
        ("mpl", "mlp"),
        ("slay", "slay/Combat-v2"),
        ("slay/run-v3", "slay/Run-v4"),
        ("Dog", None),
        ("--xyz", None),
        ("", None),
        ("x" * 10**6, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_suggestion_is_like_the_name_or_there_is_none(typed, meant):
    assert nearest(typed, NAMES) == meant


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(NAMES), st.integers(0, 20))
def test_a_doubled_letter_suggests_the_name(name, place):
    place %= len(name)
    assert nearest(name[: place + 1].upper() + name[place:], NAMES) == name


def test_with_no_suggestion_the_error_shows_choices():
    assert str(unknown("card", "Dog", ["Bash"])) == "Unknown card 'Dog'. The only choice is Bash."
    assert "The 13 choices include Snecko, " in str(unknown("card", "Dog", NAMES))


def test_the_clients_errors_are_sparring_errors():
    with pytest.raises(SparringError, match="no such program"):
        Client("no-such-game")
