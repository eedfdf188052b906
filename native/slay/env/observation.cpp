#include "slay/env/observation.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/bits.h"
#include "core/seeds.h"
#include "slay/env/forecast.h"
#include "slay/env/sketch.h"

namespace slay::env {
namespace {

constexpr int kPercent = 100;

// Stores a number, an enum or a flag. What is too large reads as the largest feature.
template <class Value>
void put(Feature& feature, Value value) {
  feature = static_cast<Feature>(
      std::min(static_cast<int>(value), int{std::numeric_limits<Feature>::max()}));
}

// A card's part in each sum of a PileSummary, packed so that one addition adds them all.
constexpr int kCountBits = 10, kNumberBits = 16;
constexpr auto kSummands = [] {
  std::array<std::array<std::uint64_t, 2>, kCardCount> summands{};
  for (const CardInfo& card : kCards) {
    for (const bool upgraded : {false, true}) {
      std::uint64_t packed = static_cast<std::uint64_t>(card.block[upgraded]);
      packed = packed << kNumberBits |
               static_cast<std::uint64_t>(card.damage[upgraded] * card.hits[upgraded]);
      packed = packed << kCountBits | (card.type >= CardType::Status);
      packed = packed << kCountBits | (card.type == CardType::Power);
      packed = packed << kCountBits | (card.type == CardType::Attack);
      summands[static_cast<std::size_t>(card.card)][upgraded] = packed;
    }
  }
  return summands;
}();

void summarize(std::uint64_t sums, int size, PileSummary& seen) {
  const auto take = [&](int bits) {
    return static_cast<Feature>(std::exchange(sums, sums >> bits) & ((1u << bits) - 1));
  };
  seen = {static_cast<Feature>(size), take(kCountBits),  take(kCountBits),
          take(kCountBits),           take(kNumberBits), take(kNumberBits)};
}

std::uint64_t summand(const Card& card) {
  return kSummands[static_cast<std::size_t>(card.id)][card.upgraded()];
}

// Returns the sum of their summands.
std::uint64_t count_cards(const Pile& pile, const Vocabulary& words, Feature* counts) {
  std::uint64_t sums = 0;
  for (const Card card : pile) {
    ++counts[2 * words.row(card.id) + card.upgraded()];
    sums += summand(card);
  }
  return sums;
}

// The Ironclad's layout names only its own selections. Another's shows as the nearest of them.
Task nearest_own(Task task) {
  switch (task) {
    case Task::Discard:
    case Task::Scry: return Task::Gamble;
    case Task::Retain: return Task::ForethoughtMany;
    case Task::Setup: return Task::Forethought;
    case Task::Nightmare: return Task::DualWield;
    case Task::Hologram:
    case Task::Meditate: return Task::LiquidMemories;
    case Task::Seek:
    case Task::Omniscience: return Task::SecretTechnique;
    case Task::Recycle: return Task::ExhaustOne;
    default: return static_cast<int>(task) < kIroncladTaskCount ? task : Task::Discovery;
  }
}

template <class View>
void see_player(const Combat& combat, const Vocabulary& words, View& seen) {
  const Player& player = combat.player;
  auto& fight = seen.fight;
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
    put(seen.potions[slot], words.index(combat.potions[slot]));
  }
  for (const RelicId relic : combat.relics) {
    if (const int index = words.index(relic))
      put(seen.relics[index], 1 + combat.relics.counter(relic));
  }
}

template <class View>
void see_monster(const Combat& combat, const Forecast& forecast, const Monster& monster,
                 typename View::SeenMonster& seen) {
  put(seen.monster, monster.id);
  put(seen.half_dead, !monster.alive());
  put(seen.hp, monster.hp);
  put(seen.max_hp, monster.max_hp);
  put(seen.hp_percent, kPercent * monster.hp / std::max(monster.max_hp, 1));
  put(seen.block, monster.block);
  std::copy_n(monster.powers.amounts.begin() + View::kFirstMonsterPower, seen.powers.size(),
              seen.powers.begin());
  if (!combat.has(RelicId::RunicDome)) {
    put(seen.intent, combat.intent(monster));
    put(seen.last_move, monster.last_move);
    put(seen.damage, forecast.intents[monster.slot].damage);
    put(seen.hits, forecast.intents[monster.slot].hits);
    put(seen.threat, forecast.threat[monster.slot]);
  }
  if (!monster.alive()) return;
  put(seen.best_damage, hp_taken(monster, forecast.best_damage(monster.slot)));
  if constexpr (View::kWhole) put(seen.doomed, dies_of_poison(monster));
  put(seen.killable, seen.best_damage >= monster.hp);
  put(seen.behind,
      combat.player.powers.has(Power::Surrounded) && combat.player.facing != monster.slot);
}

template <class SeenCard>
void see_card(const Combat& combat, const Forecast& forecast, const Vocabulary& words, int index,
              SeenCard& seen) {
  const Card& card = combat.hand[index];
  const Forecast::OfCard& numbers = forecast.cards[index];
  put(seen.card, words.index(card.id));
  put(seen.upgrades, card.upgrades);
  put(seen.cost, combat.energy_cost(card));
  put(seen.playable, forecast.options.cards >> index & 1);
  put(seen.energy_after, seen.playable * (forecast.energy - numbers.energy));
  put(seen.targeted, card.is(kTargeted));
  put(seen.block, numbers.block);
  put(seen.useful_block, std::min(numbers.block, forecast.unblocked));
  put(seen.draw, info(card.id).draw[card.upgraded()]);
  put(seen.exhausts, card.is(kExhausts));
  put(seen.ethereal, card.is(kEthereal));
  put(seen.damage, numbers.hit_damage);
  put(seen.hits, numbers.hits);
}

template <class SeenCard>
void see_aims(const Combat& combat, const Forecast& forecast, int index, SeenCard& seen) {
  const Forecast::OfCard& numbers = forecast.cards[index];
  int taken = 0, most_taken = 0, kills = 0;
  for (const int slot : core::Bits(forecast.options.targets)) {
    const Monster& monster = combat.monsters[slot];
    Aim& aim = seen.aims[slot];
    put(aim.taken, hp_taken(monster, numbers.damage[slot]));
    put(aim.kills, aim.taken >= monster.hp);
    taken += aim.taken;
    most_taken = std::max<int>(most_taken, aim.taken);
    kills += aim.kills;
  }
  const bool hits_all = combat.hand[index].is(kHitsAll);
  put(seen.total_taken, hits_all ? taken : most_taken);
  put(seen.total_kills, hits_all ? kills : kills > 0);
}

template <class Fight>
void see_outlook(const Combat& combat, const Forecast& forecast, Fight& seen) {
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

template <bool kMore, class View>
void see_selection(const Combat& combat, const Vocabulary& words, View& seen) {
  const Selection& selection = combat.selection;
  put(seen.fight.task, kMore ? selection.task : nearest_own(selection.task));
  put(seen.fight.pick_limit, selection.max);
  if constexpr (kMore) {
    put(seen.fight.pick_least, selection.min);
    put(seen.fight.picks_left, selection.many ? 1 : selection.amount);
    put(seen.fight.picks_candidates, selection.source == Source::Scry);
  }
  SeenCandidate* entry = seen.candidates.data();
  const auto list = [&](const Card& card, int copies) {
    put(entry->card, words.index(card.id));
    put(entry->upgrades, card.upgrades);
    put(entry->cost, card.turn_cost);
    put(entry->extra_damage, card.extra);
    put(entry++->copies, copies);
  };
  if (selection.source == Source::Scry) {
    for (const Card& card : combat.choices()) list(card, 1);
  } else if (!selection.many) {
    for (const Candidate& candidate : candidates(combat)) list(candidate.card, candidate.copies);
  }
}

void see_stance_and_orbs(const Combat& combat, const Sketch& now, WholeView& seen) {
  const Player& player = combat.player;
  auto& fight = seen.fight;
  put(fight.calm, player.stance == Stance::Calm);
  put(fight.wrath, player.stance == Stance::Wrath);
  put(fight.divinity, player.stance == Stance::Divinity);
  put(fight.orb_slots, player.orb_slots);
  put(fight.orb_count, player.orbs.size());
  put(fight.end_damage, now.damage_at_turn_end());
  put(fight.end_block, now.block_at_turn_end());
  SeenOrb* slot = seen.orbs.data();
  for (const Orb orb : player.orbs) {
    *slot++ = {orb.kind == OrbKind::Lightning, orb.kind == OrbKind::Frost,
               orb.kind == OrbKind::Dark ? orb.charge : Feature{0}, orb.kind == OrbKind::Plasma};
  }
}

// What a player keeps in mind of the cards that they have played and seen.
void see_history(const Combat& combat, const Sketch& now, WholeView& seen) {
  const Player& player = combat.player;
  auto& fight = seen.fight;
  put(fight.discards, player.discards);
  put(fight.after_attack, now.after_attack);
  put(fight.after_skill, now.after_skill);
  put(fight.echoes, player.echoes);
  put(fight.powers_played, player.powers_played);
  put(fight.lightning_channeled, player.lightning_channeled);
  put(fight.frost_channeled, player.frost_channeled);
  put(fight.mantra_gained, player.mantra_gained);
  put(fight.deva_energy, player.deva_energy);
  for (int at = 0; at < std::min(player.nightmares.size(), kNightmaresShown); ++at) {
    put(seen.nightmares[at], player.nightmares[at].id);
  }
  const int known = std::min(known_on_top(combat), kMaxHand);
  std::uint64_t sums = 0;
  for (int at = 0; at < known; ++at) {
    const Card& card = combat.draw_pile[combat.draw_pile.size() - 1 - at];
    put(seen.known_cards[at], card.id);
    sums += summand(card);
  }
  PileSummary summary;
  summarize(sums, known, summary);
  fight.known_count = summary.size;
  fight.known_damage = summary.damage;
  fight.known_block = summary.block;
}

void see_side_effects(const Combat& combat, const Forecast& forecast, const Sketch& now,
                      WholeView& view) {
  int most_poison = 0;
  for (const int slot : core::Bits(forecast.options.targets)) {
    most_poison = std::max(most_poison, combat.monsters[slot].powers[Power::Poison]);
  }
  const int other_block = forecast.held_block - now.block_at_turn_end();
  for (int index = 0; index < combat.hand.size(); ++index) {
    const Card& card = combat.hand[index];
    const Forecast::OfCard& numbers = forecast.cards[index];
    WholeView::SeenCard& seen = view.hand[index];
    Sketch after = now;
    after.play(card, numbers.energy, forecast.attacked > 0);
    put(seen.retained, combat.retains(card));
    put(seen.draw, after.draws);
    put(seen.side_damage, after.damage);
    put(seen.side_block, after.block);
    put(seen.energy_gained, after.energy + numbers.energy - now.energy);
    put(seen.poison, poison_from(combat, card, most_poison));
    put(seen.calm_after, after.stance == Stance::Calm);
    put(seen.wrath_after, after.stance == Stance::Wrath);
    put(seen.divinity_after, after.stance == Stance::Divinity);
    const int attacks = forecast.attacked * taken_in(after.stance) / taken_in(now.stance);
    const int block = other_block + numbers.block + after.block + after.block_at_turn_end();
    put(seen.unblocked_after, std::max(forecast.incoming - forecast.attacked + attacks - block, 0));
  }
}

// `kMore` is whether to fill the fields that the Ironclad's layout lacks.
template <class View, bool kMore = View::kWhole>
void see_all(const Combat& combat, int act, int floor, const Vocabulary& words, Feature* features) {
  View& seen = *reinterpret_cast<View*>(features);
  auto& fight = seen.fight;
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
  see_player(combat, words, seen);
  see_outlook(combat, forecast, fight);
  for (int slot = 0; slot < combat.monster_slots; ++slot) {
    const Monster& monster = combat.monsters[slot];
    if (monster.present()) see_monster<View>(combat, forecast, monster, seen.monsters[slot]);
  }
  for (int index = 0; index < combat.hand.size(); ++index) {
    see_card(combat, forecast, words, index, seen.hand[index]);
  }
  for (const int index : core::Bits(forecast.all_attacks)) {
    see_aims(combat, forecast, index, seen.hand[index]);
  }
  if (route(combat) != Route::Normal) see_selection<kMore>(combat, words, seen);
  if constexpr (kMore) {
    const Sketch now(combat);
    see_stance_and_orbs(combat, now, seen);
    see_history(combat, now, seen);
    see_side_effects(combat, forecast, now, seen);
  }

  Feature* counts = features + sizeof(View) / sizeof(Feature);
  const Pile &draw = combat.draw_pile, &discard = combat.discard_pile;
  summarize(count_cards(draw, words, counts), draw.size(), seen.draw_summary);
  summarize(count_cards(discard, words, counts + 2 * words.counted), discard.size(),
            seen.discard_summary);
  count_cards(combat.exhaust_pile, words, counts + 4 * words.counted);
}

void see_as(Character layout, const Combat& combat, int act, int floor, Feature* features) {
  const auto see = layout == Character::Ironclad ? see_all<IroncladView> : see_all<WholeView>;
  see(combat, act, floor, vocabulary(layout), features);
}

}  // namespace

int feature_count(Character character) {
  constexpr int kPiles = 3;
  const std::size_t view =
      character == Character::Ironclad ? sizeof(IroncladView) : sizeof(WholeView);
  return static_cast<int>(view / sizeof(Feature)) + kPiles * 2 * vocabulary(character).counted;
}

void observe(const Combat& combat, int act, int floor, Feature* features) {
  see_as(combat.character, combat, act, floor, features);
}

void observe_widest(const Combat& combat, int act, int floor, Feature* features) {
  const auto see =
      combat.character == Character::Ironclad ? see_all<WholeView, false> : see_all<WholeView>;
  see(combat, act, floor, widest_vocabulary(combat.character), features);
}

std::vector<Feature> observation(const Combat& combat, int act, int floor, Character layout) {
  std::vector<Feature> features(static_cast<std::size_t>(feature_count(layout)));
  see_as(layout, combat, act, floor, features.data());
  return features;
}

int known_on_top(const Combat& combat) {
  const Selection& selection = combat.selection;
  const bool scrying = combat.selecting() && selection.source == Source::Scry;
  const int shown = scrying ? selection.kept + selection.offer.size() : 0;
  return std::min(std::max<int>(combat.known_top, shown), combat.draw_pile.size());
}

void resample_hidden(Combat& combat, std::uint64_t seed) {
  core::Random random(seed);
  auto& [ai, monster_hp, shuffle, card_random, misc, potion, card] = combat.streams;
  for (Rng* stream : {&ai, &monster_hp, &shuffle, &card_random, &misc, &potion, &card}) {
    *stream = Rng::seeded(random.next());
  }
  JavaRng(random.next())
      .shuffle(combat.draw_pile.begin(), combat.draw_pile.end() - known_on_top(combat));
}

}  // namespace slay::env
