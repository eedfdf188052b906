#include "royale/env/heuristic.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "royale/env/sight.h"

namespace royale {
namespace {

// Places, in tiles from the seat's own corner.
constexpr float kAlarmRow = kRiver + 2.5f;  // an enemy nearer than this is a threat
constexpr float kBuildingRow = 9.5f;        // in the middle, where both towers cover it
constexpr float kBackRow = 1.5f;
constexpr float kPushRow = 9;  // a tank past this is worth following

// Distances, in tiles.
constexpr float kPushWidth = 7;  // units this near a threat's front fight with it or against it
constexpr float kMeleeRange = 2.5f;
constexpr float kMeetingGap = 2.5f;
constexpr float kInward = 2;  // draws a threat towards the other tower's reach too
constexpr float kFollowingGap = 3;
constexpr float kSpellLead = 1;  // how far a troop walks while a spell flies

// Amounts of elixir.
constexpr float kTowerHolds = 1.2f;  // a threat this small is left to the tower
constexpr float kFullEnough = 9;
constexpr float kNearlyWasting = 9.8f;
constexpr float kReserve = 2;
constexpr float kSpellPayoff = 1;  // of its cost
constexpr float kDefendingSpellPayoff = 0.7f;
constexpr float kTowerDamagePerElixir = 200;

constexpr int kTankHitpoints = 1500;
constexpr int kSwarm = 3;

struct Seen {
  const Unit* unit;
  const Fighter* fighter;
  Spot spot;
  float worth;
};

// The enemies around the one that has come furthest.
struct Threat {
  Spot front;
  float worth = 0, in_air = 0, sieging = 0;
  int count = 0;
  // The worth that no defender of ours answers yet.
  float unanswered = 0;
};

// The best of some candidate plays.
struct Choice {
  float score = 0;
  int hand_slot = -1;
  Spot spot;

  void consider(float other, int slot, Spot at) {
    if (other > score) *this = {other, slot, at};
  }
  explicit operator bool() const { return hand_slot >= 0; }
};

class Planner {
 public:
  Planner(const Position& position, const HandTiles& legal, const Catalogue& catalogue, int seat)
      : player_(position.player(seat)),
        loadout_(position.loadouts[seat]),
        legal_(legal),
        catalogue_(catalogue) {
    for (const Unit& unit : position.units) {
      if (!unit.seen_by(seat) || (unit.is_tower() && unit.seat == seat)) continue;
      auto& list = unit.is_tower() ? targets_ : unit.seat == seat ? friends_ : enemies_;
      list.push_back({&unit, &catalogue.fighter(unit.fighter), spot_for(seat, unit.place),
                      worth(unit, catalogue)});
    }
    casting_ = std::ranges::any_of(position.spells, [&](const Spell& spell) {
      return spell.seat == seat && spell.place != spell.aim;
    });
  }

  int action() const {
    if (targets_.empty()) return kWait;
    const Threat threat = worst_threat();
    const bool pressed = threat.unanswered > kTowerHolds;
    Choice choice = spell(pressed ? kDefendingSpellPayoff : kSpellPayoff);
    if (!choice && pressed) choice = defence(threat);
    if (!choice && !pressed) choice = support();
    if (!choice && player_.elixir >= (pressed ? kNearlyWasting : kFullEnough)) choice = opening();
    return choice ? nearest_legal(choice) : kWait;
  }

 private:
  // Calls `visit(hand slot, card, cost)` for each card that may be played now.
  template <class Visit>
  void each_playable(const Visit& visit) const {
    for (std::size_t slot = 0; slot < kHandSize; ++slot) {
      if (!legal_[slot].any()) continue;
      const int id = player_.played_by(static_cast<int>(slot), catalogue_);
      const float strength = catalogue_.strength(loadout_.entry(id).level);
      Card card = catalogue_.card(id);
      card.blast.damage *= strength;
      card.blast.tower_damage *= strength;
      visit(static_cast<int>(slot), card, static_cast<float>(player_.costs[slot]));
    }
  }

