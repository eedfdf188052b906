#include "slay/search/gauntlet.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/seeds.h"

namespace slay::search {
namespace {

constexpr int kFirstAct = 3;
// For the mean log-value of each act's elites, and of its bosses. See choices.cpp for the method.
constexpr float kWeight = 0.4f;
constexpr float kLeastValue = 0.1f;  // keeps a hopeless fight's noise from counting

int usual_floor(const EncounterInfo& encounter) {
  const bool boss = encounter.kind == EncounterKind::Boss;
  return encounter.act == kLastAct ? (boss ? 56 : 55) : (boss ? 50 : 44);
}

bool fight_alike(const Hero& one, const Hero& other) {
  return one.max_hp == other.max_hp && std::ranges::equal(one.deck, other.deck) &&
         std::ranges::equal(one.relics, other.relics);
}

}  // namespace

void Gauntlet::compare(std::span<const Run* const> runs, std::uint64_t seed, const Network& network,
                       std::span<float> scores) {
  std::ranges::fill(scores, 0.0f);
  const Run& first = *runs[0];
  const auto is_like_first = [&](const Run* run) { return fight_alike(run->hero, first.hero); };
  if (first.act < kFirstAct || std::ranges::all_of(runs, is_like_first)) return;
  find_common_cards(runs);
  core::Random random(seed);
  std::vector<float> weights;
  questions_.clear();
  for (const EncounterInfo& encounter : kEncounters) {
    if (encounter.act < first.act || encounter.act > first.setup.final_act ||
        (encounter.kind != EncounterKind::Elite && encounter.kind != EncounterKind::Boss))
      continue;
    const auto peers = std::ranges::count_if(kEncounters, [&](const EncounterInfo& other) {
      return other.act == encounter.act && other.kind == encounter.kind;
    });
    weights.push_back(kWeight / static_cast<float>(peers));
    JavaRng(random.next()).shuffle(common_.data(), common_.data() + common_.size());
    position_.act = encounter.act, position_.floor = usual_floor(encounter);
    const FightSetup fight{
        .encounter = encounter.key,
        .ascension = first.setup.ascension,
        .act = encounter.act,
        .streams = fresh_fight_streams({.seed = random.next()}, position_.floor)};
    for (const Run* run : runs) ask(*run, fight);
  }
  questions_.answer_with(network);
  for (std::size_t at = 0; at < questions_.values.size(); ++at) {
    const float value = std::max(questions_.values[at], 0.0f);
    scores[at % runs.size()] += weights[at / runs.size()] * std::log(value + kLeastValue);
  }
}

void Gauntlet::find_common_cards(std::span<const Run* const> runs) {
  common_.assign(runs[0]->hero.deck.begin(), runs[0]->hero.deck.end());
  for (const Run* run : runs.subspan(1)) {
    order_.clear();
    for (const DeckCard card : run->hero.deck) {
      const auto found = std::ranges::find(common_, card);
      if (found == common_.end()) continue;
      order_.push_back(card);
      common_.erase(found);
    }
    common_.swap(order_);
  }
}

// Every hero draws the same hand, of the cards that all have, so no luck comes between them.
void Gauntlet::ask(const Run& run, const FightSetup& fight) {
  hero_ = run.hero;
  hero_.hp = hero_.max_hp;
  hero_.gold = 0;
  hero_.potions = {};
  order_.assign(hero_.deck.begin(), hero_.deck.end());
  for (const DeckCard card : common_) order_.erase(std::ranges::find(order_, card));
  order_.insert(order_.end(), common_.begin(), common_.end());
  // The deck is laid out so that the fight's own shuffle leaves it in that order.
  places_.resize(order_.size());
  std::iota(places_.begin(), places_.end(), 0);
  Rng(fight.streams.shuffle).shuffle(places_.data(), places_.data() + places_.size());
  for (std::size_t at = 0; at < order_.size(); ++at) hero_.deck[places_[at]] = order_[at];
  position_.combat.start(hero_, fight);
  questions_.ask_value(position_.combat, position_);
}

}  // namespace slay::search
