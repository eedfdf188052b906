#include "royale/env/shortlist.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "royale/env/prospect.h"

namespace royale {
namespace {

// In each lane, with x outwards from the middle: the bridge, the middle, in front of the tower,
// beside it, and behind the king.
constexpr std::array kTroopSpots{Spot{5.5f, 14.5f}, Spot{0.5f, 9.5f}, Spot{5.5f, 9.5f},
                                 Spot{2.5f, 6.5f}, Spot{0.5f, 0.5f}};
// The bridge, three depths of the middle, in front of the tower, and behind it.
constexpr std::array kBuildingSpots{Spot{5.5f, 13.5f}, Spot{0.5f, 9.5f}, Spot{0.5f, 6.5f},
                                    Spot{1.5f, 11.5f}, Spot{5.5f, 9.5f}, Spot{6.5f, 2.5f}};
// Open once the lane's tower has fallen.
constexpr Spot kPocket{0.5f, 20.5f};
constexpr float kLastOwnRow = 14.5f;
// An enemy nearer than this can be answered.
constexpr float kAlarmRow = kRiver + 5;
constexpr float kMeleeRange = 2.5f, kGap = 2.5f, kInward = 3.5f;
// Aims of a spell that are nearer together than this are the same.
constexpr float kSameAim = 1.4f;
constexpr int kMostAims = 8;

class Lister {
 public:
  Lister(const Sight& sight, Fighting card, const Tiles& legal)
      : sight_(sight), card_(card), legal_(legal) {}

  Places list() {
    if (card_.has("anywhere")) at_towers();
    if (card_.has("spell")) {
      at_crowds();
    } else {
      at_usual_spots();
      against_threats();
      with_friends();
    }
    legal_.each([&](int tile) {
      if (places_.empty()) places_.push(tile);
    });
    return places_;
  }

 private:
  // Adds the nearest legal tile, if there is one close by.
  void offer(Spot wanted) {
    wanted = {std::clamp(wanted.x, 0.5f, kColumns - 0.5f),
              std::clamp(wanted.y, 0.5f, kRows - 0.5f)};
    int tile = tile_at(wanted);
    if (!legal_.has(tile)) tile = nearest_legal(wanted);
    if (tile < 0 && wanted.y > kLastOwnRow) return offer({wanted.x, kLastOwnRow});
    if (tile >= 0 && !places_.full() && !places_.contains(tile)) places_.push(tile);
  }

  // Among equals it is the one nearer to the middle, so that both lanes are treated alike.
  int nearest_legal(Spot wanted) const {
    constexpr int kReach = 2;
    const int own = tile_at(wanted), out = lane_of(wanted) ? 1 : -1;
    int best = -1;
    float least = kRows;
    for (int row = own / kColumns - kReach; row <= own / kColumns + kReach; ++row) {
      for (int step = -kReach; step <= kReach; ++step) {
        const int column = own % kColumns + out * step, tile = row * kColumns + column;
        if (row < 0 || row >= kRows || column < 0 || column >= kColumns) continue;
        if (!legal_.has(tile)) continue;
        const float gap = distance(spot_of(tile), wanted);
        if (gap < least) least = gap, best = tile;
      }
    }
    return best;
  }

  void in_both_lanes(Spot spot) {
    for (const float side : {-1.0f, 1.0f}) offer({kMiddle + side * spot.x, spot.y});
  }

  void at_usual_spots() {
    using Spots = std::span<const Spot>;
    for (const Spot spot : card_.has("building") ? Spots(kBuildingSpots) : Spots(kTroopSpots)) {
      in_both_lanes(spot);
    }
    for (const float side : {-1.0f, 1.0f}) {
      const Spot pocket{kMiddle + side * kPocket.x, kPocket.y};
      if (legal_.has(tile_at(pocket)) && !card_.has("anywhere")) offer(pocket);
    }
  }

  // The king is a target once a princess tower has fallen.
  void at_towers() {
    for (const Body& tower : sight_.enemy_towers) {
      const bool king = tower.unit->kind == Unit::Kind::KingTower;
      if (king && std::ssize(sight_.enemy_towers) == kTowers) continue;
      if (card_.has("spell")) offer(tower.spot);
      if (!card_.has("hitpoints")) continue;
      offer({tower.spot.x, tower.spot.y - 2});
      if (!king) offer({tower.spot.x + 2 * outward(tower.spot), tower.spot.y});
    }
  }

