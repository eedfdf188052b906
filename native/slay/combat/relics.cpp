// What relics do at the moments they wait for. One that changes a number or a single rule, such as
// Paper Phrog or Runic Pyramid, is found at that rule.

#include <utility>

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

using enum RelicId;
using enum Trigger;

constexpr int kPenNibAttacks = 10;

// Counts one more for a relic, and says whether that completes its period.
bool completes(Combat& combat, RelicId relic, int period) {
  std::int16_t& counter = combat.relics.counter(relic);
  counter = counter >= period - 1 ? std::int16_t{0} : narrow(counter + 1);
  return counter == 0;
}

bool is_boss_fight(const Combat& combat) {
  return info(combat.encounter).kind == EncounterKind::Boss;
}

bool is_elite_fight(const Combat& combat) {
  return info(combat.encounter).kind == EncounterKind::Elite ||
         combat.encounter == EncounterId::LagavulinEvent ||
         combat.encounter == EncounterId::ColosseumNobs;
}

// The verbs that most rows are made of.

template <Effect... effects>
void queues(Event at) {
  (queue(at.combat, effects), ...);
}

template <Effect... effects>
void interrupts(Event at) {
  (interrupt(at.combat, effects), ...);
}

template <int amount>
void heals(Event at) {
  heal(at.combat, amount);
}

template <OrbKind kind>
void channels(Event at) {
  channel(at.combat, new_orb(kind));
}

template <RelicId relic, int period, auto verb>
void every(Event at) {
  if (completes(at.combat, relic, period)) verb(at);
}

template <int turn, auto verb>
void on_turn(Event at) {
  if (at.combat.turn == turn) verb(at);
}

template <CardType type, auto verb>
void on_type(Event at) {
  if (at.combat.current.card.type() == type) verb(at);
}

// The count starts again each turn.
template <CardType type, auto verb>
void on_third(Event at) {
  const Player& player = at.combat.player;
  const int played = type == CardType::Attack ? player.attacks_played : player.skills_played;
  if (played % 3 == 0) on_type<type, verb>(at);
}

void more_energy(Event at) { ++at.combat.player.energy_per_turn; }

void strengthen_monsters(Event at) {
  for (Monster& monster : monsters(at.combat)) {
    if (monster.alive()) monster.powers.add(Power::Strength, 1);
  }
}

void ancient_tea_set(Event at) {
  if (at.combat.after_rest) interrupt(at.combat, effect::gain_energy(2));
}

void art_of_war(Event at) {
  if (at.combat.turn > 1 && at.combat.player.attacks_played == 0)
    queue(at.combat, effect::gain_energy(1));
}

void blue_candle(Event at) {
  queue(at.combat, effect::lose_hp(1, Cause::Card));
  at.combat.current.exhausts = true;
}

void brimstone(Event at) {
  interrupt(at.combat, effect::buff(Power::Strength, 2));
  strengthen_monsters(at);
}

void centennial_puzzle(Event at) {
  if (at.combat.player.times_hurt == 1) interrupt(at.combat, effect::draw(3));
}

void cloak_clasp(Event at) { queue(at.combat, effect::gain_block(at.combat.hand.size())); }

void dead_branch(Event at) {
  queue(at.combat, effect::create(random_card(at.combat, Pool::Any), Place::InHand));
}

// The whole deck is still in the draw pile.
void du_vu_doll(Event at) {
  const int curses = count_type(at.combat.draw_pile, CardType::Curse);
  interrupt(at.combat, effect::buff(Power::Strength, curses));
}

void emotion_chip(Event at) {
  if (std::exchange(at.combat.player.emotion_chip_ready, false))
    queue(at.combat, effect::trigger_orbs(Orbs::All));
}

void enchiridion(Event at) {
  queue(at.combat, effect::create(random_card(at.combat, Pool::Powers), Place::FreeInHand));
}

void frozen_core(Event at) {
  const Player& player = at.combat.player;
  if (player.orbs.size() < player.orb_slots) channel(at.combat, new_orb(OrbKind::Frost));
}

void girya(Event at) {
  interrupt(at.combat, effect::buff(Power::Strength, at.combat.relics.counter(Girya)));
}

