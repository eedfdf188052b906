#include "slay/combat/effects.h"

#include "slay/combat/rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

void attack_all(Combat& combat, Effect) {
  for (Monster& monster : monsters(combat)) {
    attack_monster(combat, monster, combat.area_damage[static_cast<std::size_t>(monster.slot)]);
  }
}

void attack_random(Combat& combat, Effect) {
  const int target = random_target(combat, combat.streams.card_random);
  if (target == kNoTarget) return;
  attack_monster(combat, monster_at(combat, target),
                 combat.card_damage(combat.current.card, target));
}

void damage_all(Combat& combat, Effect effect) {
  for (Monster& monster : monsters(combat)) damage_monster(combat, monster, effect.amount);
}

void damage_random(Combat& combat, Effect effect) {
  const int target = random_target(combat, combat.streams.card_random);
  if (target != kNoTarget) damage_monster(combat, monster_at(combat, target), effect.amount);
}

void tick_poison(Combat& combat, Effect effect) {
  Monster& monster = monster_at(combat, effect.slot);
  drain_monster(combat, monster, effect.amount);
  monster.powers.spend(Power::Poison);
}

void inflict_all(Combat& combat, Effect effect) {
  for (Monster& monster : monsters(combat))
    inflict(combat, monster, Power{effect.what}, effect.amount);
}

void create(Combat& combat, Effect effect) {
  Card card = new_card(combat, static_cast<CardId>(effect.amount), effect.what != 0);
  if (effect.slot != effect::kPrintedCost) card.set_cost(effect.slot);
  put(combat, card, Place{effect.mode});
}

// Acts on the card that an effect names, if it is still in that pile.
template <auto pile, void (*act)(Combat&, int index)>
void on_card(Combat& combat, Effect effect) {
  const int index = index_of(combat.*pile, static_cast<std::uint16_t>(effect.amount));
  if (index >= 0) act(combat, index);
}

void resolve_power(Combat& combat, Effect effect) {
  const Power power{effect.what};
  kPowerHooks.hook(power, Trigger::Resolve)({combat, combat.player.powers[power], 0});
}

void resolve_relic(Combat& combat, Effect effect) {
  kRelicHooks.hook(RelicId{effect.what}, Trigger::Resolve)({combat, 0, effect.amount});
}

// What becomes of a waiting effect when the fight is won.
enum class OnWin : std::uint8_t {
  Dropped,
  Kept,
  Drops,  // dropped, and can itself be the blow that drops the others
};

struct Handler {
  Op key;
  OnWin on_win;
  void (*run)(Combat&, Effect);
};

using enum OnWin;

