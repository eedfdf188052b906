// The relics that wait for a moment of the fight. One that changes a number or a single rule, such
// as Paper Phrog or Runic Pyramid, is found at that rule.

#include <initializer_list>

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

using enum RelicId;

// Relics' numbers, as printed on them.
constexpr int kHappyFlowerTurns = 3, kIncenseBurnerTurns = 6;
constexpr int kPenNibAttacks = 10, kNunchakuAttacks = 10, kInkBottleCards = 10;
constexpr int kSundialShuffles = 3, kSundialEnergy = 2, kAbacusBlock = 6;
constexpr int kHornCleatTurn = 2, kHornCleatBlock = 14;
constexpr int kCaptainsWheelTurn = 3, kCaptainsWheelBlock = 18;
constexpr int kStoneCalendarTurn = 7, kStoneCalendarDamage = 52;
constexpr int kPocketwatchPlays = 3, kPocketwatchDraw = 3;
constexpr int kBrimstoneStrength = 2, kHourglassDamage = 3, kOrichalcumBlock = 6;
constexpr int kCardsInARow = 3, kFanBlock = 4, kLetterOpenerDamage = 5;
constexpr int kNecronomiconCost = 2, kUrnHeal = 2;
constexpr int kMeatOnTheBoneHeal = 12, kBurningBloodHeal = 6, kBlackBloodHeal = 12;

// Counts one more for a relic, if it is held, and says whether that completes its period.
bool completes(Combat& combat, RelicId relic, int period) {
  if (!combat.has(relic)) return false;
  std::int16_t& counter = combat.relics.counter(relic);
  counter = counter >= period - 1 ? std::int16_t{0} : narrow(counter + 1);
  return counter == 0;
}

bool pen_nib_is_ready(const Combat& combat) {
  return combat.relics.counter(PenNib) == kPenNibAttacks - 1;
}

bool is_boss_fight(const Combat& combat) {
  return info(combat.encounter).kind == EncounterKind::Boss;
}

bool is_elite_fight(const Combat& combat) {
  return info(combat.encounter).kind == EncounterKind::Elite ||
         combat.encounter == EncounterId::LagavulinEvent ||
         combat.encounter == EncounterId::ColosseumNobs;
}

void strengthen_monsters(Combat& combat) {
  for (Monster& monster : monsters(combat)) {
    if (monster.alive()) monster.powers.add(Power::Strength, 1);
  }
}

void brimstone(Combat& combat) {
  buff(combat, Power::Strength, kBrimstoneStrength);
  strengthen_monsters(combat);
}

struct Opening {
  Combat& combat;
  const Hero& hero;
  const FightSetup& fight;
};

using OpeningRule = void (*)(Opening);

struct OpeningRow {
  RelicId relic;
  OpeningRule rule;
};

consteval std::array<OpeningRule, kRelicCount> by_relic(std::initializer_list<OpeningRow> rows) {
  std::array<OpeningRule, kRelicCount> rules{};
  for (const OpeningRow& row : rows) rules[static_cast<std::size_t>(row.relic)] = row.rule;
  return rules;
}

template <Power power, int amount>
void start_with(Opening at) {
  buff(at.combat, power, amount);
}

template <Effect effect>
void start_by(Opening at) {
  queue(at.combat, effect);
}

void more_energy(Opening at) { ++at.combat.player.energy_per_turn; }