void hovering_kite(Event at) {
  if (at.combat.player.discards == 1) queue(at.combat, effect::gain_energy(1));
}

void medical_kit(Event at) { at.combat.current.exhausts = true; }

void mummified_hand(Event at) {
  core::FixedList<Card*, kMaxHand> candidates;
  for (Card& card : at.combat.hand) {
    if (card.cost > 0 && card.turn_cost > 0 && !card.free_once) candidates.push(&card);
  }
  if (candidates.empty()) return;
  candidates[at.combat.streams.card_random.below(candidates.size())]->make_free_this_turn();
}

void necronomicon(Event at) {
  const Play& play = at.combat.current;
  const Card& card = play.card;
  const int cost = card.cost == kXCost ? play.x : card.free_once ? 0 : card.turn_cost;
  if (cost >= 2 && !std::exchange(at.combat.player.necronomicon_used, true)) play_again(at.combat);
}

void neows_lament(Event at) {
  if (!at.combat.relics.spend(NeowsLament)) return;
  for (Monster& monster : monsters(at.combat)) monster.hp = std::min(monster.hp, 1);
}

void orange_pellets(Event at) {
  constexpr int kAllThree = 0b111;  // attack, skill and power
  std::uint8_t& seen = at.combat.player.pellet_types;
  seen |= static_cast<std::uint8_t>(bit_of(at.combat.current.card.type()) & kAllThree);
  if (seen != kAllThree) return;
  seen = 0;
  queue(at.combat, effect::remove_debuffs());
}

void orichalcum(Event at) {
  if (at.combat.player.block == 0) interrupt(at.combat, effect::gain_block(6));
}

void pantograph(Event at) {
  if (is_boss_fight(at.combat)) interrupt(at.combat, effect::heal(25));
}

void ready_pen_nib(Event at) {
  if (at.combat.relics.counter(PenNib) == kPenNibAttacks - 1)
    queue(at.combat, effect::buff(Power::PenNib));
}

void pen_nib(Event at) {
  completes(at.combat, PenNib, kPenNibAttacks);
  ready_pen_nib(at);
}

void pocketwatch(Event at) {
  if (at.combat.turn > 1 && at.combat.player.cards_played <= 3) queue(at.combat, effect::draw(3));
}

void preserved_insect(Event at) {
  if (!is_elite_fight(at.combat)) return;
  for (Monster& monster : monsters(at.combat))
    monster.hp = std::min(monster.hp, monster.max_hp * 3 / 4);
}

void slavers_collar(Event at) {
  if (is_elite_fight(at.combat) || is_boss_fight(at.combat)) more_energy(at);
}

void sling_of_courage(Event at) {
  if (is_elite_fight(at.combat)) interrupt(at.combat, effect::buff(Power::Strength, 2));
}

void specimen(Event at) {
  if (at.detail > 0) interrupt(at.combat, effect::resolve(TheSpecimen, at.detail));
}

void pass_on_poison(Event at) {
  const int target = random_target(at.combat, at.combat.streams.card_random);
  if (target != kNoTarget) interrupt(at.combat, effect::inflict(target, Power::Poison, at.detail));
}

void violet_lotus(Event at) {
  if (static_cast<Stance>(at.detail) == Stance::Calm) queue(at.combat, effect::gain_energy(1));
}

}  // namespace

