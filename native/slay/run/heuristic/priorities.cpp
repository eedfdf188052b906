#include "slay/run/heuristic/priorities.h"

#include <span>

#include "slay/run/heuristic/defect.h"
#include "slay/run/heuristic/ironclad.h"
#include "slay/run/heuristic/silent.h"
#include "slay/run/heuristic/watcher.h"

namespace slay::heuristic {
namespace {

constexpr CardPriority kOtherCard{CardId::None, -10, -10, 10, 10};
constexpr std::int16_t kOtherRelic = 120;

constexpr Priorities with(Priorities all, const Weights& weights,
                          std::span<const CardPriority> cards,
                          std::span<const RelicPriority> relics,
                          std::span<const ThemePriority> themes) {
  static_cast<Weights&>(all) = weights;
  for (const CardPriority& row : cards) all.cards[static_cast<unsigned>(row.card)] = row;
  for (const RelicPriority& row : relics) all.relics[static_cast<unsigned>(row.relic)] = row.worth;
  for (const ThemePriority& row : themes) all.themes[row.theme] = row.per_card;
  return all;
}

constexpr Priorities kIronclad = [] {
  Priorities unlisted{};
  unlisted.cards.fill(kOtherCard);
  unlisted.relics.fill(kOtherRelic);
  return with(unlisted, {}, ironclad::kCards, ironclad::relics::kRows, ironclad::kThemes);
}();

constexpr Priorities kByCharacter[kCharacterCount] = {
    kIronclad,
    with(kIronclad, silent::kWeights, silent::kCards, silent::relics::kRows, silent::kThemes),
    with(kIronclad, defect::kWeights, defect::kCards, defect::relics::kRows, defect::kThemes),
    with(kIronclad, watcher::kWeights, watcher::kCards, watcher::relics::kRows, watcher::kThemes),
};

}  // namespace

const Priorities& priorities(Character character) {
  return kByCharacter[static_cast<int>(character)];
}

}  // namespace slay::heuristic
