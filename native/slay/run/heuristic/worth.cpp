#include "slay/run/heuristic/worth.h"

#include "slay/run/heuristic/priorities.h"
#include "slay/run/rules.h"

namespace slay::heuristic {
namespace {

constexpr int kDeadly = -100000;

int perk_worth(const Run& run, const DeckJudge& deck, Perk perk) {
  const Priorities& likes = priorities(run);
  switch (perk) {
    case Perk::None: return 0;
    case Perk::RandomRelic: return likes.random_relic;
    case Perk::Remove: return deck.best_removal();
    case Perk::Upgrade: return deck.best_upgrade();
    case Perk::UpgradeRandom: return deck.best_upgrade() / 2;
    case Perk::Transform: return deck.best_removal() + likes.random_card;
    case Perk::Duplicate: return 2 * likes.random_card;
    case Perk::Potions: return likes.potion / 2;
  }
  return 0;
}

int neow_worth(const Run& run, NeowOffer offer) {
  const Priorities& likes = priorities(run);
  const int curse = offer.cost == NeowCost::Curse ? likes.curse : 0;
  switch (offer.bonus) {
    case NeowBonus::ChooseCard:
    case NeowBonus::ChooseColorless:
    case NeowBonus::RandomRare: return curse + 60;
    case NeowBonus::ChooseRare:
    case NeowBonus::ChooseRareColorless: return curse + 110;
    case NeowBonus::CommonRelic: return curse + likes.random_relic;
    case NeowBonus::RareRelic: return curse + 200;
    case NeowBonus::BossSwap: return 300;
    default: return curse;
  }
}

// What an option's note promises.
int note_worth(const Run& run, int index) {
  const Priorities& likes = priorities(run);
  const auto fight = [&](int prize, int percent_lost) {
    return prize + hp_worth(run, -run.hero.max_hp * percent_lost / 100);
  };
  const int stage = run.event.stage;
  switch (run.event.id) {
    case EventId::Neow: return neow_worth(run, run.event.neow[index]);
    case EventId::DeadAdventurer: return fight(90, 25);
    case EventId::GoldenIdol: return -60;
    case EventId::WingStatue: return 65 * likes.gold_percent / 100;
    case EventId::Mushrooms: return fight(130, 18);
    case EventId::ScrapOoze: return likes.random_relic * (25 + 10 * stage) / 100;
    case EventId::AncientWriting: return 110;
    case EventId::Colosseum: return fight(400, 65);
    case EventId::CursedTome: return stage == 0 ? 200 + hp_worth(run, -21) : 200;
    case EventId::ForgottenAltar: return 200;
    case EventId::MaskedBandits: return fight(180, 30);
    case EventId::TheLibrary: return 70;
    case EventId::TheMausoleum:
      return likes.random_relic + (run.setup.ascension >= 15 ? likes.curse : likes.curse / 2);
    case EventId::Vampires: return 200;
    case EventId::MindBloom: return index == 0 ? fight(260, 20) : 300;
    case EventId::MysteriousSphere: return fight(240, 40);
    case EventId::SensoryStone: return 25 * (index + 1);
    case EventId::DivineFountain: return -likes.curse;
    case EventId::TheJoust: return 70 * likes.gold_percent / 100 - index;
    default: return likes.random_card;
  }
}

}  // namespace

DeckJudge::DeckJudge(const Run& run) : run_(run), likes_(priorities(run)) {
  for (DeckCard card : run.hero.deck) {
    ++copies_[static_cast<unsigned>(card.id)];
    ++themes_[priority(card).feeds];
    attacks_ += info(card.id).type == CardType::Attack;
  }
}

int DeckJudge::worth(DeckCard card, int other_copies) const {
  const CardType type = info(card.id).type;
  if (type == CardType::Curse || type == CardType::Status) return likes_.curse;
  const CardPriority& row = priority(card);
  const int attack_surplus =
      100 * attacks_ / std::max(1, run_.hero.deck.size()) - likes_.attack_percent;
  return (run_.act == 1 ? row.early : row.late) - row.per_copy * other_copies +
         (card.upgrades > 0 ? row.upgrade : 0) + likes_.themes[row.wants] * themes_[row.wants] +
         (type == CardType::Attack ? -attack_surplus : attack_surplus) * likes_.per_attack_percent /
             10;
}

int DeckJudge::gain(DeckCard card) const {
  if (info(card.id).type == CardType::Curse && run_.hero.relics.counter(RelicId::Omamori) > 0)
    return 0;
  return worth(card, copies_[static_cast<unsigned>(card.id)]) -
         run_.hero.deck.size() * likes_.per_card_owned / 10;
}

int DeckJudge::keep(DeckCard card) const {
  return worth(card, copies_[static_cast<unsigned>(card.id)] / 2);
}

int DeckJudge::upgrade(DeckCard card) const { return priority(card).upgrade; }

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

int relic_worth(const Run& run, RelicId relic) {
  return relic == RelicId::None ? 0 : priorities(run).relics[static_cast<unsigned>(relic)];
}

int potion_worth(const Run& run, PotionId potion) {
  const Priorities& likes = priorities(run);
  if (potion == PotionId::SmokeBomb) return likes.potion / 2;
  if (potion == PotionId::FairyInABottle) return 4 * likes.potion;
  return likes.potion + static_cast<int>(info(potion).rarity) * likes.potion / 3;
}

int hp_worth(const Run& run, int change) {
  const Priorities& likes = priorities(run);
  const Hero& hero = run.hero;
  if (hero.hp + change <= 0) return kDeadly;
  if (change > 0 && hero.has(RelicId::MarkOfTheBloom)) return 0;
  const int third = hero.max_hp / 3;
  const auto total = [&](int hp) {
    return likes.low_hp * std::min(hp, third) + likes.middle_hp * std::clamp(hp - third, 0, third) +
           likes.high_hp * std::max(0, std::min(hp, hero.max_hp) - 2 * third);
  };
  return (total(hero.hp + change) - total(hero.hp)) / 10;
}

int option_worth(const Run& run, const DeckJudge& deck, const EventOption& option, int index) {
  const Priorities& likes = priorities(run);
  const Hero& hero = run.hero;
  int worth = hp_worth(run, option.heal - option.damage) + option.max_hp * likes.max_hp +
              relic_worth(run, option.relic) - relic_worth(run, option.lose_relic) +
              perk_worth(run, deck, option.perk) * option.count;
  if (option.gold < 0 || !hero.has(RelicId::Ectoplasm))
    worth += option.gold * likes.gold_percent / 100;
  if (option.card != CardId::None) worth += deck.gain({option.card}) * option.count;
  if (option.lose_card >= 0) worth -= deck.keep(hero.deck[option.lose_card]);
  if (option.lose_potion >= 0) worth -= potion_worth(run, hero.potion(option.lose_potion));
  if (!option.note.empty() || run.event.id == EventId::Neow) worth += note_worth(run, index);
  return worth;
}

}  // namespace slay::heuristic
