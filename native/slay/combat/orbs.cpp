// Orbs: channelling, evoking and their passive effects.

#include "slay/combat/rules.h"

namespace slay {
namespace {

struct OrbNumbers {
  int passive, evoke;
};

// In the order of OrbKind. A Dark orb evokes for its charge.
constexpr std::array<OrbNumbers, 4> kOrbs{{{3, 8}, {2, 5}, {6, 0}, {1, 2}}};

int with_focus(const Player& player, OrbKind kind, int OrbNumbers::* number) {
  const int focus = kind == OrbKind::Plasma ? 0 : player.powers[Power::Focus];
  return std::max(0, kOrbs[static_cast<std::size_t>(kind)].*number + focus);
}

}  // namespace

int Combat::orb_passive(Orb orb) const {
  return with_focus(player, orb.kind, &OrbNumbers::passive);
}

int Combat::orb_evoke(Orb orb) const {
  return orb.kind == OrbKind::Dark ? orb.charge : with_focus(player, orb.kind, &OrbNumbers::evoke);
}

namespace combat_rules {
namespace {

int locked_on(const Monster& monster, int damage) {
  return monster.powers.has(Power::LockOn) ? damage * 3 / 2 : damage;
}

// Of several with the least HP, the leftmost.
void strike_weakest(Combat& combat, int damage) {
  const Monster* weakest = nullptr;
  for (const Monster& monster : monsters(combat)) {
    if (monster.alive() && (weakest == nullptr || monster.hp < weakest->hp)) weakest = &monster;
  }
  if (weakest) interrupt(combat, effect::damage(weakest->slot, locked_on(*weakest, damage)));
}

bool is_among(OrbKind kind, Orbs which) {
  switch (which) {
    case Orbs::AtTurnStart: return kind == OrbKind::Plasma;
    case Orbs::AtTurnEnd: return kind != OrbKind::Plasma;
    case Orbs::Dark: return kind == OrbKind::Dark;
    case Orbs::All: break;
  }
  return true;
}

}  // namespace

void channel(Combat& combat, Orb orb) {
  Player& player = combat.player;
  if (player.orb_slots == 0) return;
  if (player.orbs.size() >= player.orb_slots) {
    interrupt(combat, effect::channel(orb));
    return interrupt(combat, effect::evoke());
  }
  player.orbs.push(orb);
  player.lightning_channeled += orb.kind == OrbKind::Lightning;
  player.frost_channeled += orb.kind == OrbKind::Frost;
}

void evoke(Combat& combat, bool keep) {
  auto& orbs = combat.player.orbs;
  if (orbs.empty()) return;
  const Orb orb = keep ? orbs[0] : orbs.take(0);
  const int amount = combat.orb_evoke(orb);
  switch (orb.kind) {
    case OrbKind::Lightning: return interrupt(combat, effect::lightning(amount));
    case OrbKind::Frost: return interrupt(combat, effect::gain_block(amount));
    case OrbKind::Dark: return strike_weakest(combat, amount);
    case OrbKind::Plasma: return interrupt(combat, effect::gain_energy(amount));
  }
}

void trigger_orb(Combat& combat, Orb& orb, int times) {
  const int amount = combat.orb_passive(orb);
  switch (orb.kind) {
    case OrbKind::Lightning: return queue(combat, effect::lightning(amount), times);
    case OrbKind::Frost: return queue(combat, effect::gain_block(amount), times);
    case OrbKind::Dark: orb.charge = narrow(orb.charge + amount * times); return;
    case OrbKind::Plasma: return queue(combat, effect::gain_energy(amount), times);
  }
}

void trigger_orbs(Combat& combat, Orbs which) {
  auto& orbs = combat.player.orbs;
  for (Orb& orb : orbs) {
    if (is_among(orb.kind, which)) trigger_orb(combat, orb, 1);
  }
  if (combat.has(RelicId::GoldPlatedCables) && !orbs.empty() && is_among(orbs[0].kind, which))
    trigger_orb(combat, orbs[0], 1);
}

void lightning(Combat& combat, int damage) {
  const auto strike = [&](Monster& monster) {
    damage_monster(combat, monster, locked_on(monster, damage));
  };
  if (combat.player.powers.has(Power::Electro)) {
    for (Monster& monster : monsters(combat)) strike(monster);
  } else if (const int target = random_target(combat, combat.streams.card_random);
             target != kNoTarget) {
    strike(monster_at(combat, target));
  }
}

// An orb that loses its slot is not evoked.
void add_orb_slots(Combat& combat, int count) {
  Player& player = combat.player;
  player.orb_slots = std::clamp(player.orb_slots + count, 0, kMaxOrbs);
  while (player.orbs.size() > player.orb_slots) player.orbs.pop();
}

}  // namespace combat_rules
}  // namespace slay
