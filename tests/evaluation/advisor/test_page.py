"""The advisor's page as a file, in a browser."""

import re
from dataclasses import replace

import pytest

from envs.errors import SparringError
from envs.slay.positions import make_position
from evaluation.advisor.advice import Advice, Difference, Fight, Option
from evaluation.advisor.pages import position_data, write_page
from evaluation.advisor.review.result import ChoiceReview, FightReview, FloorReview, Review
from tests.browser import PHONE, assert_readable, find, resize, texts, wait_until

MARKUP = "</script><img src=x onerror=alert(1)>$title"
NOB = {"hand": ["Bash", "Strike"], "monsters": [{"name": "nob", "hp": 52, "intent": "attack 14"}]}
CHANGE = Difference(win_rate=0.1, ci95=(-0.05, 0.25), hp_loss=-4, hp_loss_ci95=(-6, -2))
FIGHT = Fight(
    encounter="Lagavulin",
    fights=4,
    win_rate=0.75,
    ci95=(0.3, 0.95),
    hp_loss=15.5,
    hp_loss_ci95=(2, 29),
    hp_losses=(0, 4, 21, 37),
)
BEST = Option(choice=MARKUP, win_chance=0.312, ci95=(0.29, 0.334))
CLOSE = replace(BEST, choice="Skip", behind=0.01, behind_ci95=(-0.005, 0.025), tied=True)
WORSE = replace(BEST, choice="Anger", behind=0.05, behind_ci95=(0.03, 0.07))


def advice(kind, *choices, fights=(), **keys):
    position = replace(make_position(floor=6, **keys), left_out=(MARKUP,))
    words = {"title": MARKUP, "verdict": MARKUP, "notes": (MARKUP,)}
    return Advice(kind=kind, choices=choices, fights=fights, position=position, **words)


@pytest.fixture
def show(browser, tmp_path):
    """On a phone. Whatever the result says must stay text."""

    def show(result):
        write_page(result, tmp_path / "page.html")
        resize(browser, PHONE)
        browser.get((tmp_path / "page.html").as_uri())
        wait_until(browser, lambda: texts(browser, "#title") == [MARKUP])
        assert browser.title == MARKUP and not texts(browser, "img")
        assert not re.search(r"undefined|NaN|null|false", texts(browser, "main")[0])
        assert_readable(browser)

    return show


def test_a_turn_shows_its_steps_figures_and_position(browser, show):
    figures = {"hp_loss": 7.26, "hp_loss_ci95": (7, 7.5), "fight_win_chance": 0.9996}
    line = replace(BEST, steps=("Bash", MARKUP), fight_ci95=(0.99, 1), **figures)
    show(advice("turn", line, replace(line, lethal=True), **NOB))
    assert texts(browser, ".best .steps li") == ["Bash", MARKUP]
    shown = ["7.3(7.0 to 7.5)", ">99.9%(99% to 100%)", "31.2%(29% to 33.4%)"]
    assert texts(browser, ".best dd") == shown
    assert texts(browser, ".tag") == ["Best", "Lethal"]
    assert texts(browser, ".hand li") == ["2Bash", "1Strike"]
    assert texts(browser, ".monsters p") == ["Attack (14)"]
    assert texts(browser, ".left-out") == [MARKUP]


def test_only_a_tied_choice_reaches_the_best_and_only_a_clear_change_is_coloured(browser, show):
    best = replace(BEST, fights=(replace(FIGHT, change=CHANGE),))
    show(advice("choice", best, CLOSE, WORSE, fights=(replace(FIGHT, win_rate=0, damage=0.4),)))
    assert [note for note in texts(browser, "td small") if "HP" in note] == ["40% of its HP taken"]
    assert texts(browser, ".tag") == ["Best", "Too close to tell"]
    for option, reaches in ((".tied", True), (".option:last-child", False)):
        whisker, zero = (find(browser, f"{option} {part}").rect for part in (".range", ".zero"))
        assert (whisker["x"] + whisker["width"] > zero["x"]) == reaches
    assert (texts(browser, "b.muted"), texts(browser, "b.good")) == (["+10.0"], ["\u22124.0"])


def test_a_fight_shows_how_its_losses_are_spread(browser, show):
    show(advice("fight", replace(BEST, fights=(FIGHT,)), fights=(FIGHT,)))
    cells = texts(browser, ".histogram span")
    counted = dict(zip(cells[::2], cells[1::2], strict=True))
    assert (counted["0 to 4"], counted["5 to 9"], counted["35 to 39"]) == ("50%", "0%", "25%")


def test_a_review_leads_from_a_finding_to_its_floor(browser, show):
    floors = [FloorReview(n, 1, "fight", MARKUP, (MARKUP,), 50, 80, 9, n / 10) for n in range(4)]
    mistake = ChoiceReview(2, "card", MARKUP, 0.2, (0.1, 0.3), "Skip", 0.3, 0.1, (0.05, 0.15), True)
    fight = FightReview(3, "Cultist", 50, 30, False, 4.2, (0, 9), 1.0, 20, True, 0.02)
    review = Review(
        "ironclad", 0, 3, "lost", MARKUP, tuple(floors), (mistake,), (fight,), (MARKUP,)
    )
    show(review)
    assert texts(browser, ".floors td:last-child") == ["0%", "10%", "20%", "30%"]
    wait_until(browser, lambda: texts(browser, "circle.mark") == [MARKUP, "Cultist"])
    find(browser, ".findings button").click()
    assert "BetterSkip (30%)" in texts(browser, ".picked")[0]


def test_the_page_holds_no_intent_under_runic_dome():
    hidden = make_position(relics=["Runic Dome"], hand=["Bash"], monsters=[{"name": "Jaw Worm"}])
    (monster,) = position_data(hidden)["fight"]["monsters"]
    assert set(monster) == {"name", "hp", "max_hp", "block", "powers"}


def test_a_page_replaces_an_earlier_one_and_no_other_file(tmp_path):
    path, result = tmp_path / "page.html", advice("outlook", BEST)
    write_page(result, path)
    write_page(result, path)
    path.write_text("<main>My own page</main>")
    with pytest.raises(SparringError, match="no page of advice"):
        write_page(result, path)
    assert path.read_text() == "<main>My own page</main>"
