#include "slay/env/observation.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/bits.h"
#include "core/seeds.h"
#include "slay/env/forecast.h"

namespace slay::env {
namespace {

constexpr int kPercent = 100;

// Stores a number, an enum or a flag. What is too large reads as the largest feature.
template <class Value>
void put(Feature& feature, Value value) {
  feature = static_cast<Feature>(
      std::min(static_cast<int>(value), int{std::numeric_limits<Feature>::max()}));
}

void count_cards(const Pile& pile, Observation::PileCounts& counts) {
  for (const Card& card : pile) {
    const auto row = static_cast<std::size_t>(card.id);
    if (row < counts.size()) ++counts[row][card.upgraded()];
  }
}

void summarise(const Pile& pile, Observation::PileSummary& seen) {
  int attacks = 0, powers = 0, junk = 0, damage = 0, block = 0;
  for (const Card& card : pile) {
    const CardInfo& printed = info(card.id);
    attacks += printed.type == CardType::Attack;
    powers += printed.type == CardType::Power;
    junk += printed.type >= CardType::Status;
    damage += printed.damage[card.upgraded()] * printed.hits[card.upgraded()];
    block += printed.block[card.upgraded()];
  }
  put(seen.size, pile.size());
  put(seen.attacks, attacks);
  put(seen.powers, powers);
  put(seen.junk, junk);
  put(seen.damage, damage);
  put(seen.block, block);
}

void see_player(const Combat& combat, Observation& seen) {
  const Player& player = combat.player;
  Observation::Fight& fight = seen.fight;
  put(fight.hp, player.hp);
  put(fight.max_hp, player.max_hp);
  put(fight.block, player.block);
  put(fight.energy, player.energy);
  put(fight.energy_per_turn, player.energy_per_turn);
  put(fight.gold, player.gold);
  put(fight.potion_slots, combat.potion_slots);
  put(fight.cards_played, player.cards_played);
  put(fight.attacks_played, player.attacks_played);
  put(fight.skills_played, player.skills_played);
  if (player.powers.has(Power::Panache)) put(fight.panache_countdown, player.panache_countdown);
  put(fight.bomb_in_1, player.bombs[0]);
  put(fight.bomb_in_2, player.bombs[1]);
  put(fight.bomb_in_3, player.bombs[2]);
  std::copy_n(player.powers.amounts.begin(), seen.powers.size(), seen.powers.begin());
  for (int slot = 0; slot < combat.potion_slots; ++slot) {
    put(seen.potions[slot], combat.potions[slot]);
  }
  for (const RelicId relic : combat.relics) {
    if (static_cast<int>(relic) >= kIroncladRelicCount) continue;
    put(seen.relics[static_cast<std::size_t>(relic)], 1 + combat.relics.counter(relic));
  }
}

void see_monster(const Combat& combat, const Forecast& forecast, const Monster& monster,
                 Observation::SeenMonster& seen) {
  put(seen.monster, monster.id);
  put(seen.half_dead, !monster.alive());
  put(seen.hp, monster.hp);
  put(seen.max_hp, monster.max_hp);
  put(seen.hp_percent, kPercent * monster.hp / std::max(monster.max_hp, 1));
  put(seen.block, monster.block);
  std::copy_n(monster.powers.amounts.begin() + kIroncladPowerBegin, seen.powers.size(),
              seen.powers.begin());
  if (!combat.has(RelicId::RunicDome)) {
    put(seen.intent, combat.intent(monster));
    put(seen.last_move, monster.last_move);
    put(seen.damage, combat.intent_damage(monster));
    put(seen.hits, combat.intent_hits(monster));
    put(seen.threat, forecast.threat[monster.slot]);
  }
  if (!monster.alive()) return;
  put(seen.best_damage, hp_taken(monster, forecast.best_damage(monster.slot)));
  put(seen.killable, seen.best_damage >= monster.hp);
  put(seen.behind,
      combat.player.powers.has(Power::Surrounded) && combat.player.facing != monster.slot);
}

void see_card(const Combat& combat, const Forecast& forecast, int index,
              Observation::SeenCard& seen) {
  const Card& card = combat.hand[index];
  const Forecast::OfCard& numbers = forecast.cards[index];
  put(seen.card, card.id);
  put(seen.upgrades, card.upgrades);
  put(seen.cost, combat.energy_cost(card));
  put(seen.playable, forecast.options.cards >> index & 1);
  if (seen.playable) put(seen.energy_after, forecast.energy - numbers.energy);
  put(seen.targeted, card.is(kTargeted));
  put(seen.block, numbers.block);
  put(seen.useful_block, std::min(numbers.block, forecast.unblocked));
  put(seen.draw, info(card.id).draw[card.upgraded()]);
  put(seen.exhausts, card.is(kExhausts));
  put(seen.ethereal, card.is(kEthereal));
  if (card.type() != CardType::Attack) return;
  put(seen.damage, combat.card_damage(card));
  put(seen.hits, numbers.hits);
  const auto combine = [&](Feature& total, int part) {
    put(total, card.is(kHitsAll) ? total + part : std::max<int>(total, part));
  };
  for (const int slot : core::Bits(forecast.options.targets)) {
    const Monster& monster = combat.monsters[slot];
    Observation::Aim& aim = seen.aims[slot];
    put(aim.taken, hp_taken(monster, numbers.damage[slot]));
    put(aim.kills, aim.taken >= monster.hp);
    combine(seen.total_taken, aim.taken);
    combine(seen.total_kills, aim.kills);
  }
}

void see_outlook(const Combat& combat, const Forecast& forecast, Observation::Fight& seen) {
  put(seen.incoming, forecast.incoming);
  put(seen.unblocked, forecast.unblocked);
  put(seen.facing_death, forecast.unblocked >= combat.player.hp);
  put(seen.best_block, forecast.best_block());
  put(seen.unblockable, std::max(forecast.unblocked - seen.best_block, 0));
  put(seen.monster_count, std::popcount(forecast.options.targets));
  for (const int slot : core::Bits(forecast.options.targets)) {
    put(seen.monster_hp, seen.monster_hp + combat.monsters[slot].hp);
  }
  put(seen.playable_count, std::popcount(forecast.options.cards));
  for (const int index : core::Bits(forecast.options.cards)) {
    put(seen.playable_energy, seen.playable_energy + forecast.cards[index].energy);
  }
}

void see_selection(const Combat& combat, Observation& seen) {
  put(seen.fight.task, combat.selection.task);
  put(seen.fight.pick_limit, combat.selection.max);
  if (combat.selection.many) return;
  auto* entry = seen.candidates.data();
  for (const Candidate& candidate : candidates(combat)) {
    put(entry->card, candidate.card.id);
    put(entry->upgrades, candidate.card.upgrades);
    put(entry->cost, candidate.card.turn_cost);
    put(entry->extra_damage, candidate.card.extra);
    put(entry->copies, candidate.copies);
    ++entry;
  }
}

}  // namespace

void observe(const Combat& combat, int act, int floor, Observation& seen) {
  Observation::Fight& fight = seen.fight;
  put(fight.route, route(combat));
  put(fight.encounter, combat.encounter);
  put(fight.ascension, combat.ascension);
  put(fight.act, act);
  put(fight.floor, floor);
  put(fight.elite, info(combat.encounter).kind == EncounterKind::Elite);
  put(fight.boss, info(combat.encounter).kind == EncounterKind::Boss);
  put(fight.turn, combat.turn);
  put(fight.hand_size, combat.hand.size());
  put(fight.exhaust_size, combat.exhaust_pile.size());

  const Forecast forecast(combat);
  see_player(combat, seen);
  see_outlook(combat, forecast, fight);
  for (int slot = 0; slot < combat.monster_slots; ++slot) {
    const Monster& monster = combat.monsters[slot];
    if (monster.present()) see_monster(combat, forecast, monster, seen.monsters[slot]);
  }
  for (int index = 0; index < combat.hand.size(); ++index) {
    see_card(combat, forecast, index, seen.hand[index]);
  }
  if (route(combat) != Route::Normal) see_selection(combat, seen);

  summarise(combat.draw_pile, seen.draw_summary);
  summarise(combat.discard_pile, seen.discard_summary);
  count_cards(combat.draw_pile, seen.draw_pile);
  count_cards(combat.discard_pile, seen.discard_pile);
  count_cards(combat.exhaust_pile, seen.exhaust_pile);
}

void resample_hidden(Combat& combat, std::uint64_t seed) {
  core::Random random(seed);
  auto& [ai, monster_hp, shuffle, card_random, misc, potion, card] = combat.streams;
  for (Rng* stream : {&ai, &monster_hp, &shuffle, &card_random, &misc, &potion, &card}) {
    *stream = Rng::seeded(random.next());
  }
  JavaRng(random.next()).shuffle(combat.draw_pile.begin(), combat.draw_pile.end());
}

}  // namespace slay::env