  int nearest_legal(const Choice& choice) const {
    int best = 0;
    float nearest = std::numeric_limits<float>::infinity();
    legal_[static_cast<std::size_t>(choice.hand_slot)].each([&](int tile) {
      if (const float gap = distance(spot_of(tile), choice.spot); gap < nearest) {
        nearest = gap;
        best = tile;
      }
    });
    return play_action(choice.hand_slot, best);
  }

  const Seen& weakest_tower() const {
    return *std::ranges::min_element(targets_, {}, [](const Seen& tower) {
      return std::pair(tower.unit->hitpoints, tower.spot.x);
    });
  }

  Threat threat_around(Spot front) const {
    Threat threat{front};
    for (const Seen& enemy : enemies_) {
      if (distance(enemy.spot, front) > kPushWidth) continue;
      threat.worth += enemy.worth;
      threat.in_air += enemy.unit->airborne ? enemy.worth : 0;
      threat.sieging += enemy.fighter->seeks_buildings ? enemy.worth : 0;
      ++threat.count;
    }
    threat.unanswered = threat.worth;
    for (const Seen& own : friends_) {
      // One that is level with the threat or behind it will meet it.
      const bool in_its_way =
          own.spot.y < front.y + kMeetingGap && std::abs(own.spot.x - front.x) < kPushWidth;
      if (in_its_way) threat.unanswered -= own.worth * reach(*own.fighter, threat);
    }
    return threat;
  }

  Threat worst_threat() const {
    Threat worst;
    for (const float lane : {-1.0f, 1.0f}) {
      Spot front{0, kAlarmRow};
      for (const Seen& enemy : enemies_) {
        if (outward(enemy.spot) == lane && enemy.spot.y < front.y) front = enemy.spot;
      }
      if (front.y == kAlarmRow) continue;
      if (const Threat threat = threat_around(front); threat.unanswered > worst.unanswered) {
        worst = threat;
      }
    }
    return worst;
  }

  // The share of a threat that a fighter can hit.
  static float reach(const Fighter& fighter, const Threat& threat) {
    if (fighter.seeks_buildings || threat.worth <= 0) return 0;
    return fighter.hits_air ? 1 : 1 - threat.in_air / threat.worth;
  }

  static Spot led(const Seen& enemy) {
    const bool walking = enemy.unit->kind == Unit::Kind::Troop && !enemy.unit->attacking;
    return {enemy.spot.x, enemy.spot.y - (walking ? kSpellLead : 0)};
  }

  // In elixir. A tower that falls is worth any spell.
  float payoff(const Blast& blast, Spot centre) const {
    float total = 0;
    for (const Seen& enemy : enemies_) {
      if (distance(led(enemy), centre) > blast.radius) continue;
      if (enemy.unit->airborne && !blast.hits_air) continue;
      const auto hitpoints = static_cast<float>(std::max(enemy.unit->hitpoints, 1));
      total += enemy.worth * std::min(blast.damage / hitpoints, 1.0f);
    }
    for (const Seen& tower : targets_) {
      if (distance(tower.spot, centre) > blast.radius + 1) continue;
      const bool falls = static_cast<float>(tower.unit->hitpoints) <= blast.tower_damage;
      total += falls ? kFullEnough : blast.tower_damage / kTowerDamagePerElixir;
    }
    return total;
  }

  Choice spell(float wanted) const {
    Choice best;
    if (casting_) return best;
    each_playable([&](int slot, const Card& card, float cost) {
      if (card.blast.damage <= 0) return;
      const auto aim = [&](Spot centre) {
        if (!legal_[static_cast<std::size_t>(slot)].has(tile_at(centre))) return;
        best.consider(payoff(card.blast, centre) - wanted * cost, slot, centre);
      };
      for (const Seen& tower : targets_) aim(tower.spot);
      for (const Seen& one : enemies_) {
        for (const Seen& other : enemies_) {
          const Spot a = led(one), b = led(other);
          if (&other >= &one && distance(a, b) < 2 * card.blast.radius) {
            aim({(a.x + b.x) / 2, (a.y + b.y) / 2});
          }
        }
      }
    });
    return best;
  }

