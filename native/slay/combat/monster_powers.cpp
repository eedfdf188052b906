// What a monster's powers do at the moments they wait for. How it answers an attack with its own
// powers and moves is in monsters_react.cpp.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using enum Power;
using enum Trigger;

void gain_block(Combat&, Monster& monster, int amount) { monster.gain_block(amount); }

void gain_strength(Combat&, Monster& monster, int amount) { monster.powers.add(Strength, amount); }

template <CardType type, auto verb>
void on_type(Combat& combat, Monster& monster, int amount) {
  if (combat.current.card.type() == type) verb(combat, monster, amount);
}

template <Power power>
void ticks(Combat&, Monster& monster, int) {
  monster.powers.spend(power);
}

template <Power power>
void ends(Combat&, Monster& monster, int) {
  monster.powers.remove(power);
}

void block_return(Combat& combat, Monster&, int amount) {
  interrupt(combat, effect::gain_block(amount));
}

void choke(Combat& combat, Monster& monster, int amount) {
  queue(combat, effect::drain(monster.slot, amount));
}

void corpse_explosion(Combat& combat, Monster& monster, int amount) {
  queue(combat, effect::damage_all(monster.max_hp * amount));
}

void fly_again(Combat& combat, Monster& monster, int) {
  monster.powers.set(Flight, kFlight.at(combat.ascension));
}

void poison(Combat& combat, Monster& monster, int amount) {
  queue(combat, effect::tick_poison(monster.slot, amount));
}

void regenerate(Combat&, Monster& monster, int amount) { monster.heal(amount); }

void ritual(Combat&, Monster& monster, int amount) {
  if (!monster.fresh.take(Ritual)) monster.powers.add(Strength, amount);
}

void sharp_hide(Combat& combat, Monster&, int amount) { queue(combat, effect::hurt(amount)); }

void soften(Combat&, Monster& monster, int) { monster.powers.set(Malleable, kMalleable); }

void unshackle(Combat&, Monster& monster, int amount) {
  monster.powers.add(Strength, amount);
  monster.powers.remove(Shackled);
}

}  // namespace

// TurnStart is that of the monsters' turn, and MonsterDeath the monster's own.
constinit const MonsterHooks kMonsterHooks{
    {BlockReturn, Attacked, block_return},
    {Choked, CardPlayed, choke},
    {Choked, TurnStart, ends<Choked>},
    {CorpseExplosion, MonsterDeath, corpse_explosion},
    {Curiosity, CardPlayed, on_type<CardType::Power, gain_strength>},
    {Enrage, CardPlayed, on_type<CardType::Skill, gain_strength>},
    {Flight, TurnStart, fly_again},
    {LockOn, RoundEnd, ticks<LockOn>},
    {Malleable, RoundEnd, soften},
    {Metallicize, RoundEnd, gain_block},
    {MonsterIntangible, RoundEnd, ticks<MonsterIntangible>},
    {PlatedArmor, RoundEnd, gain_block},
    {Poison, TurnStart, poison},
    {Regenerate, RoundEnd, regenerate},
    {Ritual, RoundEnd, ritual},
    {Shackled, RoundEnd, unshackle},
    {SharpHide, CardPlayed, on_type<CardType::Attack, sharp_hide>},
    {Slow, RoundEnd, ends<Slow>},
    {StrengthUp, RoundEnd, gain_strength},
    {Vulnerable, RoundEnd, ticks<Vulnerable>},
    {Weak, RoundEnd, ticks<Weak>},
};

}  // namespace slay::combat_rules
