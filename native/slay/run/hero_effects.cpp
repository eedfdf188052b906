// HP and potions outside a fight.

#include <cmath>

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

constexpr int kFruitJuiceMaxHp = 5;
constexpr int kOrnithopterHeal = 5;

int potency(const Hero& hero) { return hero.has(RelicId::SacredBark) ? 2 : 1; }

int potion_heal(const Hero& hero, float share) {
  return share_of_max_hp(hero, share * static_cast<float>(potency(hero)));
}

bool cheat_death(Hero& hero) {
  if (hero.has(RelicId::MarkOfTheBloom)) return false;
  const auto fairy = std::find(hero.potions.begin(), hero.potions.end(), PotionId::FairyInABottle);
  if (fairy != hero.potions.end()) {
    *fairy = PotionId::None;
    hero.heal(std::max(1, potion_heal(hero, 0.3f)));
  } else if (hero.relics.spend(RelicId::LizardTail)) {
    hero.heal(std::max(1, hero.max_hp / 2));
  }
  return hero.hp > 0;
}

bool works_outside_fights(PotionId potion) {
  return potion == PotionId::BloodPotion || potion == PotionId::FruitJuice ||
         potion == PotionId::EntropicBrew;
}

}  // namespace

int rounded(float value) { return static_cast<int>(std::lround(value)); }

int share_of_max_hp(const Hero& hero, float share, Rounding rounding) {
  const float exact = static_cast<float>(hero.max_hp) * share;
  if (rounding == Rounding::Nearest) return rounded(exact);
  return static_cast<int>(rounding == Rounding::Up ? std::ceil(exact) : exact);
}

void lose_hp(Run& run, int amount) {
  Hero& hero = run.hero;
  if (amount > 0 && hero.has(RelicId::TungstenRod)) --amount;
  hero.hp = std::max(0, hero.hp - amount);
  if (hero.hp == 0 && !cheat_death(hero)) end_run(run, RunOutcome::Lost);
}

void gain_potion(Hero& hero, PotionId potion) {
  const int slot = hero.free_potion_slot();
  if (slot >= 0 && !hero.has(RelicId::Sozu)) hero.potion(slot) = potion;
}

void list_potion_choices(const Run& run, Choices& choices) {
  // He has his eye on one of them.
  if (run.screen == Screen::Event && run.event.id == EventId::WeMeetAgain) return;
  for (int slot = 0; slot < run.hero.potion_slots; ++slot) {
    const PotionId potion = run.hero.potion(slot);
    if (works_outside_fights(potion)) choices.push({ChoiceKind::DrinkPotion, slot});
    if (potion != PotionId::None) choices.push({ChoiceKind::DiscardPotion, slot});
  }
}

void drink_potion(Run& run, int slot) {
  Hero& hero = run.hero;
  const PotionId potion = std::exchange(hero.potion(slot), PotionId::None);
  if (potion == PotionId::BloodPotion) hero.heal(potion_heal(hero, 0.2f));
  if (potion == PotionId::FruitJuice) hero.gain_max_hp(kFruitJuiceMaxHp * potency(hero));
  if (potion == PotionId::EntropicBrew) {
    for (int roll = 0; roll < hero.potion_slots; ++roll) {
      gain_potion(hero, random_potion(run.rng.potion, run.hero.character));
    }
  }
  if (hero.has(RelicId::ToyOrnithopter)) {
    hero.heal(kOrnithopterHeal);
  }
}

}  // namespace slay::rules
