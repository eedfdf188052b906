#include "slay/run/hidden.h"

#include <algorithm>

#include "core/seeds.h"
#include "slay/run/rules.h"

namespace slay {
namespace {

using namespace rules;

constexpr int kBurningBuffs = 4, kAdventurersFinds = 3;

// Sorted first, so that the old order leaves no trace.
template <class Item>
void reorder(Item* first, Item* last, Rng& rng) {
  std::sort(first, last);
  rng.shuffle(first, last);
}

// An event settles its fight's spoils before the fight, and shows them after it.
void redraw_pools_and_spoils(Run& run) {
  const bool unshown = run.screen == Screen::Combat;
  const auto is_drawn = [&](RelicId relic) {
    return unshown && info(relic).tier <= RelicTier::Rare;
  };
  for (const RelicId relic : run.rewards.relics) {
    auto& pool =
        run.pools.relics[static_cast<unsigned>(std::min(info(relic).tier, RelicTier::Rare))];
    if (is_drawn(relic) && !pool.full()) pool.push(relic);
  }
  for (auto& pool : run.pools.relics) reorder(pool.begin(), pool.end(), run.rng.relic);
  for (RelicId& relic : run.rewards.relics) {
    if (!is_drawn(relic)) continue;
    const EventId event = run.event.id;
    const RelicTier tier =
        event == EventId::DeadAdventurer ? roll_relic_tier(run) : info(relic).tier;
    relic = event == EventId::MysteriousSphere ? draw_gift_relic(run, tier) : draw_relic(run, tier);
  }
  if (unshown && !run.rewards.gold.empty()) {
    run.rewards.gold[0] = with_idol(run, run.pools.event_gold.roll(run.rng.misc));
  }
}

// Another card for the same place in Match and Keep's deal.
CardId redealt(Run& run, CardId card) {
  const CardInfo& printed = info(card);
  if (printed.color == CardColor::Curse) return random_curse(run);
  if (printed.color == CardColor::Colorless) return shuffled_colorless(run);
  return printed.rarity == CardRarity::Basic ? card
                                             : random_card(run, run.rng.card, printed.rarity);
}

// Each card that has been seen once has its twin somewhere. The other pairs could be any.
void redeal_board(Run& run) {
  MatchBoard& board = run.event.board;
  core::FixedList<CardId, decltype(board.cards)::kCapacity> twins, unknown;
  for (const bool seen : {true, false}) {
    for (int index = 0; index < board.cards.size(); ++index) {
      if (board.is_seen(index) != seen) continue;
      auto& list = seen ? twins : unknown;
      const CardId* twin = std::ranges::find(list, board.cards[index].id);
      if (seen && twin != list.end()) {
        list.take(static_cast<int>(twin - list.begin()));
      } else {
        list.push(board.cards[index].id);
      }
    }
  }
  for (const CardId card : twins) {
    const CardId* found = std::ranges::find(unknown, card);
    if (found != unknown.end()) unknown.take(static_cast<int>(found - unknown.begin()));
  }
  std::ranges::sort(unknown, {},
                    [](CardId card) { return std::pair(info(card).color, info(card).rarity); });
  for (int pair = 0; pair < unknown.size(); pair += 2) {
    twins.push(redealt(run, unknown[pair]));
    twins.push(twins.back());
  }
  reorder(twins.begin(), twins.end(), run.rng.misc);
  for (int index = 0; index < board.cards.size(); ++index) {
    if (!board.is_seen(index)) board.cards[index] = run.hero.with_eggs({twins.pop()});
  }
}

}  // namespace

void redraw_future(Run& run, std::uint64_t seed) {
  core::Random random(seed);
  run.setup.seed = random.next();
  // The game seeds them all alike, and by now each has moved on by its own count.
  auto& [card, event, merchant, monster, neow, potion, relic, treasure, ai, monster_hp, shuffle,
         card_random, misc, restock] = run.rng;
  for (Rng* stream : {&card, &event, &merchant, &monster, &neow, &potion, &relic, &treasure, &ai,
                      &monster_hp, &shuffle, &card_random, &misc, &restock}) {
    *stream = Rng::seeded(random.next());
  }
  run.pools.colorless = kColorlessPool;
  redraw_encounters(run);
  redraw_pools_and_spoils(run);
  run.chest.roll = treasure.percent();
  if (run.map.burning.x >= 0)
    run.map.burning.buff = static_cast<std::int8_t>(random.below(kBurningBuffs));
  if (run.event.id == EventId::DeadAdventurer) {
    std::int32_t* finds = run.event.rolls.data();
    reorder(finds + std::min(run.event.stage, kAdventurersFinds), finds + kAdventurersFinds, misc);
  }
  redeal_board(run);
}

}  // namespace slay