// clang-format off
constexpr auto kHandlers = std::to_array<Handler>({
    {Op::GainBlock, Kept, [](Combat& c, Effect e) { gain_block(c, e.amount); }},
    {Op::GainEnergy, Dropped, [](Combat& c, Effect e) { gain_energy(c, e.amount); }},
    {Op::GainGold, Dropped, [](Combat& c, Effect e) { gain_gold(c, e.amount); }},
    {Op::GainPotion, Dropped, [](Combat& c, Effect e) { gain_potion(c, PotionId{e.what}); }},
    {Op::Heal, Kept, [](Combat& c, Effect e) { heal(c, e.amount); }},
    {Op::LoseHp, Kept, [](Combat& c, Effect e) { lose_hp(c, e.amount, Cause{e.what}); }},
    {Op::Hurt, Kept, [](Combat& c, Effect e) { hurt(c, e.amount, Cause{e.what}); }},
    {Op::Buff, Dropped, [](Combat& c, Effect e) { buff(c, Power{e.what}, e.amount); }},
    {Op::Debuff, Dropped,
     [](Combat& c, Effect e) { debuff(c, Power{e.what}, e.amount, Tick{e.mode}); }},
    {Op::ReducePower, Dropped, [](Combat& c, Effect e) { c.player.powers.spend(Power{e.what}); }},
    {Op::RemovePower, Dropped, [](Combat& c, Effect e) { c.player.powers.remove(Power{e.what}); }},
    {Op::RemoveDebuffs, Dropped, [](Combat& c, Effect) { c.player.powers.remove_debuffs(); }},
    {Op::EnterStance, Dropped, [](Combat& c, Effect e) { enter_stance(c, Stance{e.what}); }},

    {Op::Channel, Dropped, [](Combat& c, Effect e) { channel(c, {OrbKind{e.what}, e.amount}); }},
    {Op::Evoke, Dropped, [](Combat& c, Effect e) { evoke(c, e.what != 0); }},
    {Op::TriggerOrbs, Dropped, [](Combat& c, Effect e) { trigger_orbs(c, Orbs{e.what}); }},
    {Op::Lightning, Drops, [](Combat& c, Effect e) { lightning(c, e.amount); }},
    {Op::AddOrbSlots, Dropped, [](Combat& c, Effect e) { add_orb_slots(c, e.amount); }},

    {Op::Attack, Drops,
     [](Combat& c, Effect e) { attack_monster(c, monster_at(c, e.slot), e.amount); }},
    {Op::AttackAll, Drops, attack_all},
    {Op::AttackRandom, Drops, attack_random},
    {Op::Damage, Drops,
     [](Combat& c, Effect e) { damage_monster(c, monster_at(c, e.slot), e.amount); }},
    {Op::DamageAll, Drops, damage_all},
    {Op::DamageRandom, Drops, damage_random},
    {Op::Drain, Drops,
     [](Combat& c, Effect e) { drain_monster(c, monster_at(c, e.slot), e.amount); }},
    {Op::TickPoison, Drops, tick_poison},
    {Op::Inflict, Dropped,
     [](Combat& c, Effect e) { inflict(c, monster_at(c, e.slot), Power{e.what}, e.amount); }},
    {Op::InflictAll, Dropped, inflict_all},

    {Op::MonsterAttack, Kept, monster_attack},
    {Op::MonsterBlock, Dropped,
     [](Combat& c, Effect e) { monster_at(c, e.slot).gain_block(e.amount); }},
    {Op::MonsterStep, Drops, [](Combat& c, Effect e) {
       monster_step(c, monster_at(c, e.slot), MonsterMove{e.what}, e.amount);
     }},
    {Op::RollMove, Dropped, [](Combat& c, Effect e) { roll_move(c, monster_at(c, e.slot)); }},
    {Op::React, Dropped,
     [](Combat& c, Effect e) { react(c, monster_at(c, e.slot), Reaction{e.what}); }},

    {Op::Draw, Dropped, [](Combat& c, Effect e) { draw(c, e.amount, e.what != 0); }},
    {Op::Reshuffle, Dropped, [](Combat& c, Effect) { reshuffle(c); }},
    {Op::Create, Dropped, create},
    {Op::Exhaust, Dropped, on_card<&Combat::hand, exhaust_from_hand>},
    {Op::ExhaustRandom, Dropped, [](Combat& c, Effect) { exhaust_random(c); }},
    {Op::Discard, Dropped, on_card<&Combat::hand, discard_named>},
    {Op::Recall, Dropped, on_card<&Combat::discard_pile, recall>},
    {Op::UpgradeHand, Dropped, [](Combat& c, Effect) { upgrade_hand(c); }},
    {Op::UpgradeRandom, Dropped, [](Combat& c, Effect) { upgrade_random(c); }},
    {Op::RandomizeCosts, Dropped, [](Combat& c, Effect) { randomize_costs(c); }},
    {Op::Select, Dropped,
     [](Combat& c, Effect e) { select(c, Task{e.what}, e.amount, Pool{e.mode}); }},
    {Op::PlayTop, Dropped, [](Combat& c, Effect e) { play_top(c, e.slot, e.what != 0); }},
    {Op::FinishPlay, Kept, [](Combat& c, Effect) { finish_play(c); }},
    {Op::ExhaustEthereal, Dropped, [](Combat& c, Effect) { exhaust_ethereal(c); }},
    {Op::DiscardHand, Dropped, [](Combat& c, Effect) { discard_hand(c); }},

    {Op::ResolveCard, Drops, [](Combat& c, Effect e) { resolve_card(c, e.amount); }},
    {Op::ResolvePower, Dropped, resolve_power},
    {Op::ResolveRelic, Dropped, resolve_relic},

    {Op::EndTurn, Dropped, [](Combat& c, Effect) { end_turn_early(c); }},
    {Op::PassTurn, Dropped, [](Combat& c, Effect) { pass_turn(c); }},
    {Op::ReadyMonsters, Dropped, [](Combat& c, Effect) { ready_monsters(c); }},
});
// clang-format on
static_assert(in_key_order(kHandlers) && kHandlers.back().key == Op::ReadyMonsters);

const Handler& handler(Effect effect) { return kHandlers[static_cast<std::size_t>(effect.op)]; }

}  // namespace

int run_effects(Combat& combat, int most) {
  int count = 0;
  do {
    Effect effect = combat.effects.pop_front();
    if (effect.times > 1) interrupt(combat, effect, effect.times - 1);
    handler(effect).run(combat, effect);
    if (combat.over()) {
      if (combat.outcome == Outcome::Loss) break;
      if (combat.outcome == Outcome::Win && handler(effect).on_win == Drops)
        combat.effects.keep_if([](Effect waiting) { return handler(waiting).on_win == Kept; });
    }
  } while (++count < most && !combat.effects.empty() && !combat.selecting());
  return count;
}

}  // namespace slay::combat_rules
