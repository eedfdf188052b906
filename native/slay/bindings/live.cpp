// All that a run holds, hidden or not, for the server that stands in for the real game.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "slay/combat/rules.h"
#include "slay/env/observation.h"
#include "slay/live/ids.h"
#include "slay/live/move_ids.h"
#include "slay/macro/observation.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// clang-format off
constexpr const char* kTasks[kTaskCount] = {
    "", "armaments", "codex", "discovery", "dual_wield", "exhaust_one", "exhaust_many", "exhume",
    "forethought", "forethought_many", "gamble", "headbutt", "liquid_memories", "secret_technique",
    "secret_weapon", "toolbox", "warcry", "discard", "retain", "setup", "nightmare", "hologram",
    "seek", "recycle", "meditate", "omniscience", "scry", "foreign_influence", "wish", "stance"};
// clang-format on
constexpr const char* kLives[] = {"empty", "alive", "half_dead", "dead", "fled"};

void require_fight(const Run& run) {
  if (run.screen != Screen::Combat) throw std::invalid_argument("The run is in no fight.");
}

nb::tuple card_facts(const Card& card) {
  const int misc = starting_misc(card.id) > 0 ? starting_misc(card.id) + card.extra : 0;
  return nb::make_tuple(info(card.id).id, int{card.upgrades}, card.turn_cost, misc, card.serial);
}

template <class Cards>
nb::list pile_facts(const Cards& cards) {
  nb::list facts;
  for (const Card& card : cards) facts.append(card_facts(card));
  return facts;
}

// The player's come in the order gained.
template <class Creature>
nb::list power_facts(const Creature& creature, int begin, int end) {
  std::vector<Power> held;
  for (const PowerInfo& power : std::span(kPowers).subspan(begin, end - begin)) {
    if (creature.powers.has(power.key)) held.push_back(power.key);
  }
  if constexpr (std::is_same_v<Creature, Player>)
    std::ranges::sort(held, {}, [&](Power power) { return creature.powers.seniority(power); });
  nb::list facts;
  for (const Power power : held) {
    const int amount = info(power).stacks ? creature.powers[power] : -1;
    facts.append(nb::make_tuple(info(power).id, amount, creature.fresh.has(power)));
  }
  return facts;
}

nb::object move_id(MonsterId monster, MonsterMove move) {
  const live::MovesById& moves = live::moves_of(monster);
  const auto found = std::ranges::find(moves, move);
  return move == MonsterMove::None || found == moves.end() ? nb::none()
                                                           : nb::cast(found - moves.begin());
}

nb::dict monster_facts(const Combat& combat, const Monster& monster) {
  const int damage = info(monster.move).attack.damage.at(combat.ascension);
  const int hits = combat.intent_hits(monster);
  nb::dict facts;
  facts["id"] = info(monster.id).id;
  facts["slot"] = monster.slot;
  facts["life"] = kLives[static_cast<int>(monster.life)];
  facts["hp"] = monster.hp;
  facts["max_hp"] = monster.max_hp;
  facts["block"] = monster.block;
  facts["intent"] = live::kIntentIds[static_cast<std::size_t>(combat.intent(monster))];
  facts["move_id"] = move_id(monster.id, monster.move);
  facts["last_move_id"] = move_id(monster.id, monster.last_move);
  facts["base_damage"] = hits == 0 ? -1 : damage == kOwn ? monster.own : damage;
  facts["damage"] = hits == 0 ? -1 : combat.intent_damage(monster);
  facts["hits"] = std::max(hits, 1);
  facts["powers"] = power_facts(monster, 0, kMonsterPowerEnd);
  facts["held"] = card_facts(monster.held);
  facts["memory"] = nb::make_tuple(monster.used_once, monster.count);
  return facts;
}

nb::dict player_facts(const Combat& combat) {
  const Player& player = combat.player;
  nb::list orbs;
  for (const Orb orb : player.orbs) {
    orbs.append(nb::make_tuple(live::kOrbIds[static_cast<std::size_t>(orb.kind)],
                               combat.orb_passive(orb), combat.orb_evoke(orb)));
  }
  nb::dict facts;
  facts["hp"] = player.hp;
  facts["max_hp"] = player.max_hp;
  facts["gold"] = player.gold;
  facts["block"] = player.block;
  facts["energy"] = player.energy;
  facts["powers"] = power_facts(player, kPlayerPowerBegin, kPowerCount);
  facts["bombs"] = std::vector(player.bombs.begin(), player.bombs.end());
  facts["combust_hp_loss"] = player.combust_hp_loss;
  facts["panache_countdown"] = player.panache_countdown;
  facts["times_hurt"] = player.times_hurt;
  facts["played"] =
      nb::make_tuple(player.cards_played, player.attacks_played, player.skills_played);
  facts["facing"] = player.facing;
  facts["discards"] = player.discards;
  facts["echoes"] = player.echoes;
  facts["nightmares"] = pile_facts(player.nightmares);
  facts["orbs"] = orbs;
  facts["orb_slots"] = player.orb_slots;
  return facts;
}