// clang-format off
constexpr auto kBeforeFirstDraw = by_relic({
    {Akabeko, start_with<Power::Vigor, 8>},
    {BronzeScales, start_with<Power::Thorns, 3>},
    {FossilizedHelix, start_with<Power::Buffer, 1>},
    {OddlySmoothStone, start_with<Power::Dexterity, 1>},
    {ThreadAndNeedle, start_with<Power::PlatedArmor, 4>},
    {Vajra, start_with<Power::Strength, 1>},
    {BustedCrown, more_energy},
    {CoffeeDripper, more_energy},
    {CursedKey, more_energy},
    {Ectoplasm, more_energy},
    {FusionHammer, more_energy},
    {MarkOfPain, more_energy},
    {RunicDome, more_energy},
    {Sozu, more_energy},
    {VelvetChoker, more_energy},
    {Anchor, [](Opening at) { at.combat.player.block += 10; }},
    {AncientTeaSet, [](Opening at) { if (at.fight.after_rest) gain_energy(at.combat, 2); }},
    {BloodVial, [](Opening at) { heal(at.combat, 2); }},
    {Brimstone, [](Opening at) { brimstone(at.combat); }},
    {DuVuDoll, [](Opening at) {
       for (const DeckCard& card : at.hero.deck) {
         if (info(card.id).type == CardType::Curse) buff(at.combat, Power::Strength);
       }
     }},
    {Enchiridion, [](Opening at) {
       queue(at.combat, effect::create(random_card(at.combat, Pool::Powers), Place::FreeInHand));
     }},
    {Girya, [](Opening at) { buff(at.combat, Power::Strength, at.hero.relics.counter(Girya)); }},
    {HappyFlower, [](Opening at) {
       if (completes(at.combat, HappyFlower, kHappyFlowerTurns)) gain_energy(at.combat, 1);
     }},
    {IncenseBurner, [](Opening at) {
       if (!completes(at.combat, IncenseBurner, kIncenseBurnerTurns)) return;
       buff(at.combat, Power::Intangible);
     }},
    {Lantern, [](Opening at) { gain_energy(at.combat, 1); }},
    {MutagenicStrength, [](Opening at) {
       buff(at.combat, Power::Strength, 3);
       debuff(at.combat, Power::StrengthDown, 3);
     }},
    {NeowsLament, [](Opening at) {
       if (!at.combat.relics.spend(NeowsLament)) return;
       for (Monster& monster : monsters(at.combat)) monster.hp = std::min(monster.hp, 1);
     }},
    {Pantograph, [](Opening at) { if (is_boss_fight(at.combat)) heal(at.combat, 25); }},
    {PenNib, [](Opening at) { if (pen_nib_is_ready(at.combat)) buff(at.combat, Power::PenNib); }},
    {PhilosophersStone, [](Opening at) {
       more_energy(at);
       strengthen_monsters(at.combat);
     }},
    {PreservedInsect, [](Opening at) {
       if (!is_elite_fight(at.combat)) return;
       for (Monster& monster : monsters(at.combat)) {
         monster.hp = std::min(monster.hp, monster.max_hp * 3 / 4);
       }
     }},
    {SlaversCollar, [](Opening at) {
       if (is_elite_fight(at.combat) || is_boss_fight(at.combat)) more_energy(at);
     }},
    {SlingOfCourage, [](Opening at) {
       if (is_elite_fight(at.combat)) buff(at.combat, Power::Strength, 2);
     }},
    {SneckoEye, [](Opening at) { debuff(at.combat, Power::Confusion); }},
});

constexpr auto kAfterFirstDraw = by_relic({
    {BagOfMarbles, start_by<effect::inflict_all(Power::Vulnerable, 1)>},
    {BagOfPreparation, start_by<effect::draw(2)>},
    {ClockworkSouvenir, start_by<effect::buff(Power::Artifact)>},
    {MarkOfPain, start_by<effect::create(CardId::Wound, Place::InDraw, 2)>},
    {RedMask, start_by<effect::inflict_all(Power::Weak, 1)>},
    {GremlinVisage, [](Opening at) { debuff(at.combat, Power::Weak, 1, Tick::Prompt); }},
});

constexpr auto kOnFirstHand = by_relic({
    {GamblingChip, start_by<effect::select(Task::Gamble, kMaxHand)>},
    {WarpedTongs, start_by<effect::upgrade_random()>},
});
// clang-format on

void in_order_gained(Opening at, const std::array<OpeningRule, kRelicCount>& rules) {
  for (const RelicId relic : at.hero.relics) {
    if (const OpeningRule rule = rules[static_cast<std::size_t>(relic)]) rule(at);
  }
}

void orange_pellets(Combat& combat, CardType type) {
  constexpr int kAllThree = 0b111;  // attack, skill and power
  std::uint8_t& seen = combat.player.pellet_types;
  seen |= static_cast<std::uint8_t>(1 << static_cast<int>(type) & kAllThree);
  if (seen != kAllThree) return;
  seen = 0;
  queue(combat, effect::remove_debuffs());
}

void necronomicon(Combat& combat, const Play& play) {
  const Card& card = play.card;
  const bool paid = play.origin == Play::Origin::Hand && !card.free_once;
  const int cost = card.cost == kXCost ? play.x : paid ? card.turn_cost : 0;
  if (cost < kNecronomiconCost || play.origin == Play::Origin::Copy ||
      combat.player.necronomicon_used)
    return;
  combat.player.necronomicon_used = true;
  play_again(combat, play);
}

void mummified_hand(Combat& combat) {
  core::FixedList<Card*, kMaxHand> candidates;
  for (Card& card : combat.hand) {
    if (card.cost > 0 && card.turn_cost > 0 && !card.free_once) candidates.push(&card);
  }
  if (candidates.empty()) return;
  candidates[combat.streams.card_random.below(candidates.size())]->make_free_this_turn();
}

