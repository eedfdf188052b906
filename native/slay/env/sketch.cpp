#include "slay/env/sketch.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "slay/combat/rules.h"

namespace slay::env {
namespace {

constexpr int kCalmEnergy = 2, kDivinityEnergy = 3, kDivinityMantra = 10;
constexpr int kConcentrateEnergy = 2, kFlaskPoison = 3;

int shiv_damage(const Combat& combat) {
  return combat.card_damage(combat_rules::printed_card(CardId::Shiv));
}

}  // namespace

Sketch::Sketch(const Combat& combat)
    : energy(combat.player.energy),
      mantra(combat.player.powers[Power::Mantra]),
      orb_slots(combat.player.orb_slots),
      stance(combat.player.stance),
      after_attack(combat.player.last_type == CardType::Attack),
      after_skill(combat.player.last_type == CardType::Skill),
      discarded(combat.player.discards > 0),
      orbs(combat.player.orbs),
      combat_(&combat) {}

int Sketch::passive(Orb orb) const {
  return std::max(combat_->orb_passive(orb) + (orb.kind == OrbKind::Plasma ? 0 : focus), 0);
}

int Sketch::evoked(Orb orb) const {
  return std::max(combat_->orb_evoke(orb) + (orb.kind <= OrbKind::Frost ? focus : 0), 0);
}

int Sketch::passives(OrbKind kind) const {
  int count = 0;
  for (const Orb orb : orbs) count += orb.kind == kind;
  if (count > 0 && orbs[0].kind == kind) count += combat_->has(RelicId::GoldPlatedCables);
  return count * passive({kind, 0});
}

int Sketch::damage_at_turn_end() const { return passives(OrbKind::Lightning); }

int Sketch::block_at_turn_end() const {
  return passives(OrbKind::Frost) +
         (stance == Stance::Calm ? combat_->player.powers[Power::LikeWater] : 0);
}

void Sketch::evoke(int times) {
  if (orbs.empty() || times <= 0) return;
  const Orb orb = orbs.take(0);
  int& total = orb.kind == OrbKind::Frost ? block : orb.kind == OrbKind::Plasma ? energy : damage;
  total += times * evoked(orb);
}

void Sketch::channel(OrbKind kind, int count) {
  constexpr std::int16_t kDarkCharge = 6;
  for (; count > 0 && orb_slots > 0; --count) {
    if (orbs.size() >= orb_slots) evoke(1);
    orbs.push({kind, kDarkCharge});
  }
}

void Sketch::enter(Stance next) {
  if (next == stance) return;
  const auto& powers = combat_->player.powers;
  if (stance == Stance::Calm) energy += kCalmEnergy + combat_->has(RelicId::VioletLotus);
  if (next == Stance::Divinity) energy += kDivinityEnergy;
  if (next == Stance::Wrath) draws += powers[Power::Rushdown];
  block += powers[Power::MentalFortress];
  stance = next;
}

void Sketch::gain_mantra(int amount) {
  if ((mantra += amount) < kDivinityMantra) return;
  mantra -= kDivinityMantra;
  enter(Stance::Divinity);
}

void Sketch::play(const Card& card, int cost, bool provoked) {
  using enum CardId;
  using enum OrbKind;
  const auto& powers = combat_->player.powers;
  const int magic = card.magic();
  const int x = card.cost == kXCost ? combat_rules::x_effect(*combat_, cost) + magic : 0;
  const int others = combat_->hand.size() - 1;
  const bool was_attack = std::exchange(after_attack, card.type() == CardType::Attack);
  const bool was_skill = std::exchange(after_skill, card.type() == CardType::Skill);
  energy -= cost;
  draws += info(card.id).draw[card.upgraded()];
  block += powers[Power::AfterImage];
  if (card.type() == CardType::Power) {
    draws += powers[Power::Heatsink];
    channel(Lightning, powers[Power::Storm]);
  }

  // clang-format off
  switch (card.id) {
    case Adrenaline: case Bloodletting: case Miracle: case Offering: case SeeingRed: case Turbo:
      energy += magic; return;
    case Aggregate: energy += combat_->draw_pile.size() / magic; return;
    case DoubleEnergy: energy *= 2; return;
    case FollowUp: energy += was_attack ? magic : 0; return;
    case SneakyStrike: energy += discarded ? magic : 0; return;

    case Concentrate: energy += kConcentrateEnergy; [[fallthrough]];
    case Acrobatics: case AllOutAttack: case DaggerThrow: case Prepared: case Survivor: case Unload:
      discarded = true; return;
    case CalculatedGamble: discarded = true; draws += others; return;
    case StormOfSteel: discarded = true; damage += others * shiv_damage(*combat_); return;
    case BladeDance: case CloakAndDagger: damage += magic * shiv_damage(*combat_); return;

    case Expertise: case Scrawl: draws += std::max(magic - others, 0); return;
    case Ftl: draws += combat_->player.cards_played < magic; return;
    case Sanctity: draws += was_skill ? magic : 0; return;
    case CompileDriver: {
      unsigned kinds = 0;
      for (const Orb orb : orbs) kinds |= 1u << static_cast<int>(orb.kind);
      draws += std::popcount(kinds);
      return;
    }

    case BallLightning: case Chaos: case Electrodynamics: case Zap: return channel(Lightning, magic);
    case Tempest: return channel(Lightning, x);
    case ColdSnap: case Coolheaded: case Glacier: return channel(Frost, magic);
    case Chill: return channel(Frost, combat_rules::living_monsters(*combat_));
    case Darkness: case DoomAndGloom: return channel(Dark, magic);
    case Fusion: case MeteorStrike: return channel(Plasma, magic);
    case Rainbow:
      for (const OrbKind kind : {Lightning, Frost, Dark}) channel(kind, 1);
      return;
    case Dualcast: return evoke(2);
    case MultiCast: return evoke(x);
    case Recursion:
      if (!orbs.empty()) {
        const Orb first = orbs[0];
        evoke(1);
        orbs.push(first);
      }
      return;
    case Fission:
      energy += orbs.size();
      draws += orbs.size();
      while (card.upgraded() && !orbs.empty()) evoke(1);
      return orbs.clear();
    case Capacitor: orb_slots = std::min(orb_slots + magic, kMaxOrbs); return;
    case Consume:
      orb_slots = std::max(orb_slots - 1, 0);
      if (orbs.size() > orb_slots) orbs.pop();
      [[fallthrough]];
    case BiasedCognition: case Defragment: focus += magic; return;
    case Hyperbeam: case Reprogram: focus -= magic; return;

    case Crescendo: case Eruption: case Indignation: case Tantrum:
      return enter(Stance::Wrath);
    case InnerPeace: draws += stance == Stance::Calm ? magic : 0; [[fallthrough]];
    case Meditate: case Tranquility: case Vigilance: return enter(Stance::Calm);
    case FearNoEvil: return enter(provoked ? Stance::Calm : stance);
    case EmptyBody: case EmptyFist: case EmptyMind: return enter(Stance::Neutral);
    case Blasphemy: return enter(Stance::Divinity);
    case Pray: case Prostrate: case Worship: return gain_mantra(magic);
    default: return;
  }
  // clang-format on
}

int poison_from(const Combat& combat, const Card& card, int held) {
  const int skull = combat.has(RelicId::SneckoSkull);
  switch (card.id) {
    case CardId::CorpseExplosion:
    case CardId::CripplingCloud:
    case CardId::DeadlyPoison:
    case CardId::PoisonedStab: return card.magic() + skull;
    case CardId::BouncingFlask: return card.magic() * (kFlaskPoison + skull);
    case CardId::Catalyst: return held * (card.magic() - 1);
    default: return 0;
  }
}

}  // namespace slay::env
