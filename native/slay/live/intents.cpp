#include "slay/live/intents.h"

#include <memory>

#include "slay/combat/monster_rules.h"
#include "slay/live/move_ids.h"
#include "slay/live/powers.h"

namespace slay::live {
namespace {

using enum MonsterMove;

constexpr int kRolls = 16;
constexpr int kMostHits = 99;

// What is drawn over a monster.
struct Look {
  bool hidden = false;  // by Runic Dome
  Intent icon = Intent::Unknown;
  int damage = -1;  // of a hit, before any power; -1 where none is given
  int hits = 1;
};

bool attacks(Intent icon) { return icon >= Intent::Attack && icon <= Intent::AttackDefend; }

// The monsters sit out the turns that Vault gives.
int round_of(const Combat& combat) { return combat.turn - combat.extra_turns; }

MonsterMove numbered(MonsterId monster, const Json& number) {
  const int id = number.present() ? number.within(-1, kMoveIds) : -1;
  return id < 0 || id == kMoveIds ? None : moves_of(monster)[static_cast<std::size_t>(id)];
}

Look look_of(const Json& listed, MonsterId monster) {
  const std::string& intent = listed["intent"].text();
  if (intent == "NONE" || intent.empty()) return {.hidden = true};
  Look look;
  if (listed["move_base_damage"].present()) {
    look.damage = listed["move_base_damage"].within(-1, kMaxStack);
  }
  look.hits = listed["move_hits"].within(1, kMostHits);
  if (const auto named = std::ranges::find(kIntentIds, intent); named != kIntentIds.end()) {
    look.icon = static_cast<Intent>(named - kIntentIds.begin());
  } else if (intent == "DEBUG") {
    look.icon = info(numbered(monster, listed["move_id"])).intent;
    if (look.damage > 0 && !attacks(look.icon)) look.icon = Intent::Attack;
  }
  return look;
}

bool shows(const Look& look, MonsterMove move, int ascension) {
  if (move == None || (look.icon != info(move).intent && look.icon != intent_of(move, ascension)))
    return false;
  if (!attacks(look.icon) || look.damage < 0) return true;
  const int damage = info(move).attack.damage.at(ascension);
  const int hits = info(move).attack.hits.at(ascension);
  return (damage == kOwn || damage == look.damage) && (hits == kOwn || hits == look.hits);
}

void read_own_number(const Look& look, Monster& monster, int ascension) {
  if (look.hidden || look.damage < 0) return;
  const MoveAttack& attack = info(monster.move).attack;
  if (attack.damage.at(ascension) == kOwn) monster.own = look.damage;
  if (attack.hits.at(ascension) == kOwn) monster.own = look.hits;
}

// The move that a monster makes once a fight, or that begins its second phase.
MonsterMove turning_point(MonsterId monster) {
  switch (monster) {
    case MonsterId::RedSlaver: return RedSlaverEntangle;
    case MonsterId::Chosen: return ChosenHex;
    case MonsterId::BronzeOrb: return BronzeOrbStasis;
    case MonsterId::TheChamp: return ChampAnger;
    case MonsterId::TimeEater: return TimeEaterHaste;
    case MonsterId::WrithingMass: return MassImplant;
    default: return None;
  }
}

// The move that the monster's state leaves it no choice about.
MonsterMove forced_move(const Monster& monster) {
  const MovesById& moves = moves_of(monster.id);
  if (std::ranges::find(moves, SlimeSplit) != moves.end() && monster.hp <= monster.max_hp / 2) {
    return SlimeSplit;
  }
  if (monster.just(LagavulinSleep) && !monster.powers.has(Power::Metallicize))
    return LagavulinAttack;
  if (monster.id == MonsterId::Darkling && !monster.alive() && !monster.just(DarklingRegrow)) {
    return DarklingRegrow;
  }
  return None;
}

// The monster as its own rule leaves it after the move that it has just made.
Monster followed_on(const Combat& combat, const Monster& monster, int attempt) {
  Monster next = monster;
  const MonsterMove then = monster.first_move() ? None : info(monster.move).then;
  if (const MonsterMove forced = forced_move(monster); forced != None) {
    next.intend(forced);
  } else if (then != None) {
    next.intend(then == kScripted ? monster.move : then);
  } else {
    const auto trial = std::make_unique<Combat>(combat);
    trial->turn = std::max(1 + combat.extra_turns, combat.turn - 1);
    trial->streams.ai = Rng::seeded(static_cast<std::uint64_t>(attempt));
    Monster& rolled = combat_rules::monster_at(*trial, monster.slot) = monster;
    combat_rules::roll_move(*trial, rolled);
    next = rolled;
  }
  return next;
}

// A plain attack for the same total, or a turn that does nothing.
void stand_in(const Look& look, Monster& monster) {
  const int strength = monster.powers[Power::Strength];
  const bool hurts = attacks(look.icon) && look.damage >= 0;
  monster.intend(hurts ? LouseBite : LagavulinStunned);
  if (hurts)
    monster.own = std::clamp((look.damage + strength) * look.hits - strength, 1, kMaxStack);
}

// With nothing to go on but the message, and what was known of the monster before.
void infer(const Json& listed, const Look& look, Combat& combat, Monster& monster, Notes& notes) {
  monster.move = numbered(monster.id, listed["last_move_id"]);
  monster.last_move = numbered(monster.id, listed["second_last_move_id"]);
  work_out_memory(combat, monster, round_of(combat) - 1);
  if (monster.id == MonsterId::GremlinWizard) {
    monster.count = monster.just(WizardUltimateBlast)
                        ? -1
                        : monster.just(WizardCharging) && monster.last_move != WizardUltimateBlast;
  }
  for (int attempt = 1; attempt <= kRolls; ++attempt) {
    const Monster next = followed_on(combat, monster, attempt);
    if (look.hidden || shows(look, next.move, combat.ascension)) {
      monster = next;
      return read_own_number(look, monster, combat.ascension);
    }
  }
  // Failing its icon, an attack is known by its numbers alone.
  for (const bool by_icon : {true, false}) {
    for (const MonsterMove move : moves_of(monster.id)) {
      Look allowed = look;
      const Intent icon = info(move).intent;
      if (!by_icon && attacks(icon) && attacks(look.icon) && look.damage > 0) allowed.icon = icon;
      if (!shows(allowed, move, combat.ascension)) continue;
      monster.intend(move);
      return read_own_number(look, monster, combat.ascension);
    }
  }
  notes.add("move of", listed["id"].text(), "taken at its shown damage");
  stand_in(look, monster);
}

// The game's history has an entry for each time that a move is set: two when a split is triggered,
// and one for each turn that Gremlin Wizard charges. The engine keeps a scripted move as it is.
bool follows(const Monster& monster, MonsterMove last) {
  return monster.last_move == last || (monster.move == last && info(last).then == kScripted);
}

void copy_memory(const Monster& from, Monster& to) {
  to.used_once = from.used_once;
  to.count = from.count;
  to.own = from.own;
}

}  // namespace

void work_out_memory(const Combat& combat, Monster& monster, int turn) {
  constexpr int kFirstInfernoTurn = 9, kGuardianStep = 10, kAngerStrength = 6;
  const auto scaled = [&](Scaled number) { return number.at(combat.ascension); };
  const MonsterMove point = turning_point(monster.id);
  // The Writhing Mass may yet be made to change its mind.
  if (point != None &&
      (monster.last_move == point || (monster.just(point) && point != MassImplant))) {
    monster.used_once = true;
  }
  switch (monster.id) {
    case MonsterId::Looter:
    case MonsterId::Mugger:
      if (monster.count == 0)
        monster.count = std::min(turn - 1, 2) * monster.powers[Power::Thievery];
      break;
    case MonsterId::TheGuardian:
      monster.count = std::max(monster.count, scaled({30, A9(35), A19(40)}));
      while (monster.count < monster.powers[Power::ModeShift]) monster.count += kGuardianStep;
      break;
    case MonsterId::Hexaghost:
      monster.count = std::max(0, turn - 2);
      monster.used_once = turn > kFirstInfernoTurn;
      if (monster.own == 0) monster.own = combat.player.hp / 12 + 1;
      break;
    case MonsterId::Chosen: monster.used_once |= turn >= scaled({2, A17(1)}); break;
    case MonsterId::BookOfStabbing:
      monster.own = std::max(monster.own, combat.ascension >= 18 ? turn + 1 : 1 + turn / 2);
      break;
    case MonsterId::BronzeOrb: monster.used_once |= monster.powers.has(Power::Stasis); break;
    case MonsterId::TheChamp:
      monster.used_once |=
          monster.lately(ChampExecute) ||
          (monster.hp < monster.max_hp / 2 && monster.powers[Power::Strength] >= kAngerStrength);
      monster.count = std::max<int>(
          monster.count, monster.powers[Power::Metallicize] / scaled({5, A9(6), A19(7)}) +
                             monster.just(ChampDefensiveStance));
      break;
    case MonsterId::Spiker:
      monster.count = std::max(0, monster.powers[Power::Thorns] - scaled({3, A2(4), A17(7)})) / 2 +
                      monster.just(SpikerSpike);
      break;
    case MonsterId::Transient: monster.own = scaled({30, A2(40)}) + 10 * (turn - 1); break;
    case MonsterId::GiantHead: monster.count = std::max(0, turn - scaled({4, A18(3)})); break;
    case MonsterId::SpireShield: monster.count = turn; break;
    case MonsterId::SpireSpear:
    case MonsterId::CorruptHeart: monster.count = std::max(0, turn - 1); break;
    default: break;
  }
}

void read_intent(const Json& listed, Combat& combat, Monster& monster,
                 std::span<const Combat* const> outlooks, Notes& notes) {
  const Look look = look_of(listed, monster.id);
  const MonsterMove last = numbered(monster.id, listed["last_move_id"]);
  const Monster* known = nullptr;
  for (const Combat* outlook : outlooks) {
    const Monster& twin = combat_rules::monster_at(*outlook, monster.slot);
    if (twin.life != monster.life || twin.id != monster.id) continue;
    if (known == nullptr) known = &twin;
    if (look.hidden ? !follows(twin, last) : !shows(look, twin.move, combat.ascension)) continue;
    copy_memory(twin, monster);
    monster.move = twin.move;
    monster.last_move = twin.last_move;
    return read_own_number(look, monster, combat.ascension);
  }
  if (known != nullptr) {
    copy_memory(*known, monster);
    // It was only expected to make that move.
    if (known->lately(turning_point(monster.id))) monster.used_once = false;
  }
  if (monster.id == MonsterId::AwakenedOne) {
    monster.used_once = monster.alive() && !listed_power(listed, "Unawakened").present();
  }
  infer(listed, look, combat, monster, notes);
  const int own = monster.own;
  work_out_memory(combat, monster, round_of(combat));
  if (!look.hidden && look.damage >= 0 && attacks(look.icon)) monster.own = own;
}

}  // namespace slay::live
