// What the player's powers do at the moments they wait for. One that only changes a number or a
// single rule, such as Strength or Barricade, is found at that rule.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

using enum Power;
using enum Trigger;
using Origin = Play::Origin;

// A lower number acts first.
constexpr int priority(Power power) {
  switch (power) {
    case Confusion: return 0;
    case PenNib: return 6;
    case DrawNextTurn: return 20;
    case Establishment:
    case ToolsOfTheTrade: return 25;
    case Constricted: return 105;
    default: return 5;
  }
}

// The verbs that most rows are made of.

template <Effect (*make)(int)>
void cause(Event at) {
  queue(at.combat, make(at.amount));
}

template <Power power>
void gain(Event at) {
  queue(at.combat, effect::buff(power, at.amount));
}

template <Power power>
void lose(Event at) {
  queue(at.combat, effect::debuff(power, -at.amount));
}

template <Power power>
void inflict_all(Event at) {
  queue(at.combat, effect::inflict_all(power, at.amount));
}

template <CardId card, Place place>
void create(Event at) {
  queue(at.combat, effect::create(card, place), at.amount);
}

template <Pool pool>
void create_random(Event at) {
  for (int made = 0; made < at.amount; ++made)
    queue(at.combat, effect::create(random_card(at.combat, pool), Place::InHand));
}

template <Power power>
void ends(Event at) {
  queue(at.combat, effect::remove_power(power));
}

template <Power power>
void ticks(Event at) {
  if (!at.combat.player.fresh.take(power)) at.combat.player.powers.spend(power);
}

// For a power that must still be there as the next turn starts.
template <Power power>
void ticks_late(Event at) {
  if (!at.combat.player.fresh.take(power)) queue(at.combat, effect::reduce_power(power));
}

template <Power power>
void in_its_turn(Event at) {
  queue(at.combat, effect::resolve(power));
}

template <auto... verbs>
void in_order(Event at) {
  (verbs(at), ...);
}

template <CardType type, auto verb>
void on_type(Event at) {
  if (at.combat.current.card.type() == type) verb(at);
}

template <Power power>
void plays_twice(Event at) {
  if (at.combat.current.origin == Origin::Copy) return;
  at.combat.player.powers.spend(power);
  play_again(at.combat);
}

// Shared and the Ironclad's

void confusion(Event at) {
  Card& card = at.combat.hand.back();
  if (card.cost < 0) return;
  if (const int cost = random_cost(at.combat); cost != card.cost) card.set_cost(cost);
  card.free_once = false;
}

void corrupt_drawn(Event at) {
  if (Card& card = at.combat.hand.back(); card.type() == CardType::Skill)
    card.make_free_this_turn();
}

void corrupt_played(Event at) { at.combat.current.exhausts = true; }

void brutality(Event at) {
  queue(at.combat, effect::draw(at.amount));
  queue(at.combat, effect::lose_hp(at.amount, Cause::Card));
}

void combust(Event at) {
  if (living_monsters(at.combat) == 0) return;
  queue(at.combat, effect::lose_hp(at.combat.player.combust_hp_loss, Cause::Card));
  queue(at.combat, effect::damage_all(at.amount));
}

void constrict(Event at) { queue(at.combat, effect::hurt(at.amount)); }

void evolve(Event at) {
  if (at.combat.hand.back().type() == CardType::Status) queue(at.combat, effect::draw(at.amount));
}

void fire_breathing(Event at) {
  const CardType type = at.combat.hand.back().type();
  if (type == CardType::Status || type == CardType::Curse)
    queue(at.combat, effect::damage_all(at.amount));
}

void hex(Event at) {
  if (at.combat.current.card.type() != CardType::Attack)
    queue(at.combat, effect::create(CardId::Dazed, Place::InDraw));
}

// By way of the queue, so that it plays what lies under the turn's draw.
void mayhem(Event at) { queue(at.combat, effect::resolve(Mayhem), at.amount); }

void panache(Event at) {
  if (--at.combat.player.panache_countdown > 0) return;
  at.combat.player.panache_countdown = kPanacheCards;
  queue(at.combat, effect::damage_all(at.amount));
}

