"""The game's autosave, which these tests write from the engine's runs."""

import json

import pytest
from _sparring_native import slay

from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from envs.slay.positions import read_position
from tests.envs.slay.positions.writing import autosave, entering, obfuscated

SEED = -(2**62) - 5


def rooms(character="ironclad", floors=18):
    """Each save on entering a room that the map shows, and the run in that room."""
    run = slay.Run(SEED % 2**64, 0, character=character)
    while run.floor < floors:
        if run.screen == "map" or (run.room == "B" and slay.macro.menu(run) == ["leave"]):
            save = entering(run, SEED)
            if run.mapped_room != "?":  # The engine does not tell the odds of those.
                yield save, run
        else:
            run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())


def first_fight():
    return next(rooms())


@pytest.mark.parametrize("character", CHARACTERS)
def test_a_save_gives_the_room_that_the_player_has_entered(character):
    screens = set()
    for save, run in rooms(character):
        found = read_position(save).run
        assert (found.character, found.screen, found.floor) == (character, run.screen, run.floor)
        assert (found.position, found.boss) == (run.position, run.boss)
        assert found.act_plan()["map"] == run.act_plan()["map"]
        if run.screen == "combat":
            shown = [
                [each.fight_state()[key] for key in ("hand", "monsters")] for each in (found, run)
            ]
            assert shown[0] == shown[1]
        elif run.screen != "shop":
            assert found.offer() == run.offer()
        screens.add(run.screen)
    assert screens >= {"combat", "rest", "chest", "boss_relic"}


def test_a_save_after_a_fight_gives_its_cards_with_the_spoils_taken():
    save, run = first_fight()
    run.skip_fight()
    spoils = [{"type": "GOLD", "amount": 12, "bonusGold": 3}, {"type": "RELIC", "id": "Vajra"}]
    position = read_position(save | {"post_combat": True, "combat_rewards": spoils})
    assert position.run.offer()["cards"] == run.offer()["cards"]
    assert position.run.state()["gold"] == save["gold"] + 15
    assert position.actions == ("card 0 0", "card 0 1", "card 0 2", "leave")
    assert "already taken: 15 gold, Vajra" in position.defaults
    run.apply("leave")
    assert read_position(position, paths=True).actions == tuple(slay.macro.menu(run))


def test_a_save_on_floor_0_gives_neow_or_the_map():
    run = slay.Run(7)
    assert read_position(autosave(run, 7)).run.offer() == run.offer()
    assert read_position(autosave(run, 7, chose_neow_reward=True)).run.screen == "map"


def test_saves_that_differ_only_in_what_is_to_come_are_one_position():
    for save, run in rooms(floors=9):
        if run.screen not in ("combat", "rest"):
            continue
        other = {key: save[key] + 40 for key in save if key.endswith("_seed_count")}
        other |= {key: save[key][:3:-1] for key in save if key.endswith("_relics")}
        other |= {key: [*save[key][:1], "Looter"] for key in ("monster_list", "elite_monster_list")}
        other |= {"event_list": ["Big Fish"], "card_random_seed_randomizer": -30}
        assert read_position(save | other) == read_position(save)


def test_neither_the_seed_nor_the_draw_order_survives():
    save, run = first_fight()
    found = read_position(save).run
    assert found.fight_state()["draw"] != run.fight_state()["draw"]
    assert found.act_plan()["monster_list"] != run.act_plan()["monster_list"]
    # At the last campfire every seed's map leads only to the boss.
    last = next(save for save, run in rooms() if run.floor == 15)
    runs = []
    for seed in range(40):
        if (position := read_position(last | {"seed": seed})).kind == "choice":
            runs.append(position.run)
            runs[-1].apply("rest")
            runs[-1].apply("boss")
    assert len(runs) > 5 and len({repr(each.fight_state()) for each in runs}) == 1


@pytest.mark.parametrize("form", [obfuscated, lambda save: json.dumps(save).encode("utf-8-sig")])
def test_a_file_is_read_obfuscated_or_plain_and_left_as_it_is(form, tmp_path):
    save, _ = first_fight()
    (path := tmp_path / "IRONCLAD.autosave").write_bytes(data := form(save))
    before = path.stat().st_mtime_ns
    position = read_position(path)
    assert position == read_position(save) == read_position(position.source)
    assert "Player" not in json.dumps(position.source)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (data, before)
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(SparringError, match="cut short"):
        read_position(path)


def test_a_mods_things_are_left_out_and_its_character_is_refused():
    save, _ = first_fight()
    modded = save | {"cards": [*save["cards"], {"id": "mod:Dive"}], "relics": ["mod:Locket"]}
    position = read_position(modded)
    assert len(position.run.state()["deck"]) == len(save["cards"])
    assert "'mod:Dive'" in position.left_out[0] and "'mod:Locket'" in position.left_out[1]
    with pytest.raises(SparringError, match="mod's character"):
        read_position(modded | {"cards": [{"id": "mod:Dive"}]})


def test_a_save_whose_room_cannot_be_rebuilt_is_a_deck():
    save, _ = first_fight()
    for broken in ({"monster_list": ["mod:Ghost"]}, {"seed": None}, {"current_room": "RestRoom"}):
        position = read_position(save | broken)
        assert position.kind == "deck" and "the room and the map: unknown" in position.caveats()
    assert read_position(save, encounter="nob").encounter == "Gremlin Nob"


def test_a_shop_and_an_unknown_room_are_rebuilt_from_the_saves_counts():
    def entered(symbol):
        for seed in range(50):
            run = slay.Run(seed)
            while run.screen != "map":
                run.apply(run.heuristic())
            run.apply(run.heuristic())
            run.skip_fight()
            run.apply("leave")
            if (save := entering(run, seed)) and run.mapped_room == symbol:
                yield save, run

    for save, run in entered("?"):
        found = read_position(save).run
        assert (found.screen, found.event, found.encounter if found.room == "M" else None) == (
            run.screen,
            run.event,
            run.encounter if run.room == "M" else None,
        )
    save, run = next(entered("$"))
    shop = read_position(save | {"purgeCost": 125}).run.offer()
    assert shop["remove"] == 125
    assert (shop["relics"], shop["potions"]) == (run.offer()["relics"], run.offer()["potions"])