  // In each lane the enemy that has come furthest, and then the dearest one away from those.
  core::FixedList<const Body*, kLanes + 1> threats() const {
    core::FixedList<const Body*, kLanes + 1> found;
    const auto add_best = [&](const auto& score) {
      const Body* best = nullptr;
      for (const Body& enemy : sight_.enemies) {
        if (enemy.spot.y < kAlarmRow && score(enemy) > (best ? score(*best) : 0)) best = &enemy;
      }
      if (best) found.push(best);
    };
    for (int lane = 0; lane < kLanes; ++lane) {
      add_best([&](const Body& enemy) {
        return lane_of(enemy.spot) == lane ? kRows - enemy.spot.y : 0.0f;
      });
    }
    add_best([&](const Body& enemy) {
      const auto beside = [&](const Body* other) { return distance(other->spot, enemy.spot) < 2; };
      return std::ranges::any_of(found, beside) ? 0.0f : enemy.worth;
    });
    return found;
  }

  void against_threats() {
    for (const Body* threat : threats()) {
      const auto [x, y] = threat->after(delay_of(card_, threat->spot));
      const float side = outward(threat->spot), reach = card_["range"] + 1;
      offer({x, y});
      offer({x - side * kInward, y - kGap});
      if (card_["range"] < kMeleeRange) {
        offer({x, y - kGap});
        offer({x - side * kGap, y});
      } else {
        offer({x, y - reach});
        offer({x - side * reach * 0.8f, y - reach * 0.6f});
      }
    }
  }

  // Behind the dearest troop in each lane, and in front of it.
  void with_friends() {
    if (card_.has("building")) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      const Body* lead = nullptr;
      for (const Body& own : sight_.friends) {
        if (own.is_building() || lane_of(own.spot) != lane) continue;
        if (!lead || own.worth > lead->worth) lead = &own;
      }
      if (!lead) continue;
      const auto [x, y] = lead->after(delay_of(card_, lead->spot));
      offer({x, y - kGap});
      if (y < kLastOwnRow) offer({x, y + kGap});
    }
  }

  // The middle, by worth, of those that one blast could reach along with `seed`.
  Spot centre_of(const std::vector<Body>& bodies, Spot seed, float delay) const {
    constexpr float kSeedWeight = 0.01f;
    Spot sum{seed.x * kSeedWeight, seed.y * kSeedWeight};
    float total = kSeedWeight;
    for (const Body& body : bodies) {
      const Spot place = body.after(delay);
      if (distance(place, seed) > 1.6f * card_["blast_radius"]) continue;
      sum.x += place.x * body.worth, sum.y += place.y * body.worth, total += body.worth;
    }
    return {sum.x / total, sum.y / total};
  }

  // The best few of: each unit, its crowd, and the point from which a tower is hit as well.
  void at_crowds() {
    const bool helps = card_.has("helps");
    const std::vector<Body>& bodies = helps ? sight_.friends : sight_.enemies;
    std::vector<std::pair<float, Spot>> aims;
    Tiles tried;
    const auto aim = [&](Spot spot) {
      if (card_.has("roll")) spot.y -= 1.5f;
      if (!card_.has("anywhere") && !legal_.has(tile_at(spot))) {
        spot.y = std::min(spot.y, kLastOwnRow);
      }
      const int tile = tile_at(spot);
      if (tried.has(tile)) return;
      tried.set(tile, true);
      Prospect hit;
      add_blast(sight_, card_, spot_of(tile), hit);
      const float gain = hit["blast_destroys"] + 0.2f * hit["blast_touches"] +
                         std::min(10 * hit["blast_on_tower"], 1.0f) - hit["blast_wakes_king"];
      const float score = helps ? hit["blast_touches_friends"] : gain;
      if (score > 0) aims.emplace_back(score, spot_of(tile));
    };
    for (const Body& body : bodies) {
      const float delay = delay_of(card_, body.spot);
      const Spot place = body.after(delay);
      aim(centre_of(bodies, place, delay));
      aim(place);
      for (const Body& tower : sight_.enemy_towers) {
        if (distance(tower.spot, place) > 2 * card_["blast_radius"] + 1) continue;
        aim({0.6f * place.x + 0.4f * tower.spot.x, 0.6f * place.y + 0.4f * tower.spot.y});
      }
    }
    std::ranges::stable_sort(aims, std::greater{}, &std::pair<float, Spot>::first);
    core::FixedList<Spot, kMostAims> kept;
    for (const auto& each : aims) {
      const auto same = [&](Spot other) { return distance(other, each.second) <= kSameAim; };
      if (kept.full() || std::ranges::any_of(kept, same)) continue;
      kept.push(each.second);
      offer(each.second);
    }
    if (!card_.has("anywhere")) in_both_lanes({kLaneFromMiddle, kLastOwnRow});
  }

  const Sight& sight_;
  const Fighting card_;
  const Tiles& legal_;
  Places places_;
};

}  // namespace

Places shortlist(const Sight& sight, Fighting card, const Tiles& legal) {
  return Lister(sight, card, legal).list();
}

}  // namespace royale
