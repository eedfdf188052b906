"""What holds over random play, and what bad input gets."""

import random
from collections import Counter

import pytest
from _sparring_native import slay
from hypothesis import example, given
from hypothesis import strategies as st

from envs.slay.content import table

PILES = ("hand", "draw", "discard", "exhaust")
MAX_FIGHT_STEPS = 150
#: None of these makes a card or leaves the fight, and nor do these monsters touch the piles.
KEPT_CARDS = [
    "Strike_R", "Bash", "Havoc", "Headbutt", "True Grit+1", "Warcry", "Burning Pact", "Exhume",
    "Second Wind", "Fiend Fire", "Sever Soul", "Double Tap", "Forethought+1", "Violence", "Purity",
    "Secret Weapon", "Deep Breath", "Carnage", "Burn", "Regret", "Dazed", "Battle Trance",
]  # fmt: skip
KEEPING_ENCOUNTERS = ["Champ", "3 Byrds", "Time Eater", "Gremlin Leader", "3 Darklings"]


def setups(cards=None, encounters=None, relics=None, potions=None):
    def one_of(ids, kind):
        return st.sampled_from(ids or list(table(kind)))

    return st.fixed_dictionaries(
        {
            "seed_value": st.integers(0, 2**64 - 1),
            "encounter": one_of(encounters, "encounters"),
            "ascension": st.integers(0, 18 if encounters else 20),
            "hp": st.integers(50, 400),
            "deck": st.lists(one_of(cards, "cards"), min_size=5, max_size=40),
            "relics": st.lists(st.tuples(one_of(relics, "relics"), st.just(0)), max_size=20),
            "potions": st.lists(one_of(potions, "potions"), max_size=5),
        }
    )


def random_play(fight, seed):
    """Yields each move just before it is made."""
    rng = random.Random(seed)
    for _ in range(MAX_FIGHT_STEPS):
        if fight.outcome:
            return
        move = rng.choice(fight.legal())
        if move == "pick_many":
            state = fight.state()
            cards = state["select"].get("offer", state["hand"])  # a scry has an offer
            picks = rng.sample(range(len(cards)), rng.randint(0, state["select"]["max"]))
            move = " ".join([move, *map(str, sorted(picks))])
        yield move
        fight.apply(move)


EVERY_MOVE = [
    *("end", "skip", "pick_many"),
    *(f"pick {index}" for index in range(200)),
    *(
        f"{verb} {index}{target}"
        for verb in ("play", "potion", "discard_potion")
        for index in range(11)
        for target in ("", " 0", " 1", " 2", " 3", " 4", " 5")
    ),
]


EVERY_SUBSET = [
    " ".join(["pick_many", *(str(index) for index in range(10) if bits >> index & 1)])
    for bits in range(1, 1024)
]
PICKING = {"seed_value": 1, "encounter": "Champ", "hp": 400}
PICKING["deck"] = ["ThirdEye+1", "Survivor", "Prepared+1", "Concentrate", "Purity"] * 3


@given(setups())
@example(PICKING)
def test_the_legal_moves_are_never_none_and_are_those_that_pass_the_plain_check(setup):
    fight = slay.Combat(setup)
    for _ in random_play(fight, setup["seed_value"]):
        # Where any subset will do, the empty one stands for them all.
        listed = fight.legal()[0].startswith("pick_many ")
        moves = EVERY_MOVE + EVERY_SUBSET * listed
        assert sorted(fight.legal()) == sorted(filter(fight.is_legal, moves))
    assert bool(fight.legal()) == (fight.outcome is None)


@given(
    setups(
        KEPT_CARDS,
        KEEPING_ENCOUNTERS,
        ["Strange Spoon", "Runic Pyramid", "Gambling Chip", "Unceasing Top", "Velvet Choker"],
        ["DistilledChaos", "LiquidMemories", "ElixirPotion", "DuplicationPotion"],
    )
)
def test_cards_are_conserved(setup):
    fight = slay.Combat(setup)
    for _ in random_play(fight, setup["seed_value"]):
        state = fight.state()
        if "select" not in state:  # else the card being played is in no pile
            assert Counter(card for pile in PILES for card in state[pile]) == Counter(setup["deck"])


@given(setups(), st.integers(0, 10))
def test_a_copy_plays_out_the_same(setup, copied_at):
    fight = slay.Combat(setup)
    copy, moves = fight.copy(), []
    for step, move in enumerate(random_play(fight, setup["seed_value"])):
        if step == copied_at:
            copy, moves = fight.copy(), []
        moves.append(move)
    for move in moves:
        copy.apply(move)
    assert (copy.state(), copy.outcome) == (fight.state(), fight.outcome)


GOOD = {"encounter": "Cultist", "hp": 80, "deck": ["Strike_R"]}
ZERO_STREAM = {"s0": "0", "s1": "0"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"encounter": "Cultists"}, "Cultists"),
        ({"encounter": ""}, "encounter"),
        ({"encounter": None}, "setup.encounter"),
        ({"hp": 0}, "setup.hp"),
        ({"hp": 2**70}, "setup.hp"),
        ({"max_hp": 79}, "setup.max_hp"),
        ({"ascension": 21}, "0 to 20"),
        ({"burning": 4}, "setup.burning"),
        ({"after_rest": "yes"}, "setup.after_rest"),
        ({"deck": "Bash"}, "setup.deck"),
        ({"deck": ["Bash"] * 193}, "at most 192"),
        ({"deck": ["Bash+2"]}, r"Bash\+2"),
        ({"deck": [7]}, r"setup.deck\[0\]"),
        ({"bottled": [1]}, r"setup.bottled\[0\]"),
        ({"card_misc": {"0": -1}}, "setup.card_misc"),
        ({"relics": ["Vajra"]}, r"setup.relics\[0\]"),
        ({"relics": [["Vajra", -1]]}, r"setup.relics\[0\]\[1\]"),
        ({"potions": [None] * 6}, "at most 5"),
        ({"seed_value": "12x"}, "setup.seed_value"),
        ({"rng": {"ai": ZERO_STREAM}}, "setup.rng.ai"),
    ],
)
def test_a_bad_setup_is_refused_by_name(change, named):
    with pytest.raises(ValueError, match=named):
        slay.Combat(GOOD | change)


@pytest.mark.parametrize(
    "move",
    ["", "play", "play 0", "play 0 1", "play 9 0", "play -1 0", "play 65536 0", "end 0", "pick 0",
     "potion 9", "discard_potion 0", "pick_many 99", "skip", "dance"],
)  # fmt: skip
def test_an_illegal_move_is_refused_and_changes_nothing(move):
    fight = slay.Combat(GOOD)
    before = fight.state()
    with pytest.raises(ValueError, match="not a legal move"):
        fight.apply(move)
    assert fight.state() == before


def test_a_pile_that_overflows_is_an_error_and_changes_nothing():
    fight = slay.Combat({"encounter": "3 Sentries", "hp": 30_000, "deck": ["Endless Agony"]})
    with pytest.raises(ValueError, match="more cards than a pile's capacity of 320"):
        while True:
            before = fight.state()
            fight.apply("end")
    assert fight.state() == before