void regenerate(Event at) {
  interrupt(at.combat, effect::heal(at.amount));
  at.combat.player.powers.spend(Regeneration);
}

void rupture(Event at) {
  if (static_cast<Cause>(at.detail) == Cause::Card) buff(at.combat, Strength, at.amount);
}

void thorns(Event at) { interrupt(at.combat, effect::damage(at.detail, at.amount)); }

// The Silent's

void energize(Event at) { gain_energy(at.combat, at.amount); }

void nightmare(Event at) {
  for (const Card& card : at.combat.player.nightmares) {
    for (int copy = 0; copy < info(CardId::Nightmare).magic[false]; ++copy)
      put(at.combat, copy_of(at.combat, card), Place::InHand);
  }
  at.combat.player.nightmares.clear();
  at.combat.player.powers.remove(Nightmare);
}

void phantasmal(Event at) {
  queue(at.combat, effect::buff(DoubleDamage));
  queue(at.combat, effect::reduce_power(Phantasmal));
}

void tools_of_the_trade(Event at) {
  queue(at.combat, effect::draw(at.amount));
  queue(at.combat, effect::select(Task::Discard, at.amount));
}

void well_laid_plans(Event at) {
  if (!keeps_hand(at.combat)) queue(at.combat, effect::select(Task::Retain, at.amount));
}

// The Defect's

void echo(Event at) {
  Player& player = at.combat.player;
  if (at.combat.current.origin == Origin::Copy || player.cards_played - player.echoes > at.amount)
    return;
  ++player.echoes;
  play_again(at.combat);
}

void equilibrium(Event at) {
  for (Card& card : at.combat.hand) {
    if (!card.is(kEthereal)) card.retained = true;
  }
}

void heatsink(Event at) { interrupt(at.combat, effect::draw(at.amount)); }

void hello(Event at) {
  const auto commons = card_pool(at.combat.character, CardRarity::Common);
  for (int made = 0; made < at.amount; ++made) {
    const CardId card = any_of_pool(commons, at.combat.streams.card_random);
    queue(at.combat, effect::create(card, Place::InHand));
  }
}

void loop(Event at) {
  auto& orbs = at.combat.player.orbs;
  if (!orbs.empty()) trigger_orb(at.combat, orbs[0], at.amount);
}

// The card that gave the power is spared.
void rebound(Event at) {
  if (at.combat.player.fresh.take(Rebound)) return;
  at.combat.current.rebounds = true;
  queue(at.combat, effect::reduce_power(Rebound));
}

void storm(Event at) { queue(at.combat, effect::channel(OrbKind::Lightning), at.amount); }

// The Watcher's

void blasphemer(Event at) { queue(at.combat, effect::lose_hp(INT16_MAX, Cause::Card)); }

void collect(Event at) {
  queue(at.combat, effect::create(CardId::Miracle, Place::InHand, 1, true));
  queue(at.combat, effect::reduce_power(Collect));
}

void deva(Event at) {
  std::int32_t& energy = at.combat.player.deva_energy;
  gain_energy(at.combat, energy);
  energy = std::min(kMaxStack, energy + at.amount);
}

void devotion(Event at) {
  const bool enough = at.amount >= kMantraForDivinity && !at.combat.player.powers.has(Mantra);
  queue(at.combat, enough ? effect::enter(Stance::Divinity) : effect::buff(Mantra, at.amount));
}

void establishment(Event at) {
  for (Card& card : at.combat.hand) {
    if (card.retained || card.is(kRetain)) card.cheapen(at.amount);
  }
}

void fasting(Event at) { queue(at.combat, effect::gain_energy(-at.amount)); }

void foresight(Event at) {
  if (at.combat.draw_pile.empty()) {
    interrupt(at.combat, effect::reshuffle());
    fire_relics(at.combat, Shuffle);
  }
  queue(at.combat, effect::scry(at.amount));
}

void free_attack(Event at) {
  if (at.combat.current.origin != Origin::Copy) at.combat.player.powers.spend(FreeAttack);
}