nb::dict selection_facts(const Combat& combat) {
  const Selection& selection = combat.selection;
  nb::list candidates;
  int index = 0;
  for (const Card& card : combat.choices()) {
    if (combat.can_pick(card)) candidates.append(nb::make_tuple(index, card_facts(card)));
    ++index;
  }
  nb::dict facts;
  facts["task"] = kTasks[static_cast<int>(selection.task)];
  facts["candidates"] = candidates;
  facts["many"] = selection.many;
  facts["min"] = selection.min;
  facts["amount"] = selection.amount;
  return facts;
}

bool card_is_in_play(const Combat& combat) {
  for (EffectQueue effects = combat.effects; !effects.empty();) {
    if (effects.pop_front().op == Op::FinishPlay) return true;
  }
  return false;
}

nb::dict fight_facts(const Run& run) {
  require_fight(run);
  const Combat& combat = run.combat;
  nb::list monsters;
  for (const Monster& monster : combat_rules::monsters(combat)) {
    if (monster.life != Life::Empty) monsters.append(monster_facts(combat, monster));
  }
  nb::dict facts;
  facts["turn"] = combat.turn;
  facts["round"] = combat.turn - combat.extra_turns;
  facts["player"] = player_facts(combat);
  facts["monsters"] = monsters;
  facts["hand"] = pile_facts(combat.hand);
  facts["draw_pile"] = pile_facts(combat.draw_pile);
  facts["discard_pile"] = pile_facts(combat.discard_pile);
  facts["exhaust_pile"] = pile_facts(combat.exhaust_pile);
  facts["in_play"] =
      card_is_in_play(combat) ? nb::object(card_facts(combat.current.card)) : nb::none();
  facts["stolen_gold"] = combat.stolen_gold();
  facts["selection"] = combat.selecting() ? nb::object(selection_facts(combat)) : nb::none();
  return facts;
}

// In a fight, the relics and potions are the fight's own.
nb::dict hero_facts(const Run& run) {
  const bool fighting = run.screen == Screen::Combat;
  const Hero& hero = run.hero;
  const Relics& held = fighting ? run.combat.relics : hero.relics;
  nb::list deck, relics, potions;
  for (const DeckCard& card : hero.deck)
    deck.append(nb::make_tuple(info(card.id).id, card.upgrades, card.misc));
  for (const RelicId relic : held)
    relics.append(nb::make_tuple(info(relic).id, held.counter(relic)));
  for (int slot = 0; slot < hero.potion_slots; ++slot) {
    potions.append(
        info(fighting ? run.combat.potions[static_cast<std::size_t>(slot)] : hero.potion(slot)).id);
  }
  nb::dict facts;
  facts["hp"] = fighting ? run.combat.player.hp : hero.hp;
  facts["max_hp"] = fighting ? run.combat.player.max_hp : hero.max_hp;
  facts["gold"] = fighting ? run.combat.player.gold : hero.gold;
  facts["deck"] = deck;
  facts["relics"] = relics;
  facts["potions"] = potions;
  facts["keys"] = nb::make_tuple(run.has(Key::Ruby), run.has(Key::Emerald), run.has(Key::Sapphire));
  facts["tea_brewed"] = run.tea_brewed;
  return facts;
}

nb::dict card_flags() {
  nb::dict flags;
  for (const CardInfo& card : kCards) {
    for (const bool upgraded : {false, true}) {
      flags[nb::make_tuple(card.id, upgraded)] = nb::make_tuple(
          card.is(kTargeted, upgraded), card.is(kExhausts, upgraded), card.is(kEthereal, upgraded));
    }
  }
  return flags;
}

nb::bytes observation(const Run& run) {
  if (run.screen == Screen::Over) throw std::invalid_argument("The run is over.");
  const auto seen = run.screen == Screen::Combat
                        ? env::observation(run.combat, run.act, run.floor, run.combat.character)
                        : macro::observation(run, macro::menu(run));
  return nb::bytes(seen.data(), seen.size() * sizeof(env::Feature));
}

void bind(nb::module_ module) {
  module.def("fight", fight_facts, "run"_a, "A card is (id, upgrades, cost, misc, serial).");
  module.def("hero", hero_facts, "run"_a);
  module.def("card_flags", card_flags, "By (id, upgraded): targeted, exhausts and ethereal.");
  module.def("observation", observation, "run"_a, "What training shows a policy, as int16.");
}

const core::GameModule registered("slay_live", "A Slay run, laid open", bind);

}  // namespace
}  // namespace slay
