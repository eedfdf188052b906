#include "slay/combat/rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

struct Dose {
  int potency;
  int target;
};

template <Power power>
void gain(Combat& combat, Dose dose) {
  queue(combat, effect::buff(power, dose.potency));
}

template <Power power, Power loan>
void borrow(Combat& combat, Dose dose) {
  gain<power>(combat, dose);
  queue(combat, effect::debuff(loan, dose.potency));
}

template <Power power>
void apply(Combat& combat, Dose dose) {
  queue(combat, effect::inflict(dose.target, power, dose.potency));
}

template <Task task, Pool pool = Pool::Any>
void choose(Combat& combat, Dose dose) {
  queue(combat, effect::select(task, dose.potency, pool));
}

template <Effect (*make)(int)>
void cause(Combat& combat, Dose dose) {
  queue(combat, make(dose.potency));
}

template <CardId card, bool upgraded>
void add(Combat& combat, Dose dose) {
  queue(combat, effect::create(card, Place::InHand, dose.potency, upgraded));
}

int percent_of_max_hp(const Combat& combat, int percent) {
  return combat.player.max_hp * percent / 100;
}

void blood(Combat& combat, Dose dose) {
  queue(combat, effect::heal(percent_of_max_hp(combat, dose.potency)));
}

void fire(Combat& combat, Dose dose) { queue(combat, effect::damage(dose.target, dose.potency)); }

void forge(Combat& combat, Dose) { queue(combat, effect::upgrade_hand()); }

void distilled_chaos(Combat& combat, Dose dose) {
  for (int card = 0; card < dose.potency; ++card) queue_play_top(combat, false);
}

void fruit_juice(Combat& combat, Dose dose) { gain_max_hp(combat, dose.potency); }

void snecko_oil(Combat& combat, Dose dose) {
  queue(combat, effect::draw(dose.potency));
  queue(combat, effect::randomize_costs());
}

void fairy(Combat& combat, Dose dose) {
  heal(combat, std::max(1, percent_of_max_hp(combat, dose.potency)));
}

void smoke_bomb(Combat& combat, Dose) { combat.outcome = Outcome::Escape; }

// A potion is rolled for every slot, full or not.
void entropic_brew(Combat& combat, Dose) {
  for (int slot = 0; slot < combat.potion_slots; ++slot)
    gain_potion(combat, brewed_potion(combat.streams.potion, combat.character));
}

void essence_of_darkness(Combat& combat, Dose dose) {
  queue(combat, effect::channel(OrbKind::Dark), dose.potency * combat.player.orb_slots);
}

void ambrosia(Combat& combat, Dose) { queue(combat, effect::enter(Stance::Divinity)); }

struct PotionRule {
  PotionId key;
  int potency;  // Sacred Bark doubles it
  void (*use)(Combat&, Dose);
};

constexpr std::array<PotionRule, kPotionCount> kRules{{
    {PotionId::None, 0, nullptr},
    {PotionId::BloodPotion, 20, blood},
    {PotionId::Elixir, kMaxHand, choose<Task::ExhaustMany>},
    {PotionId::HeartOfIron, 6, gain<Power::Metallicize>},
    {PotionId::BlockPotion, 12, cause<effect::gain_block>},
    {PotionId::DexterityPotion, 2, gain<Power::Dexterity>},
    {PotionId::EnergyPotion, 2, cause<effect::gain_energy>},
    {PotionId::ExplosivePotion, 10, cause<effect::damage_all>},
    {PotionId::FirePotion, 20, fire},
    {PotionId::StrengthPotion, 2, gain<Power::Strength>},
    {PotionId::SwiftPotion, 3, cause<effect::draw>},
    {PotionId::WeakPotion, 3, apply<Power::Weak>},
    {PotionId::FearPotion, 3, apply<Power::Vulnerable>},
    {PotionId::AttackPotion, 1, choose<Task::Discovery, Pool::Attacks>},
    {PotionId::SkillPotion, 1, choose<Task::Discovery, Pool::Skills>},
    {PotionId::PowerPotion, 1, choose<Task::Discovery, Pool::Powers>},
    {PotionId::ColorlessPotion, 1, choose<Task::Discovery, Pool::Colorless>},
    {PotionId::FlexPotion, 5, borrow<Power::Strength, Power::StrengthDown>},
    {PotionId::SpeedPotion, 5, borrow<Power::Dexterity, Power::DexterityDown>},
    {PotionId::BlessingOfTheForge, 0, forge},
    {PotionId::RegenPotion, 5, gain<Power::Regeneration>},
    {PotionId::AncientPotion, 1, gain<Power::Artifact>},
    {PotionId::LiquidBronze, 3, gain<Power::Thorns>},
    {PotionId::GamblersBrew, kMaxHand, choose<Task::Gamble>},
    {PotionId::EssenceOfSteel, 4, gain<Power::PlatedArmor>},
    {PotionId::DuplicationPotion, 1, gain<Power::Duplication>},
    {PotionId::DistilledChaos, 3, distilled_chaos},
    {PotionId::LiquidMemories, 1, choose<Task::LiquidMemories>},
    {PotionId::CultistPotion, 1, gain<Power::Ritual>},
    {PotionId::FruitJuice, 5, fruit_juice},
    {PotionId::SneckoOil, 5, snecko_oil},
    {PotionId::FairyInABottle, 30, fairy},
    {PotionId::SmokeBomb, 0, smoke_bomb},
    {PotionId::EntropicBrew, 0, entropic_brew},
    {PotionId::PoisonPotion, 6, apply<Power::Poison>},
    {PotionId::CunningPotion, 3, add<CardId::Shiv, true>},
    {PotionId::GhostInAJar, 1, gain<Power::Intangible>},
    {PotionId::FocusPotion, 2, gain<Power::Focus>},
    {PotionId::PotionOfCapacity, 2, cause<effect::add_orb_slots>},
    {PotionId::EssenceOfDarkness, 1, essence_of_darkness},
    {PotionId::BottledMiracle, 2, add<CardId::Miracle, false>},
    {PotionId::StancePotion, 1, choose<Task::Stance>},
    {PotionId::Ambrosia, 0, ambrosia},
}};
static_assert(in_key_order(kRules));

void use_up(Combat& combat, PotionId& slot, int target) {
  const PotionRule& rule = kRules[static_cast<std::size_t>(slot)];
  slot = PotionId::None;
  rule.use(combat, {rule.potency * (combat.has(RelicId::SacredBark) ? 2 : 1), target});
}

}  // namespace

bool can_drink(const Combat& combat, PotionId potion) {
  if (potion == PotionId::SmokeBomb) {
    return info(combat.encounter).kind != EncounterKind::Boss &&
           !combat.player.powers.has(Power::Surrounded);
  }
  return potion != PotionId::FairyInABottle;
}

void drink(Combat& combat, int slot, int target) {
  use_up(combat, combat.potions[static_cast<std::size_t>(slot)], target);
  fire_relics(combat, Trigger::PotionUsed);
}

void gain_potion(Combat& combat, PotionId potion) {
  const auto end = combat.potions.begin() + combat.potion_slots;
  const auto empty = std::find(combat.potions.begin(), end, PotionId::None);
  if (empty != end && !combat.has(RelicId::Sozu)) *empty = potion;
}

bool drink_fairy(Combat& combat) {
  const auto slot = std::ranges::find(combat.potions, PotionId::FairyInABottle);
  if (slot == combat.potions.end()) return false;
  use_up(combat, *slot, kNoTarget);
  return true;
}

}  // namespace slay::combat_rules
