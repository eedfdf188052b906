#include "slay/combat/effects.h"

#include "slay/combat/rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

void attack_all(Combat& combat, Effect effect) {
  if (effect.times <= 0) return;
  for (Monster& monster : monsters(combat)) {
    attack_monster(combat, monster, combat.area_damage[static_cast<std::size_t>(monster.slot)]);
  }
  if (effect.times > 1) interrupt(combat, effect::attack_all(effect.times - 1));
}

void damage_all(Combat& combat, Effect effect) {
  for (Monster& monster : monsters(combat)) damage_monster(combat, monster, effect.amount);
}

void damage_random(Combat& combat, Effect effect) {
  const int target = random_target(combat, combat.streams.card_random);
  if (target != kNoTarget) damage_monster(combat, monster_at(combat, target), effect.amount);
}

void inflict_all(Combat& combat, Effect effect) {
  for (Monster& monster : monsters(combat)) {
    if (monster.alive()) inflict(combat, monster, Power{effect.what}, effect.amount);
  }
}

void create(Combat& combat, Effect effect) {
  for (int copy = 0; copy < effect.times; ++copy) {
    put(combat, new_card(combat, CardId{effect.what}, effect.amount != 0), Place{effect.mode});
  }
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
    {Op::Heal, Kept, [](Combat& c, Effect e) { heal(c, e.amount); }},
    {Op::LoseHp, Kept, [](Combat& c, Effect e) { lose_hp(c, e.amount, Cause{e.what}); }},
    {Op::Hurt, Kept, [](Combat& c, Effect e) { hurt(c, e.amount, Cause{e.what}); }},
    {Op::Buff, Dropped, [](Combat& c, Effect e) { buff(c, Power{e.what}, e.amount); }},
    {Op::Debuff, Dropped,
     [](Combat& c, Effect e) { debuff(c, Power{e.what}, e.amount, Tick{e.mode}); }},
    {Op::RemovePower, Dropped, [](Combat& c, Effect e) { c.player.powers.remove(Power{e.what}); }},
    {Op::RemoveDebuffs, Dropped, [](Combat& c, Effect) { c.player.powers.remove_debuffs(); }},

    {Op::Attack, Drops,
     [](Combat& c, Effect e) { attack_monster(c, monster_at(c, e.slot), e.amount); }},
    {Op::AttackAll, Drops, attack_all},
    {Op::Damage, Drops,
     [](Combat& c, Effect e) { damage_monster(c, monster_at(c, e.slot), e.amount); }},
    {Op::DamageAll, Drops, damage_all},
    {Op::DamageRandom, Drops, damage_random},
    {Op::Inflict, Dropped, [](Combat& c, Effect e) {
       inflict(c, monster_at(c, e.slot), Power{e.what}, e.amount);
     }},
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

    {Op::Draw, Dropped, [](Combat& c, Effect e) { draw(c, e.amount); }},
    {Op::Reshuffle, Dropped, [](Combat& c, Effect) { reshuffle(c); }},
    {Op::Create, Dropped, create},
    {Op::Exhaust, Dropped,
     [](Combat& c, Effect e) { exhaust_from_hand(c, static_cast<std::uint16_t>(e.amount)); }},
    {Op::ExhaustRandom, Dropped, [](Combat& c, Effect) { exhaust_random(c); }},
    {Op::UpgradeHand, Dropped, [](Combat& c, Effect) { upgrade_hand(c); }},
    {Op::UpgradeRandom, Dropped, [](Combat& c, Effect) { upgrade_random(c); }},
    {Op::RandomizeCosts, Dropped, [](Combat& c, Effect) { randomize_costs(c); }},
    {Op::Select, Dropped,
     [](Combat& c, Effect e) { select(c, Task{e.what}, e.amount, Pool{e.mode}); }},
    {Op::PlayTop, Dropped, [](Combat& c, Effect e) { play_top(c, e.slot, e.what != 0); }},
    {Op::ResolveCard, Drops, [](Combat& c, Effect e) { resolve_card(c, e.amount); }},
    {Op::FinishPlay, Kept, [](Combat& c, Effect) { finish_play(c); }},
    {Op::ExhaustEthereal, Dropped, [](Combat& c, Effect) { exhaust_ethereal(c); }},
    {Op::DiscardHand, Dropped, [](Combat& c, Effect) { discard_hand(c); }},

    {Op::PassTurn, Dropped, [](Combat& c, Effect) { pass_turn(c); }},
    {Op::ReadyMonsters, Dropped, [](Combat& c, Effect) { ready_monsters(c); }},
});
// clang-format on
static_assert(in_key_order(kHandlers) && kHandlers.back().key == Op::ReadyMonsters);

const Handler& handler(Effect effect) { return kHandlers[static_cast<std::size_t>(effect.op)]; }

}  // namespace

void run_effect(Combat& combat, Effect effect) {
  handler(effect).run(combat, effect);
  if (combat.outcome == Outcome::Win && handler(effect).on_win == Drops) {
    combat.effects.keep_if([](Effect waiting) { return handler(waiting).on_win == Kept; });
  }
}

}  // namespace slay::combat_rules
