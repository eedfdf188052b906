import json
import pickle
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.arena import play
from evaluation.display import Note, Table, parts_html, print_parts
from evaluation.report import evaluate
from evaluation.results import compare
from evaluation.round_robin import play_tournament

TANK = "tank/Duel-v0"
MARKUP = st.lists(st.sampled_from(["</td>", "<script>", "&amp;", "$", '"', "<!--", "a"])).map(
    "".join
)


def texts(page):
    tree = ElementTree.fromstring(f"<div>{page.replace('<br>', ' ')}</div>")
    return ["".join(each.itertext()) for each in tree.iter() if each.tag in ("p", "th", "td", "li")]


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.lists(MARKUP, min_size=7, max_size=7))
def test_users_text_stays_text(words):
    parts = [Table(words[0], words[1:3], [words[3:5]]), Note(words[5], words[6:])]
    assert texts(parts_html(parts)) == words


def test_a_name_cannot_drive_the_terminal(capsys):
    name = "a\x1b[2Jb"
    print_parts([Table(name, [name], [[name]]), Note(name, [name])])
    shown = capsys.readouterr().err
    assert "\x1b" not in shown and shown.count("a\\x1b[2Jb") == 5


def test_a_report_is_plain_json_that_a_notebook_shows_as_tables():
    report = evaluate("walls", TANK, 8, rival="random", opponent="spin")
    assert json.loads(json.dumps(report)) == report == pickle.loads(pickle.dumps(report))
    shown = texts(report._repr_html_())
    assert shown[0] == f"walls against spin on {TANK}: 8 games"
    assert "walls less random against spin, game by game" in shown
    assert shown[shown.index("win rate") + 1] == f"{report['wins'] / 8:.1%}"


def test_results_and_their_comparison_show_their_figures():
    ours, theirs = (play(agent, TANK, 8, opponent="spin") for agent in ("walls", "random"))
    assert f"{(ours.outcomes > 0).sum() / 8:.1%}" in texts(ours._repr_html_())
    assert repr(ours) == f"<Results: {(ours.outcomes > 0).sum()} of 8 games won against spin>"
    lead = (ours.outcomes - theirs.outcomes).mean()
    assert f"{lead:+.3f}" in texts(compare(ours, theirs)._repr_html_())


def test_a_tournament_shows_its_ratings():
    shown = texts(play_tournament(["random", "pretrained"], TANK, 2)._repr_html_())
    assert shown.index("1. pretrained") < shown.index("2. random") and "Elo" in shown