void like_water(Event at) {
  if (at.combat.player.stance == Stance::Calm) queue(at.combat, effect::gain_block(at.amount));
}

void rushdown(Event at) {
  if (at.combat.player.stance == Stance::Wrath) queue(at.combat, effect::draw(at.amount));
}

void simmer(Event at) { queue(at.combat, effect::enter(Stance::Wrath)); }

}  // namespace

// clang-format off
constinit const PowerHooks kPowerHooks{
    // Shared
    {Confusion, CardDrawn, confusion},
    {Constricted, TurnEnd, constrict},
    {DexterityDown, TurnEnd, in_order<lose<Dexterity>, ends<DexterityDown>>},
    {DrawReduction, RoundEnd, ticks_late<DrawReduction>},
    {Duplication, CardPlayed, plays_twice<Duplication>},
    {Duplication, RoundEnd, ticks<Duplication>},
    {Entangled, TurnEnd, ends<Entangled>},
    {Frail, RoundEnd, ticks<Frail>},
    {Hex, CardPlayed, hex},
    {Intangible, RoundEnd, ticks<Intangible>},
    {Magnetism, TurnStart, create_random<Pool::Colorless>},
    {Mayhem, TurnStart, mayhem},
    {Mayhem, Resolve, [](Event at) { queue_play_top(at.combat, false); }},
    {Metallicize, TurnEnding, cause<effect::gain_block>},
    {NextTurnBlock, TurnStart, in_order<cause<effect::gain_block>, ends<NextTurnBlock>>},
    {NoBlock, RoundEnd, ticks<NoBlock>},
    {NoDraw, TurnEnd, ends<NoDraw>},
    {Panache, CardPlayed, panache},
    {Panache, TurnStart, [](Event at) { at.combat.player.panache_countdown = kPanacheCards; }},
    {PenNib, CardPlayed, on_type<CardType::Attack, ends<PenNib>>},
    {PlatedArmor, TurnEnding, cause<effect::gain_block>},
    {Regeneration, TurnEnd, regenerate},
    {Ritual, TurnEnd, gain<Strength>},
    {StrengthDown, TurnEnd, in_order<lose<Strength>, ends<StrengthDown>>},
    {Thorns, Attacked, thorns},
    {Vigor, CardPlayed, on_type<CardType::Attack, ends<Vigor>>},
    {Vulnerable, RoundEnd, ticks<Vulnerable>},
    {Weak, RoundEnd, ticks<Weak>},
    // Ironclad
    {Berserk, TurnStart, cause<effect::gain_energy>},
    {Brutality, AfterTurnDraw, brutality},
    {Combust, TurnEnd, combust},
    {Corruption, CardDrawn, corrupt_drawn},
    {Corruption, CardPlayed, on_type<CardType::Skill, corrupt_played>},
    {DarkEmbrace, CardExhausted, cause<effect::draw>},
    {DemonForm, AfterTurnDraw, gain<Strength>},
    {DoubleTap, CardPlayed, on_type<CardType::Attack, plays_twice<DoubleTap>>},
    {DoubleTap, TurnEnd, ends<DoubleTap>},
    {Evolve, CardDrawn, evolve},
    {FeelNoPain, CardExhausted, cause<effect::gain_block>},
    {FireBreathing, CardDrawn, fire_breathing},
    {FlameBarrier, Attacked, thorns},
    {FlameBarrier, TurnStart, ends<FlameBarrier>},
    {Juggernaut, BlockGained, cause<effect::damage_random>},
    {Rage, CardPlayed, on_type<CardType::Attack, cause<effect::gain_block>>},
    {Rage, TurnEnd, ends<Rage>},
    {Rupture, HpLost, rupture},
    // Silent
    {AfterImage, CardPlayed, cause<effect::gain_block>},
    {Blur, RoundEnd, ticks_late<Blur>},
    {Burst, CardPlayed, on_type<CardType::Skill, plays_twice<Burst>>},
    {Burst, TurnEnd, ends<Burst>},
    {DoubleDamage, RoundEnd, ticks<DoubleDamage>},
    {DrawNextTurn, AfterTurnDraw, in_order<cause<effect::draw>, ends<DrawNextTurn>>},
    {Energized, EnergyRefill, in_order<energize, ends<Energized>>},
    {InfiniteBlades, TurnStart, create<CardId::Shiv, Place::InHand>},
    {Nightmare, TurnStart, in_its_turn<Nightmare>},
    {Nightmare, Resolve, nightmare},
    {NoxiousFumes, AfterTurnDraw, inflict_all<Poison>},
    {Phantasmal, TurnStart, phantasmal},
    {ThousandCuts, CardQueued, cause<effect::damage_all>},
    {ToolsOfTheTrade, AfterTurnDraw, tools_of_the_trade},
    {WellLaidPlans, TurnEnd, well_laid_plans},
    {WraithForm, TurnEnd, lose<Dexterity>},
    // Defect
    {Amplify, CardPlayed, on_type<CardType::Power, plays_twice<Amplify>>},
    {Amplify, TurnEnd, ends<Amplify>},
    {Bias, TurnStart, lose<Focus>},
    {CreativeAi, TurnStart, create_random<Pool::Powers>},
    {EchoForm, CardPlayed, echo},
    {EnergizedBlue, EnergyRefill, in_order<energize, ends<EnergizedBlue>>},
    {Equilibrium, TurnEnd, equilibrium},
    {Equilibrium, RoundEnd, ticks<Equilibrium>},
    {Heatsink, CardPlayed, on_type<CardType::Power, heatsink>},
    {Hello, TurnStart, hello},
    {Loop, TurnStart, loop},
    {Rebound, CardFinished, rebound},
    {Rebound, TurnEnd, ends<Rebound>},
    {Repair, Victory, [](Event at) { heal(at.combat, at.amount); }},
    {Storm, CardPlayed, on_type<CardType::Power, storm>},
    // Watcher
    {BattleHymn, TurnStart, create<CardId::Smite, Place::InHand>},
    {Blasphemer, TurnStart, in_order<blasphemer, ends<Blasphemer>>},
    {Collect, EnergyRefill, collect},
    {Deva, EnergyRefill, deva},
    {Devotion, AfterTurnDraw, devotion},
    {Establishment, TurnEnd, in_its_turn<Establishment>},
    {Establishment, Resolve, establishment},
    {Fasting, TurnStart, fasting},
    {Foresight, TurnStart, foresight},
    {FreeAttack, CardPlayed, on_type<CardType::Attack, free_attack>},
    {LikeWater, TurnEnding, like_water},
    {MentalFortress, StanceChange, cause<effect::gain_block>},
    {Nirvana, Scry, cause<effect::gain_block>},
    {Omega, TurnEnd, cause<effect::damage_all>},
    {Rushdown, StanceChange, rushdown},
    {SimmeringRage, TurnStart, in_order<simmer, ends<SimmeringRage>>},
    {Study, TurnEnd, create<CardId::Insight, Place::InDraw>},
    {WaveOfTheHand, BlockGained, inflict_all<Weak>},
    {WaveOfTheHand, RoundEnd, ends<WaveOfTheHand>},
};
// clang-format on

void run_power_hooks(Combat& combat, Trigger trigger, int detail) {
  const PlayerPowers& powers = combat.player.powers;
  const auto rank = [&](Power power) { return priority(power) << 16 | powers.seniority(power); };
  core::FixedList<Power, PlayerPowers::kSize> due;
  for (std::size_t word = 0; word < powers.held().size(); ++word) {
    std::uint64_t bits = powers.held()[word] & kPowerHooks.waiting(trigger)[word];
    for (; bits != 0; bits &= bits - 1) {
      const auto power =
          static_cast<Power>(PlayerPowers::kBegin + 64 * word + std::countr_zero(bits));
      int place = due.size();
      while (place > 0 && rank(due[place - 1]) > rank(power)) --place;
      due.insert(place, power);
    }
  }
  for (const Power power : due) kPowerHooks.hook(power, trigger)({combat, powers[power], detail});
}

}  // namespace slay::combat_rules