// clang-format off
constinit const RelicHooks kRelicHooks{
    // Shared
    {Akabeko, FightStart, interrupts<effect::buff(Power::Vigor, 8)>},
    {Anchor, FightStart, queues<effect::gain_block(10)>},
    {AncientTeaSet, FightStart, ancient_tea_set},
    {ArtOfWar, TurnStart, art_of_war},
    {BagOfMarbles, FightStart, queues<effect::inflict_all(Power::Vulnerable, 1)>},
    {BagOfPreparation, FightStart, queues<effect::draw(2)>},
    {BirdFacedUrn, CardPlayed, on_type<CardType::Power, interrupts<effect::heal(2)>>},
    {BloodVial, FightStart, interrupts<effect::heal(2)>},
    {BlueCandle, CardPlayed, on_type<CardType::Curse, blue_candle>},
    {BronzeScales, FightStart, interrupts<effect::buff(Power::Thorns, 3)>},
    {BustedCrown, BeforeFight, more_energy},
    {CaptainsWheel, TurnStart, on_turn<3, queues<effect::gain_block(18)>>},
    {CentennialPuzzle, HpLost, centennial_puzzle},
    {ClockworkSouvenir, FightStart, interrupts<effect::buff(Power::Artifact)>},
    {CoffeeDripper, BeforeFight, more_energy},
    {CursedKey, BeforeFight, more_energy},
    {DeadBranch, CardExhausted, dead_branch},
    {DuVuDoll, FightStart, du_vu_doll},
    {Ectoplasm, BeforeFight, more_energy},
    {Enchiridion, BeforeFight, enchiridion},
    {FaceOfCleric, Victory, [](Event at) { gain_max_hp(at.combat, 1); }},
    {FossilizedHelix, FightStart, queues<effect::buff(Power::Buffer)>},
    {FusionHammer, BeforeFight, more_energy},
    {GamblingChip, AfterTurnDraw, on_turn<1, queues<effect::select(Task::Gamble, kMaxHand)>>},
    {Girya, FightStart, girya},
    {GremlinHorn, MonsterDeath, queues<effect::gain_energy(1), effect::draw(1)>},
    {GremlinVisage, FightStart, queues<effect::debuff(Power::Weak, 1, Tick::Prompt)>},
    {HappyFlower, TurnStart, every<HappyFlower, 3, queues<effect::gain_energy(1)>>},
    {HornCleat, TurnStart, on_turn<2, queues<effect::gain_block(14)>>},
    {IncenseBurner, TurnStart, every<IncenseBurner, 6, queues<effect::buff(Power::Intangible)>>},
    {InkBottle, CardPlayed, every<InkBottle, 10, queues<effect::draw(1)>>},
    {Kunai, CardPlayed, on_third<CardType::Attack, queues<effect::buff(Power::Dexterity)>>},
    {Lantern, FightStart, interrupts<effect::gain_energy(1)>},
    {LetterOpener, CardPlayed, on_third<CardType::Skill, queues<effect::damage_all(5)>>},
    {MedicalKit, CardPlayed, on_type<CardType::Status, medical_kit>},
    {MercuryHourglass, TurnStart, queues<effect::damage_all(3)>},
    {MummifiedHand, CardPlayed, on_type<CardType::Power, mummified_hand>},
    {MutagenicStrength, FightStart,
     interrupts<effect::buff(Power::Strength, 3), effect::debuff(Power::StrengthDown, 3)>},
    {Necronomicon, CardPlayed, on_type<CardType::Attack, necronomicon>},
    {NeowsLament, FightStart, neows_lament},
    {NilrysCodex, TurnEnding, queues<effect::select(Task::Codex)>},
    {Nunchaku, CardPlayed,
     on_type<CardType::Attack, every<Nunchaku, 10, queues<effect::gain_energy(1)>>>},
    {OddlySmoothStone, FightStart, interrupts<effect::buff(Power::Dexterity)>},
    {OrangePellets, CardPlayed, orange_pellets},
    {Orichalcum, TurnEnding, orichalcum},
    {OrnamentalFan, CardPlayed, on_third<CardType::Attack, queues<effect::gain_block(4)>>},
    {Pantograph, FightStart, pantograph},
    {PenNib, FightStart, ready_pen_nib},
    {PenNib, CardPlayed, on_type<CardType::Attack, pen_nib>},
    {PhilosophersStone, BeforeFight, more_energy},
    {PhilosophersStone, FightStart, strengthen_monsters},
    {Pocketwatch, AfterTurnDraw, pocketwatch},
    {PreservedInsect, FightStart, preserved_insect},
    {RedMask, FightStart, queues<effect::inflict_all(Power::Weak, 1)>},
    {RunicDome, BeforeFight, more_energy},
    {Shuriken, CardPlayed, on_third<CardType::Attack, queues<effect::buff(Power::Strength)>>},
    {SlaversCollar, BeforeFight, slavers_collar},
    {SlingOfCourage, FightStart, sling_of_courage},
    {SneckoEye, BeforeFight, [](Event at) { debuff(at.combat, Power::Confusion); }},
    {Sozu, BeforeFight, more_energy},
    {StoneCalendar, TurnEnding, on_turn<7, queues<effect::damage_all(52)>>},
    {Sundial, Shuffle, every<Sundial, 3, queues<effect::gain_energy(2)>>},
    {TheAbacus, Shuffle, queues<effect::gain_block(6)>},
    {ThreadAndNeedle, FightStart, interrupts<effect::buff(Power::PlatedArmor, 4)>},
    {Toolbox, BeforeFirstDraw, queues<effect::select(Task::Toolbox, 1, Pool::Colorless)>},
    {ToyOrnithopter, PotionUsed, queues<effect::heal(5)>},
    {Vajra, FightStart, interrupts<effect::buff(Power::Strength)>},
    {VelvetChoker, BeforeFight, more_energy},
    {WarpedTongs, AfterTurnDraw, queues<effect::upgrade_random()>},
    // Ironclad
    {BlackBlood, Victory, heals<12>},
    {Brimstone, TurnStart, brimstone},
    {BurningBlood, Victory, heals<6>},
    {CharonsAshes, CardExhausted, interrupts<effect::damage_all(3)>},
    {MarkOfPain, BeforeFight, more_energy},
    {MarkOfPain, FightStart, queues<effect::create(CardId::Wound, Place::InDraw, 2)>},
    {RedSkull, FightStart, queues<effect::resolve(RedSkull)>},
    {RedSkull, Resolve, [](Event at) { update_red_skull(at.combat); }},
    {RedSkull, HpLost, [](Event at) { update_red_skull(at.combat); }},
    {RunicCube, HpLost, interrupts<effect::draw(1)>},
    {SelfFormingClay, HpLost, interrupts<effect::buff(Power::NextTurnBlock, 3)>},
    // Silent
    {HoveringKite, CardDiscarded, hovering_kite},
    {NinjaScroll, BeforeFirstDraw, queues<effect::create(CardId::Shiv, Place::InHand, 3)>},
    {RingOfTheSnake, FightStart, queues<effect::draw(2)>},
    {TheSpecimen, MonsterDeath, specimen},
    {TheSpecimen, Resolve, pass_on_poison},
    {Tingsha, CardDiscarded, queues<effect::damage_random(3)>},
    {ToughBandages, CardDiscarded, queues<effect::gain_block(3)>},
    {TwistedFunnel, FightStart, queues<effect::inflict_all(Power::Poison, 4)>},
    // Defect
    {CrackedCore, BeforeFight, channels<OrbKind::Lightning>},
    {DataDisk, FightStart, interrupts<effect::buff(Power::Focus)>},
    {EmotionChip, HpLost, [](Event at) { at.combat.player.emotion_chip_ready = true; }},
    {EmotionChip, TurnStart, emotion_chip},
    {FrozenCore, TurnEnding, frozen_core},
    {Inserter, TurnStart, every<Inserter, 2, queues<effect::add_orb_slots(1)>>},
    {NuclearBattery, BeforeFight, channels<OrbKind::Plasma>},
    {RunicCapacitor, TurnStart, on_turn<1, queues<effect::add_orb_slots(3)>>},
    {SymbioticVirus, BeforeFight, channels<OrbKind::Dark>},
    // Watcher
    {CloakClasp, TurnEnding, cloak_clasp},
    {Damaru, TurnStart, queues<effect::buff(Power::Mantra)>},
    {Duality, CardPlayed,
     on_type<CardType::Attack,
             queues<effect::buff(Power::Dexterity), effect::debuff(Power::DexterityDown)>>},
    {HolyWater, BeforeFirstDraw, queues<effect::create(CardId::Miracle, Place::InHand, 3)>},
    {Melange, Shuffle, queues<effect::scry(3)>},
    {PureWater, BeforeFirstDraw, queues<effect::create(CardId::Miracle, Place::InHand)>},
    {TeardropLocket, FightStart, interrupts<effect::enter(Stance::Calm)>},
    {VioletLotus, StanceChange, violet_lotus},
};
// clang-format on

void run_relic_hooks(Combat& combat, Trigger trigger, int detail) {
  for (const RelicId relic : combat.relics) {
    if (const auto hook = kRelicHooks.hook(relic, trigger)) hook({combat, 0, detail});
  }
}

}  // namespace slay::combat_rules
