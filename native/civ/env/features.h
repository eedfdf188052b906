#pragma once

// The names of an observation's bytes, each with its highest value. Larger ones are clipped.

#include <algorithm>
#include <array>
#include <cstdint>

#include "civ/rules/world.h"

// name, how many, highest value. docs/reference/civ.md says what each means.
#define CIV_PLANES(X)      \
  X(explored, 1, 1)        \
  X(visible, 1, 1)         \
  X(impassable, 1, 1)      \
  X(rough, 1, 1)           \
  X(yield, 3, 4)           \
  X(site_value, 1, 12)     \
  X(own_city, 1, 6)        \
  X(foreign_city, 1, 6)    \
  X(capital, 1, 1)         \
  X(walls, 1, 1)           \
  X(damage, 1, 20)         \
  X(own_might, 1, 20)      \
  X(foreign_might, 1, 20)  \
  X(shoots, 1, 2)          \
  X(hostile, 1, 1)         \
  X(orders_here, 1, 4)     \
  X(to_own_capital, 1, 12) \
  X(to_own_city, 1, 4)     \
  X(to_foreign_city, 1, 6) \
  X(to_enemy_unit, 1, 4)

#define CIV_PIECE_FEATURES(X)    \
  X(row, 1, 32)                  \
  X(column, 1, 32)               \
  X(offered, 1, 1)               \
  X(kind, kUnitKinds, 1)         \
  X(damage, 1, 20)               \
  X(last_order, 3, 1)            \
  X(to_target, 1, 8)             \
  X(to_enemy_unit, 1, 6)         \
  X(to_foreign_city, 1, 10)      \
  X(friendly_might_near, 1, 100) \
  X(enemy_might_near, 1, 100)    \
  X(size, 1, 6)                  \
  X(production, 1, 20)           \
  X(buildings, 4, 1)             \
  X(rival_might, 1, 200)         \
  X(rival_wants_war, 1, 1)       \
  X(rival_distance, 1, 16)

#define CIV_REALM_FEATURES(X)   \
  X(stage, kStages.size(), 1)   \
  X(turn, 1, 200)               \
  X(turns_left, 1, 40)          \
  X(to_council, 1, 10)          \
  X(edict, kEdicts.size(), 1)   \
  X(techs, kTechs.size(), 1)    \
  X(studying, kTechs.size(), 1) \
  X(cities, 1, 12)              \
  X(citizens, 1, 60)            \
  X(production, 1, 120)         \
  X(science, 1, 120)            \
  X(units, kUnitKinds, 6)       \
  X(might, 1, 200)              \
  X(free_supply, 1, 4)          \
  X(spare_soldiers, 1, 8)       \
  X(melee_surplus, 1, 6)        \
  X(settlers, 1, 3)             \
  X(sites, 1, 4)                \
  X(at_war, 1, 1)               \
  X(wants_war, 1, 1)            \
  X(intruders, 1, 4)            \
  X(enemy_might_seen, 1, 150)   \
  X(half_score, 1, 250)

// One row for each other seat, in turn order.
#define CIV_RIVAL_FEATURES(X) \
  X(alive, 1, 1)              \
  X(wants_war, 1, 1)          \
  X(cities, 1, 12)            \
  X(techs, 1, 14)             \
  X(might, 1, 200)            \
  X(odds, 1, 20)              \
  X(score_lead, 1, 100)

namespace civ {

// A byte that clips what it is given.
template <int Highest>
class Feature {
 public:
  void operator=(int value) { byte_ = static_cast<std::uint8_t>(std::clamp(value, 0, Highest)); }
  void operator+=(int more) { *this = byte_ + more; }

 private:
  std::uint8_t byte_;
};

// A single one, or else an array.
template <class One, int Count>
using Several = std::conditional_t<Count == 1, One, std::array<One, Count>>;

#define CIV_MEMBER(name, count, highest) Several<Feature<highest>, count> name;
#define CIV_PLANE(name, count, highest) \
  Several<std::array<Feature<highest>, M::kTiles>, count> name;

template <class M>
struct Planes {
  CIV_PLANES(CIV_PLANE)
};

struct PieceFeatures {
  CIV_PIECE_FEATURES(CIV_MEMBER)
};

struct RealmFeatures {
  CIV_REALM_FEATURES(CIV_MEMBER)
};

struct RivalFeatures {
  CIV_RIVAL_FEATURES(CIV_MEMBER)
};

#undef CIV_MEMBER
#undef CIV_PLANE

template <class M>
struct Observation {
  Planes<M> planes;
  std::array<PieceFeatures, M::kMostOffered> pieces;
  RealmFeatures realm;
  std::array<RivalFeatures, M::kSeats - 1> rivals;
};

}  // namespace civ
