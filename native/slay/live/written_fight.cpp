// A fight that a player has written down. What is left out is taken from rehearsals: the same
// monsters against a player who only ends turns.

#include <cstdlib>
#include <memory>
#include <tuple>

#include "slay/combat/monster_rules.h"
#include "slay/live/fight.h"
#include "slay/live/intents.h"
#include "slay/live/lineup.h"
#include "slay/live/move_ids.h"
#include "slay/live/player.h"
#include "slay/live/powers.h"
#include "slay/live/written.h"

namespace slay::live {
namespace {

using namespace combat_rules;
using enum MonsterMove;

constexpr int kRehearsals = 24, kTurnsRehearsed = 16;
constexpr int kMostStrengthAssumed = 30;

// A monster as a rehearsal had it when a turn began.
struct Twin {
  int turn;
  Monster monster;
};
using Twins = std::vector<Twin>;

// One of the written monsters.
struct Written {
  const Json* listed;
  Monster* monster;
  Twins twins;
  MonsterMove move = None;  // None if its intent is left out
  int strength = 0, own = 0;

  bool has_numbers() const { return (*listed)["numbers"].size() > 0; }
};

MonsterMove move_at(MonsterId monster, const Json& id) {
  return moves_of(monster)[static_cast<std::size_t>(id.within(0, kMoveIds - 1))];
}

bool is_one_of(MonsterMove move, std::initializer_list<MonsterMove> moves) {
  return std::ranges::find(moves, move) != moves.end();
}

bool splits(MonsterId monster) { return std::ranges::count(moves_of(monster), SlimeSplit) > 0; }

// Whether its HP allows the move.
bool can_intend(const Monster& monster, MonsterMove move) {
  const bool rises = is_one_of(move, {DarklingRegrow, DarklingReincarnate, AwakenedRebirth});
  const bool halved = splits(monster.id) && monster.hp <= monster.max_hp / 2;
  return move != None && rises == !monster.alive() && halved == (move == SlimeSplit);
}

void rehearse(const Combat& combat, std::span<Written> cast) {
  const auto trial = std::make_unique<Combat>();
  for (std::uint64_t seed = 1; seed <= kRehearsals; ++seed) {
    *trial = combat;
    trial->relics = {};
    trial->relic_triggers = 0;
    trial->player = {};
    trial->player.hp = trial->player.max_hp = kLargest;
    trial->streams.ai = trial->streams.monster_hp = Rng::seeded(seed);
    for (const Written& each : cast) {
      const Monster fresh = build_monster(*trial, each.monster->id);
      roll_move(*trial, place_monster(*trial, fresh, each.monster->slot));
    }
    for (const Written& each : cast) {
      Monster& monster = monster_at(*trial, each.monster->slot);
      give_starting_powers(*trial, monster);
      monster.powers.add(Power::Strength, combat.has(RelicId::PhilosophersStone));
      if (monster.id == MonsterId::TorchHead || monster.id == MonsterId::BronzeOrb)
        monster.powers.add(Power::Minion, 1);
    }
    while (trial->turn <= kTurnsRehearsed && !trial->over()) {
      for (Written& each : cast) {
        const Monster& twin = monster_at(*trial, each.monster->slot);
        if (twin.alive() && twin.id == each.monster->id) each.twins.push_back({trial->turn, twin});
      }
      trial->hand.clear();
      trial->draw_pile.clear();
      trial->discard_pile.clear();
      trial->apply(Move::end_turn());
    }
  }
}

std::string attack_text(const Combat& combat, const Monster& monster) {
  const MoveAttack& attack = info(monster.move).attack;
  const int hits = attack.hits.at(combat.ascension);
  if (attack.damage.at(combat.ascension) == kOwn)
    return hits > 1 ? "Nx" + std::to_string(hits) : "";
  const std::string times = hits == kOwn ? "xN" : hits > 1 ? 'x' + std::to_string(hits) : "";
  return std::to_string(combat.intent_damage(monster)) + times;
}

[[noreturn]] void refuse_intent(const Combat& combat, const Written& written) {
  Monster monster = *written.monster;
  std::string moves;
  for (const MonsterMove move : moves_of(monster.id)) {
    if (!can_intend(monster, move) ||
        moves.find(' ' + std::string(info(move).name) + " (") != moves.npos)
      continue;
    monster.move = move;
    std::string shown(kIntentNames[static_cast<std::size_t>(combat.intent(monster))]);
    if (info(move).attack.hits.at(combat.ascension) != 0) {
      const std::string numbers = attack_text(combat, monster);
      shown += numbers.empty() ? "" : ' ' + numbers;
    }
    moves += (moves.empty() ? " " : ", ") + std::string(info(move).name) + " (" + shown + ')';
  }
  throw Unreadable(std::string(info(monster.id).name) + " cannot intend '" +
                   (*written.listed)["intent"].text() + "' at " + std::to_string(monster.hp) + '/' +
                   std::to_string(monster.max_hp) + " HP and Ascension " +
                   std::to_string(combat.ascension) + ". With these powers it can show" + moves);
}

// Whether the monster's move can show a damage and, unless they are 0, hits. It sets `own` so.
bool can_show(const Combat& combat, Monster& monster, int damage, int hits) {
  const MoveAttack& attack = info(monster.move).attack;
  if (attack.hits.at(combat.ascension) == kOwn) monster.own = hits;
  if (attack.damage.at(combat.ascension) == kOwn) {
    monster.own = 1;
    while (monster.own < kMaxStack && combat.intent_damage(monster) < damage) ++monster.own;
  }
  const int its_hits = combat.intent_hits(monster);
  return its_hits > 0 && combat.intent_damage(monster) == damage && (hits == 0 || hits == its_hits);
}

// For moves that look like another of their monster's.
bool is_likely(const Combat& combat, const Json& listed, MonsterMove move) {
  constexpr Scaled kWoundsHealed{15, A17(20)}, kFirstTimeTurn{5, A18(4)};
  int wounds = 0;
  for (const Monster& monster : monsters(combat)) wounds += monster.max_hp - monster.hp;
  if (move == MysticHeal) return wounds > kWoundsHealed.at(combat.ascension);
  if (move == GiantHeadItIsTime) return combat.turn >= kFirstTimeTurn.at(combat.ascension);
  // The Divider comes on turn 2, and grows with the player's HP.
  const int damage = listed["numbers"].at(0).at(0).within(0, kLargest);
  return move != HexaghostDivider || (combat.turn <= 2 && damage > combat.player.hp / 12);
}

// `moves` are those that the words allow, and `numbers` the ways to read the figures, each with the
// likeliest first. Strength that is left out is the least that explains them.
bool find_move(const Combat& combat, Written& written) {
  const Json& listed = *written.listed;
  if (!listed["intent"].present()) return true;
  Monster monster = *written.monster;
  const bool knows_strength = listed_power(listed, "Strength").present();
  std::vector<MonsterMove> moves;
  for (const Json& id : listed["moves"]) moves.push_back(move_at(monster.id, id));
  std::stable_partition(moves.begin(), moves.end(),
                        [&](MonsterMove move) { return is_likely(combat, listed, move); });
  for (int extra = 0; extra <= (knows_strength ? 0 : kMostStrengthAssumed); ++extra) {
    if (!knows_strength) monster.powers.set(Power::Strength, extra);
    for (int way = 0; way < std::max(1, listed["numbers"].size()); ++way) {
      const Json& numbers = listed["numbers"].at(way);
      for (const MonsterMove move : moves) {
        monster.move = move;
        monster.own = 0;
        if (!can_intend(monster, monster.move)) continue;
        if (numbers.present() && !can_show(combat, monster, numbers.at(0).within(0, kLargest),
                                           numbers.at(1).within(0, kMaxStack)))
          continue;
        written.move = monster.move;
        written.strength = monster.powers[Power::Strength];
        written.own = monster.own;
        return true;
      }
    }
  }
  return false;
}

// Away from a monster with Back Attack, or else as the intents need the least Strength assumed.
std::int8_t likeliest_facing(Combat& combat, std::span<Written> cast) {
  const auto doubt = [&](const Written& faced) {
    combat.player.facing = faced.monster->slot;
    int total = listed_power(*faced.listed, "BackAttack").present() ? 2 * kLargest : 0;
    for (Written& each : cast) total += find_move(combat, each) ? each.strength : kLargest;
    return total;
  };
  const bool surrounded = combat.player.powers.has(Power::Surrounded);
  const bool has_turned = surrounded && doubt(cast.front()) < doubt(cast.back());
  return (has_turned ? cast.front() : cast.back()).monster->slot;
}

// How unlike the written monster a twin is. Its own damage tells the turn, where it grows.
int mismatch(const Written& written, const Twin& twin) {
  const MonsterId id = twin.monster.id;
  if (written.move == None) return can_intend(*written.monster, twin.monster.move) ? 0 : 2;
  if (twin.monster.move != written.move) return twin.turn == 1 ? 3 : 2;
  const bool grows = id == MonsterId::Transient || id == MonsterId::GiantHead ||
                     id == MonsterId::TheMaw || id == MonsterId::BookOfStabbing;
  return grows && written.own != 0 && written.own != twin.monster.own;
}

int earliest_turn(std::span<const Written> cast) {
  std::array<int, kTurnsRehearsed> mismatches{};
  for (const Written& written : cast) {
    std::array<int, kTurnsRehearsed> least;
    least.fill(4);
    for (const Twin& twin : written.twins) {
      int& held = least[static_cast<std::size_t>(twin.turn - 1)];
      held = std::min(held, mismatch(written, twin));
    }
    for (std::size_t at = 0; at < least.size(); ++at) mismatches[at] += least[at];
  }
  return 1 + static_cast<int>(std::ranges::min_element(mismatches) - mismatches.begin());
}

// Of those that fit alike, one with the commonest move and the least Strength.
const Twin& closest_twin(const Written& written, int turn, MonsterMove last) {
  std::array<int, kMonsterMoveCount> seen{};
  for (const Twin& twin : written.twins)
    seen[static_cast<std::size_t>(twin.monster.move)] += twin.turn == turn;
  return *std::ranges::min_element(written.twins, {}, [&](const Twin& twin) {
    const Monster& monster = twin.monster;
    return std::tuple(mismatch(written, twin), std::abs(twin.turn - turn),
                      last != None && monster.last_move != last,
                      -seen[static_cast<std::size_t>(monster.move)],
                      monster.powers[Power::Strength]);
  });
}

// Whether a monster that was written without a power of its twin's must have it all the same.
bool must_have(Power power, const Written& written) {
  const Monster& monster = *written.monster;
  const bool lists_powers = (*written.listed)["powers"].present();
  switch (power) {
    case Power::Strength: return !lists_powers && !written.has_numbers();
    case Power::CurlUp: return !lists_powers && monster.hp == monster.max_hp;
    case Power::Artifact:
    case Power::MonsterIntangible: return !lists_powers;
    case Power::Metallicize: return monster.just(LagavulinSleep);
    case Power::Flight: return !is_one_of(monster.move, {ByrdStunned, ByrdHeadbutt, ByrdFly});
    case Power::PlatedArmor: return !monster.just(ParasiteStunned);
    case Power::ModeShift:
      return !is_one_of(monster.move,
                        {GuardianDefensiveMode, GuardianRollAttack, GuardianTwinSlam});
    case Power::Curiosity: return !monster.used_once;
    case Power::LifeLink: return monster.alive();
    case Power::Stasis: return false;
    default: return true;
  }
}

void fill_in(Combat& combat, const Written& written) {
  const Json& listed = *written.listed;
  Monster& monster = *written.monster;
  const MonsterMove last = listed["last"].present() ? move_at(monster.id, listed["last"]) : None;
  const Twin& closest = closest_twin(written, combat.turn, last);
  const Monster& twin = closest.monster;
  monster.move = written.move == None ? twin.move : written.move;
  if (!can_intend(monster, monster.move)) {
    monster.move = *std::ranges::find_if(
        moves_of(monster.id), [&](MonsterMove move) { return can_intend(monster, move); });
  }
  monster.last_move = last != None ? last : twin.just(monster.move) ? twin.last_move : None;
  monster.used_once =
      twin.used_once || is_one_of(monster.move, {AwakenedDarkEcho, AwakenedSludge, AwakenedTackle});
  monster.used_once |= listed_power(listed, "Stasis").present();
  monster.count = twin.count;
  monster.own = monster.id == MonsterId::Hexaghost ? 0 : twin.own;
  if (!listed["block"].present() && (combat.turn == 1 || monster.just(LagavulinSleep)))
    monster.block = twin.block;

  for (int index = 0; index < kMonsterPowerEnd; ++index) {
    const auto power = static_cast<Power>(index);
    const Json& named = listed_power(listed, info(power).id);
    if (!named.present() && must_have(power, written))
      monster.powers.set(power, twin.powers[power]);
    if (named["usual"].flag() && twin.powers.has(power))
      monster.powers.set(power, twin.powers[power]);
    if (named.present() && named["amount"].within(-1, 1) == 0) monster.powers.remove(power);
  }
  if (is_one_of(monster.move, {GuardianRollAttack, GuardianTwinSlam}) &&
      !listed_power(listed, "Sharp Hide").present()) {
    monster.powers.set(Power::SharpHide,
                       info(GuardianDefensiveMode).steps[0].amount.at(combat.ascension));
  }
  if (written.has_numbers()) monster.powers.set(Power::Strength, written.strength);
  work_out_memory(combat, monster, combat.turn);
  if (written.own != 0) monster.own = written.own;
}

Monster read_monster(const Json& listed, Combat& combat, Notes& notes) {
  const MonsterId id = monster_with_id(listed["id"].text());
  if (id == MonsterId::None) throw Unreadable("the engine lacks a monster of this fight");
  Monster monster = build_monster(combat, id);
  monster.max_hp = listed["max_hp"].within(1, kLargest);
  monster.hp = listed["current_hp"].within(0, monster.max_hp);
  if (monster.hp == 0 && id != MonsterId::Darkling && id != MonsterId::AwakenedOne)
    throw Unreadable("a dead monster is listed");
  if (monster.hp == 0) monster.life = Life::HalfDead;
  monster.block = listed["block"].within(0, kMaxStack);
  read_powers(listed["powers"], monster, notes);
  return monster;
}

// What relics and the fight itself give at its start, as far as it lasts.
void keep_opening_powers(const Json& listed, const Player& opening, int turn, Player& player) {
  using enum Power;
  const bool lists_powers = listed["powers"].present();
  for (int index = kPlayerPowerBegin; index < kPowerCount; ++index) {
    const auto power = static_cast<Power>(index);
    const bool stays = power == Surrounded || power == Confusion || power == PenNib ||
                       power == Strength || power == Dexterity || power == Focus || power == Thorns;
    const bool passes = power == Vigor || power == Weak || power == StrengthDown;
    if (!opening.powers.has(power) || listed_power(listed, info(power).id).present()) continue;
    const int spent = power == Strength && turn > 1 ? opening.powers[StrengthDown] : 0;
    if (stays || (!lists_powers && (turn == 1 || !passes)))
      player.powers.set(power, opening.powers[power] - spent);
  }
}

void read_played(const Json& cards, Player& player) {
  for (const Json& card : cards) {
    const CardType type = info(card_with_id(card["id"].text())).type;
    ++player.cards_played;
    player.attacks_played += type == CardType::Attack;
    player.skills_played += type == CardType::Skill;
    player.last_type = type;
  }
}

void read_own_player(const Json& fight, const Player& opening, Combat& combat, Notes& notes) {
  const Json& listed = fight["player"];
  const bool opens = combat.turn == 1;
  Player& player = combat.player = opening;
  read_player(fight, combat, notes);
  player.gold = opening.gold;
  keep_opening_powers(listed, opening, combat.turn, player);
  if (!listed["energy"].present()) player.energy = opens ? opening.energy : opening.energy_per_turn;
  if (!listed["block"].present() && opens) player.block = opening.block;
  if (!listed["orbs"].present()) player.orbs = opening.orbs;
  player.orb_slots = listed["orb_slots"].present()
                         ? listed["orb_slots"].within(0, kMaxOrbs)
                         : std::max(opening.orb_slots, player.orbs.size());
  while (player.orbs.size() > player.orb_slots) player.orbs.pop();
  const int stance = listed["stance"].within(0, static_cast<int>(Stance::Divinity));
  player.stance = listed["stance"].present() ? static_cast<Stance>(stance) : opening.stance;
  read_played(fight["played"], player);
}

}  // namespace

void read_written_fight(const Json& fight, const Json& state, Run& run, Notes& notes) {
  Combat& combat = run.combat;
  run.encounter = encounter_with_id(fight["encounter"].text());
  if (run.encounter == EncounterId::None) throw Unreadable("the engine lacks this fight");
  begin_for_reading(combat, run, run.encounter, 1);
  for (MoveList moves; combat.selecting(); combat.apply(moves[0])) combat.legal_moves(moves);
  const Player opening = combat.player;
  clear_for_reading(combat, run, 1);

  std::vector<Monster> listed;
  for (const Json& monster : fight["monsters"])
    listed.push_back(read_monster(monster, combat, notes));
  if (std::ranges::none_of(listed, &Monster::present)) throw Unreadable("no monster is left");
  std::vector<Written> cast;
  for (const int slot : slots_for(listed)) {
    const int at = static_cast<int>(cast.size());
    cast.push_back(
        {&fight["monsters"].at(at), &place_monster(combat, listed[cast.size()], slot), {}});
  }
  rehearse(combat, cast);

  const auto read_turn = [&](int turn) {
    combat.turn = turn;
    read_own_player(fight, opening, combat, notes);
    if (cast.size() < 2) combat.player.powers.remove(Power::Surrounded);
    combat.player.facing = likeliest_facing(combat, cast);
    for (Written& each : cast) {
      if (!find_move(combat, each)) refuse_intent(combat, each);
    }
  };
  read_turn(fight["turn"].within(1, kLongestFight));
  if (!fight["turn"].present()) read_turn(earliest_turn(cast));
  for (const Written& each : cast) fill_in(combat, each);

  Serials serials;
  read_piles(state, serials, combat, notes);
  recall_cards(combat, nullptr, false);
  const Stance stance = combat.player.stance;
  infer_history(run.hero, combat);
  combat.player.stance = stance;
  read_play_counts(state["relics"], combat.player);
  forget_serials(combat, run.hero);
  run.screen = Screen::Combat;
}

}  // namespace slay::live
