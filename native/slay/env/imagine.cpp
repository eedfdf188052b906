#include "slay/env/imagine.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "slay/combat/monster_rules.h"
#include "slay/env/observation.h"
#include "slay/run/hidden.h"

namespace slay::env {
namespace {

using namespace combat_rules;

// The others keep to a script, which a player can follow without their intents.
bool chooses_by_chance(const Combat& combat, MonsterId id) {
  using enum MonsterId;
  constexpr int kNobScriptedFrom = 18;
  // clang-format off
  constexpr std::array kByChance{
      AcidSlimeS, AcidSlimeM, AcidSlimeL, SpikeSlimeM, SpikeSlimeL, JawWorm, RedLouse, GreenLouse,
      FungiBeast, BlueSlaver, RedSlaver, Chosen, ShelledParasite, Byrd, SnakePlant, Snecko,
      Centurion, Mystic, GremlinLeader, BookOfStabbing, BronzeOrb, TheCollector, TheChamp, Darkling,
      OrbWalker, Repulsor, Spiker, SpireGrowth, TheMaw, WrithingMass, GiantHead, Nemesis,
      Reptomancer, AwakenedOne, TimeEater, SpireShield, SpireSpear, CorruptHeart};
  // clang-format on
  if (id == GremlinNob) return combat.ascension < kNobScriptedFrom;
  return std::ranges::find(kByChance, id) != kByChance.end();
}

// Moves that never come by chance, but from the turn or from what the player did.
bool is_foreseeable(MonsterMove move) {
  using enum MonsterMove;
  constexpr std::array kForeseeable{SlimeSplit,   ChosenHex,         ParasiteStunned,
                                    ByrdStunned,  MysticHeal,        ChampAnger,
                                    ChampExecute, GiantHeadItIsTime, TimeEaterHaste};
  return std::ranges::find(kForeseeable, move) != kForeseeable.end();
}

// Leaves a monster as it was before it chose its move. The move before its last one is not kept.
void take_back_move(const Combat& combat, Monster& monster) {
  using enum MonsterMove;
  constexpr int kBookAlwaysGrowsFrom = 18;
  const MonsterMove move = monster.move;
  if (move == RedSlaverEntangle || move == BronzeOrbStasis) monster.used_once = false;
  if (move == ChampDefensiveStance || move == SpikerSpike) --monster.count;
  if (move == BookMultiStab ||
      (move == BookSingleStab && combat.ascension >= kBookAlwaysGrowsFrom)) {
    --monster.own;
  }
  if (monster.id >= MonsterId::SpireShield && monster.count > 0) --monster.count;
  monster.move = monster.last_move;
  monster.last_move = monster.id == MonsterId::TheChamp ? ChampExecute : None;
  // Each hit changes its mind, so even its last intent is unknown.
  if (monster.id == MonsterId::WrithingMass) monster.move = MassImplant;
}

// As at the end of the last round, and with nobody hurt, so that no foreseeable move comes of it.
void roll_move_again(Combat& combat, Monster& monster) {
  std::array<int, kMaxMonsters> hp{};
  for (Monster& each : monsters(combat)) hp[each.slot] = std::exchange(each.hp, each.max_hp);
  const int turn = std::exchange(combat.turn, std::max(combat.turn - 1, 1));
  take_back_move(combat, monster);
  roll_move(combat, monster);
  combat.turn = turn;
  for (Monster& each : monsters(combat)) each.hp = hp[each.slot];
}

void imagine_intent(Combat& combat, Monster& monster) {
  using enum MonsterMove;
  if (monster.last_move == ThiefMug && monster.move != ThiefMug) {
    const bool lunges = combat.streams.ai.coin();
    const auto mugger = lunges ? MuggerLunge : MuggerSmokeBomb;
    const auto looter = lunges ? LooterLunge : LooterSmokeBomb;
    monster.move = monster.id == MonsterId::Mugger ? mugger : looter;
  } else if (chooses_by_chance(combat, monster.id) && !is_foreseeable(monster.move) &&
             info(monster.last_move).then == None) {
    roll_move_again(combat, monster);
  }
}

void imagine_own_damage(Combat& combat, Monster& monster, bool intents_shown) {
  const bool louse = monster.id == MonsterId::RedLouse || monster.id == MonsterId::GreenLouse;
  if (!louse && monster.id != MonsterId::Darkling) return;
  const MonsterMove telling = louse ? MonsterMove::LouseBite : MonsterMove::DarklingNip;
  if (!intents_shown || !monster.lately(telling))
    monster.own = build_monster(combat, monster.id).own;
}

}  // namespace

void forget_draw_order(Combat& combat) {
  Pile& pile = combat.draw_pile;
  std::ranges::sort(pile.begin(), pile.end() - known_on_top(combat), {}, [](const Card& card) {
    return std::tuple<CardId, int, int, int, int, int, int>(
        card.id, card.upgrades, card.turn_cost, card.cost, card.free_once, card.extra, card.serial);
  });
}

void imagine(Combat& combat, std::uint64_t seed) {
  resample_hidden(combat, seed);
  const bool intents_shown = !combat.has(RelicId::RunicDome);
  for (Monster& monster : monsters(combat)) {
    if (monster.present()) imagine_own_damage(combat, monster, intents_shown);
    if (monster.alive() && !intents_shown) imagine_intent(combat, monster);
  }
}

void resample(Combat& combat, std::uint64_t seed) {
  forget_draw_order(combat);
  imagine(combat, seed);
}

void resample(Run& run, std::uint64_t seed) {
  redraw_future(run, seed);
  if (run.screen == Screen::Combat) resample(run.combat, ~seed);
}

}  // namespace slay::env
