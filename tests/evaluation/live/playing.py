"""Runs, games and bots for the tests of the live bot."""

import copy
import json
import random
from functools import cache

from _sparring_native import slay, slay_live

from envs.slay.content import table
from evaluation.live.rehearse import Tally, converse, speaker_of
from evaluation.live.slay.agents import library_path
from evaluation.live.slay.command import Settings, bot_factory
from harnesses.slay.bot import Bot
from harnesses.slay.mirror import Need, open_library
from harnesses.slay.server.game import Game

CHEAP = Settings(combat="heuristic", macro="heuristic")
library = cache(lambda: open_library(library_path()))


@cache
def _factory(combat, macro):
    return bot_factory(Settings(combat=combat, macro=macro, seconds=600))


def new_bot(combat="heuristic", macro="heuristic", **keywords):
    return _factory(combat, macro)(**keywords)


def bot_that(choose, **keywords):
    """`choose(mirror)` makes every decision."""
    return Bot(library(), lambda character: dict.fromkeys(Need, choose), **keywords)


def watching_bot(game, matches, choose=lambda mirror: mirror.heuristic_action(), **keywords):
    """Notes, for each decision, whether the rebuilt observation is the true run's."""

    def watch(mirror):
        run, screen = game.session.run, game.message["game_state"]["screen_state"]
        # Card rewards are opened one at a time, and the server applies a grid's picks together.
        if run.screen != "rewards" and not screen.get("selected_cards"):
            matches.append(mirror.observation().tobytes() == slay_live.observation(run))
        return choose(mirror)

    return bot_that(watch, **keywords)


def tell(bot, message):
    return bot.on_line(json.dumps(message))[1]


def decide(bot, message):
    """The answer once any `wait` has been met with the same state."""
    answer = tell(bot, message)
    return tell(bot, message) if (answer.command or "").startswith("wait") else answer


def advance(run, until):
    """Plays the heuristic, and skips the fights, until `until(run)`."""
    while not until(run):
        run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    return run


def on_map(seed=1, ascension=0, final_act=3, relics=(), character="ironclad", **hero):
    run = slay.Run(seed, ascension, final_act, character=character)
    advance(run, lambda run: run.screen == "map")
    run.set_hero(hero)
    for relic in relics:
        run.gain_relic(relic)
        advance(run, lambda run: run.screen == "map")
    return run


def motley(seed, ascension, relics=(), final_act=3, character="ironclad"):
    """A hero who lasts, with cards, relics and potions that ordinary runs seldom have."""
    chance = random.Random(seed)

    def own(kind):
        return [key for key, row in table(kind).items() if row["character"] in (None, character)]

    cards = [card for card in own("cards") if table("cards")[card]["type"] != "Curse"]
    deck = [*chance.sample(cards, 22), "Bash+1", "Whirlwind+1", "Demon Form+1", "Heavy Blade+1"]
    relics = [*chance.sample(sorted(set(own("relics")) - {"Runic Dome"}), 8), *relics]
    hero = {"hp": 900, "max_hp": 900, "deck": deck, "potions": chance.sample(own("potions"), 2)}
    return on_map(seed, ascension, final_act, relics, character, **hero)


def game_at(run, ascension=0, seed=5, **options):
    game = Game(**options)
    game.resume(run, seed, ascension)
    return game


def fight_with(deck, character="ironclad", relics=(), **hero):
    """The first fight of a run."""
    run = on_map(character=character, relics=relics, deck=deck, hp=900, max_hp=900, **hero)
    return game_at(advance(run, lambda run: run.screen == "combat"))


def fight_of(game):
    return game.message["game_state"]["combat_state"]


def message_at(screen, **hero):
    """A copy of the first message with this engine screen."""
    run = advance(on_map(**hero), lambda run: run.screen == screen)
    message = copy.deepcopy(game_at(run).message)
    for monster in message["game_state"].get("combat_state", {}).get("monsters", ()):
        assert monster["intent"] != "DEBUG"
    return message


def play_out(game, speak=None, **settings):
    tally = Tally()
    converse(game, speak or speaker_of(new_bot(**settings), tally), tally)
    return tally


def play_until(game, bot, done, most=300):
    """The commands sent before `done(game)`. None may be a fallback or go wrong."""
    sent = []
    while not done(game):
        answer = tell(bot, game.message)
        assert answer.command and not answer.why, answer
        sent.append(answer.command)
        game.send(answer.command)
        assert len(sent) < most and not game.refused and not game.ignored, sent
    return sent


def screen_of(game):
    return game.message["game_state"]["screen_type"]
