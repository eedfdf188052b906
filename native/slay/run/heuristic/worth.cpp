#include "slay/run/heuristic/worth.h"

#include "slay/run/heuristic/priorities.h"
#include "slay/run/rules.h"

namespace slay::heuristic {
namespace {

constexpr int kDeadly = -100000;

constexpr auto kByCard = [] {
  std::array<const CardPriority*, kCardCount> table{};
  table.fill(&kOtherCard);
  for (const CardPriority& row : kCardPriorities) table[static_cast<unsigned>(row.card)] = &row;
  return table;
}();

constexpr auto kByRelic = [] {
  std::array<const int*, kRelicCount> table{};
  table.fill(&kOtherRelic);
  for (const RelicPriority& row : relic_priorities::kRows) {
    table[static_cast<unsigned>(row.relic)] = &row.worth;
  }
  return table;
}();

const CardPriority& priority(CardId card) { return *kByCard[static_cast<unsigned>(card)]; }

int perk_worth(const DeckJudge& deck, Perk perk) {
  switch (perk) {
    case Perk::None: return 0;
    case Perk::RandomRelic: return kRandomRelic;
    case Perk::Remove: return deck.best_removal();
    case Perk::Upgrade: return deck.best_upgrade();
    case Perk::UpgradeRandom: return deck.best_upgrade() / 2;
    case Perk::Transform: return deck.best_removal() + kRandomCard;
    case Perk::Duplicate: return 2 * kRandomCard;
    case Perk::Potions: return kPotion / 2;
  }
  return 0;
}

int neow_worth(NeowOffer offer) {
  const int curse = offer.cost == NeowCost::Curse ? kCurse : 0;
  switch (offer.bonus) {
    case NeowBonus::ChooseCard:
    case NeowBonus::ChooseColorless:
    case NeowBonus::RandomRare: return curse + 60;
    case NeowBonus::ChooseRare:
    case NeowBonus::ChooseRareColorless: return curse + 110;
    case NeowBonus::CommonRelic: return curse + kRandomRelic;
    case NeowBonus::RareRelic: return curse + 200;
    case NeowBonus::BossSwap: return 300;
    default: return curse;
  }
}

// What an option's note promises.
int note_worth(const Run& run, int index) {
  const auto fight = [&](int prize, int percent_lost) {
    return prize + hp_worth(run, -run.hero.max_hp * percent_lost / 100);
  };
  const int stage = run.event.stage;
  switch (run.event.id) {
    case EventId::Neow: return neow_worth(run.event.neow[index]);
    case EventId::DeadAdventurer: return fight(90, 25);
    case EventId::GoldenIdol: return -60;
    case EventId::WingStatue: return 65 * kGoldPercent / 100;
    case EventId::Mushrooms: return fight(130, 18);
    case EventId::ScrapOoze: return kRandomRelic * (25 + 10 * stage) / 100;
    case EventId::AncientWriting: return 110;
    case EventId::Colosseum: return fight(400, 65);
    case EventId::CursedTome: return stage == 0 ? 200 + hp_worth(run, -21) : 200;
    case EventId::ForgottenAltar: return 200;
    case EventId::MaskedBandits: return fight(180, 30);
    case EventId::TheLibrary: return 70;
    case EventId::TheMausoleum:
      return kRandomRelic + (run.setup.ascension >= 15 ? kCurse : kCurse / 2);
    case EventId::Vampires: return 200;
    case EventId::MindBloom: return index == 0 ? fight(260, 20) : 300;
    case EventId::MysteriousSphere: return fight(240, 40);
    case EventId::SensoryStone: return 25 * (index + 1);
    case EventId::DivineFountain: return -kCurse;
    case EventId::TheJoust: return 70 * kGoldPercent / 100 - index;
    default: return kRandomCard;
  }
}

}  // namespace

DeckJudge::DeckJudge(const Run& run) : run_(run) {
  for (DeckCard card : run.hero.deck) {
    ++copies_[static_cast<unsigned>(card.id)];
    ++themes_[static_cast<unsigned>(priority(card.id).feeds)];
    attacks_ += info(card.id).type == CardType::Attack;
  }
}

int DeckJudge::worth(DeckCard card, int other_copies) const {
  const CardType type = info(card.id).type;
  if (type == CardType::Curse || type == CardType::Status) return kCurse;
  const CardPriority& row = priority(card.id);
  const int per_card[] = {0, kPerStrengthSource, kPerBlockCard, kPerExhauster, kPerStrike};
  const auto theme = static_cast<unsigned>(row.wants);
  const int attack_surplus = 100 * attacks_ / std::max(1, run_.hero.deck.size()) - 50;
  return (run_.act == 1 ? row.early : row.late) - row.per_copy * other_copies +
         (card.upgrades > 0 ? row.upgrade : 0) + per_card[theme] * themes_[theme] +
         (type == CardType::Attack ? -attack_surplus : attack_surplus) * kPerAttackPercent / 10;
}

int DeckJudge::gain(DeckCard card) const {
  if (info(card.id).type == CardType::Curse && run_.hero.relics.counter(RelicId::Omamori) > 0)
    return 0;
  return worth(card, copies_[static_cast<unsigned>(card.id)]) -
         run_.hero.deck.size() * kPerCardOwned / 10;
}

int DeckJudge::keep(DeckCard card) const {
  return worth(card, copies_[static_cast<unsigned>(card.id)] / 2);
}

int DeckJudge::upgrade(DeckCard card) const { return priority(card.id).upgrade; }

int DeckJudge::best_upgrade() const {
  int best = 0;
  for (DeckCard card : run_.hero.deck) {
    if (rules::is_upgradable(card)) best = std::max(best, upgrade(card));
  }
  return best;
}

int DeckJudge::best_removal() const {
  int best = 0;
  for (DeckCard card : run_.hero.deck) {
    if (rules::is_removable(card)) best = std::max(best, -keep(card));
  }
  return best;
}

int relic_worth(RelicId relic) {
  return relic == RelicId::None ? 0 : *kByRelic[static_cast<unsigned>(relic)];
}

int potion_worth(PotionId potion) {
  if (potion == PotionId::SmokeBomb) return kPotion / 2;
  if (potion == PotionId::FairyInABottle) return 4 * kPotion;
  return kPotion + static_cast<int>(info(potion).rarity) * kPotion / 3;
}

int hp_worth(const Run& run, int change) {
  const Hero& hero = run.hero;
  if (hero.hp + change <= 0) return kDeadly;
  if (change > 0 && hero.has(RelicId::MarkOfTheBloom)) return 0;
  const int third = hero.max_hp / 3;
  const auto total = [&](int hp) {
    return kLowHp * std::min(hp, third) + kMiddleHp * std::clamp(hp - third, 0, third) +
           kHighHp * std::max(0, std::min(hp, hero.max_hp) - 2 * third);
  };
  return (total(hero.hp + change) - total(hero.hp)) / 10;
}

int option_worth(const Run& run, const DeckJudge& deck, const EventOption& option, int index) {
  const Hero& hero = run.hero;
  int worth = hp_worth(run, option.heal - option.damage) + option.max_hp * kMaxHp +
              relic_worth(option.relic) - relic_worth(option.lose_relic) +
              perk_worth(deck, option.perk) * option.count;
  if (option.gold < 0 || !hero.has(RelicId::Ectoplasm)) worth += option.gold * kGoldPercent / 100;
  if (option.card != CardId::None) worth += deck.gain({option.card}) * option.count;
  if (option.lose_card >= 0) worth -= deck.keep(hero.deck[option.lose_card]);
  if (option.lose_potion >= 0) worth -= potion_worth(hero.potion(option.lose_potion));
  if (!option.note.empty() || run.event.id == EventId::Neow) worth += note_worth(run, index);
  return worth;
}

}  // namespace slay::heuristic