void on_attack(Combat& combat, const Play& play) {
  if (combat.player.attacks_played % kCardsInARow == 0) {
    if (combat.has(OrnamentalFan)) queue(combat, effect::gain_block(kFanBlock));
    if (combat.has(Shuriken)) queue(combat, effect::buff(Power::Strength));
  }
  if (combat.has(Necronomicon)) necronomicon(combat, play);
  completes(combat, PenNib, kPenNibAttacks);
  if (pen_nib_is_ready(combat)) queue(combat, effect::buff(Power::PenNib));
  if (completes(combat, Nunchaku, kNunchakuAttacks)) queue(combat, effect::gain_energy(1));
}

}  // namespace

void relics_at_fight_start(Combat& combat, const Hero& hero, const FightSetup& fight) {
  const Opening opening{combat, hero, fight};
  in_order_gained(opening, kBeforeFirstDraw);
  if (combat.has(Toolbox)) queue(combat, effect::select(Task::Toolbox, 1, Pool::Colorless));
  queue(combat, effect::draw(draw_per_turn(combat)));
  in_order_gained(opening, kAfterFirstDraw);
  if (combat.has(MercuryHourglass)) queue(combat, effect::damage_all(kHourglassDamage));
  update_red_skull(combat);
  in_order_gained(opening, kOnFirstHand);
}

void relics_at_turn_start(Combat& combat) {
  Player& player = combat.player;
  if (combat.has(ArtOfWar) && player.attacks_played == 0) queue(combat, effect::gain_energy(1));
  if (combat.has(Brimstone)) brimstone(combat);
  if (combat.has(CaptainsWheel) && combat.turn == kCaptainsWheelTurn)
    queue(combat, effect::gain_block(kCaptainsWheelBlock));
  if (completes(combat, HappyFlower, kHappyFlowerTurns)) queue(combat, effect::gain_energy(1));
  if (combat.has(HornCleat) && combat.turn == kHornCleatTurn)
    queue(combat, effect::gain_block(kHornCleatBlock));
  if (completes(combat, IncenseBurner, kIncenseBurnerTurns))
    queue(combat, effect::buff(Power::Intangible));
  if (combat.has(MercuryHourglass)) queue(combat, effect::damage_all(kHourglassDamage));
  player.necronomicon_used = false;
  player.pellet_types = 0;
}

void relics_after_turn_draw(Combat& combat) {
  if (combat.has(Pocketwatch) && combat.player.cards_played <= kPocketwatchPlays)
    queue(combat, effect::draw(kPocketwatchDraw));
  if (combat.has(WarpedTongs)) queue(combat, effect::upgrade_random());
}

void relics_at_turn_end(Combat& combat) {
  if (combat.has(Orichalcum) && combat.player.block == 0)
    queue(combat, effect::gain_block(kOrichalcumBlock));
  if (combat.has(NilrysCodex)) queue(combat, effect::select(Task::Codex));
  if (combat.has(StoneCalendar) && combat.turn == kStoneCalendarTurn)
    queue(combat, effect::damage_all(kStoneCalendarDamage));
}

void relics_on_play(Combat& combat, Play& play) {
  const Player& player = combat.player;
  const CardType type = play.card.type();
  if (type == CardType::Curse && combat.has(BlueCandle)) {
    queue(combat, effect::lose_hp(1, Cause::Card));
    play.exhausts = true;
  }
  if (type == CardType::Status && combat.has(MedicalKit)) play.exhausts = true;
  if (completes(combat, InkBottle, kInkBottleCards)) queue(combat, effect::draw(1));
  if (combat.has(Kunai) && type == CardType::Attack && player.attacks_played % kCardsInARow == 0) {
    queue(combat, effect::buff(Power::Dexterity));
  }
  if (combat.has(OrangePellets)) orange_pellets(combat, type);

  if (type == CardType::Attack) {
    on_attack(combat, play);
  } else if (type == CardType::Power) {
    if (combat.has(BirdFacedUrn)) heal(combat, kUrnHeal);
    if (combat.has(MummifiedHand)) mummified_hand(combat);
  } else if (combat.has(LetterOpener) && type == CardType::Skill &&
             player.skills_played % kCardsInARow == 0) {
    queue(combat, effect::damage_all(kLetterOpenerDamage));
  }
}

void relics_on_shuffle(Combat& combat) {
  if (combat.has(TheAbacus)) queue(combat, effect::gain_block(kAbacusBlock));
  if (completes(combat, Sundial, kSundialShuffles))
    queue(combat, effect::gain_energy(kSundialEnergy));
}

void relics_on_victory(Combat& combat) {
  if (combat.has(MeatOnTheBone) && combat.player.hp <= combat.player.max_hp / 2)
    heal(combat, kMeatOnTheBoneHeal);
  if (combat.has(BurningBlood)) heal(combat, kBurningBloodHeal);
  if (combat.has(BlackBlood)) heal(combat, kBlackBloodHeal);
  if (combat.has(FaceOfCleric)) gain_max_hp(combat, 1);
}

}  // namespace slay::combat_rules