  Choice defence(const Threat& threat) const {
    Choice best;
    const float side = outward(threat.front);
    each_playable([&](int slot, const Card& card, float cost) {
      if (card.kind == Card::Kind::Spell || card.raids || card.fighter.damage_per_second <= 0)
        return;
      float score = reach(card.fighter, threat);
      if (card.fighter.splashes && threat.count >= kSwarm) score *= 2;
      if (card.kind == Card::Kind::Building) score *= 1 + threat.sieging / threat.worth;
      // The nearer its cost is to the need, the better the trade.
      score /= 1 + std::abs(cost - threat.unanswered) / kFullEnough;
      const float gap = card.fighter.range < kMeleeRange ? kMeetingGap : card.fighter.range;
      const Spot spot =
          card.kind == Card::Kind::Building
              ? Spot{kMiddle + side / 2, kBuildingRow}
              : Spot{threat.front.x - side * kInward, std::min(threat.front.y, kRiver) - gap};
      best.consider(score, slot, spot);
    });
    return best;
  }

  // A troop behind the tank that has gone furthest, with some elixir kept for defence.
  Choice support() const {
    Spot tank{0, kPushRow};
    for (const Seen& own : friends_) {
      const bool leads =
          own.unit->kind == Unit::Kind::Troop &&
          static_cast<float>(own.unit->hitpoints) >= kTankHitpoints * own.unit->strength;
      if (leads && own.spot.y > tank.y) tank = own.spot;
    }
    Choice best;
    if (tank.y == kPushRow) return best;
    each_playable([&](int slot, const Card& card, float cost) {
      if (player_.elixir < cost + kReserve) return;
      if (card.raids && tank.y > kRiver) best.consider(kFullEnough, slot, weakest_tower().spot);
      if (card.raids || card.kind != Card::Kind::Troop) return;
      best.consider(1 + card.fighter.range, slot, {tank.x, tank.y - kFollowingGap});
    });
    return best;
  }

  // With full elixir: a tank from the back if there is one, or else whatever wastes least.
  Choice opening() const {
    enum Preference { kIdleSpell = 1, kChip, kBuilding, kTroop, kRaid, kTank };
    const Spot target = weakest_tower().spot;
    const float side = outward(target);
    Choice best;
    each_playable([&](int slot, const Card& card, float cost) {
      const auto offer = [&](Preference preference, Spot spot) {
        best.consider(static_cast<float>(preference) + 1 / (2 + cost), slot, spot);
      };
      if (card.raids) {
        offer(kRaid, target);
      } else if (card.kind == Card::Kind::Troop) {
        const bool tank = card.fighter.seeks_buildings;
        // One that is too light to lead a slow push runs from the bridge.
        const bool runs = tank && card.hitpoints < 2 * kTankHitpoints;
        offer(tank ? kTank : kTroop, {kMiddle + side * kLaneFromMiddle, runs ? kRiver : kBackRow});
      } else if (card.kind == Card::Kind::Building) {
        offer(kBuilding, {kMiddle + side / 2, kBuildingRow});
      } else if (player_.elixir >= kNearlyWasting) {
        offer(card.blast.damage > 0 ? kChip : kIdleSpell, target);
      }
    });
    return best;
  }

  const Player& player_;
  const Loadout& loadout_;
  const HandTiles& legal_;
  const Catalogue& catalogue_;
  std::vector<Seen> friends_, enemies_, targets_;
  // Whether a spell of ours is still on its way, so that a second would be wasted.
  bool casting_ = false;
};

}  // namespace

int heuristic_action(const Position& position, const HandTiles& legal, const Catalogue& catalogue,
                     int seat) {
  return Planner(position, legal, catalogue, seat).action();
}

}  // namespace royale
