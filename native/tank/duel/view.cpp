#include "tank/duel/view.h"

#include <cstddef>
#include <cstring>

#include "core/vectorized.h"

namespace tank {
namespace {

// Chances and hit rates are small, so the View multiplies them by this.
constexpr float kChanceGain = 4;
constexpr float kSeasoned = 1000, kLongSilence = 100, kRecentTurns = 8, kMostDamage = 16;
// What the last bot alive scores.
constexpr float kForSurviving = 60;

float urgency(double turns) { return kRecentTurns / (kRecentTurns + std::max(turns, 0.0)); }

View::GunView gun_view(const Gun& gun, int turn, double energy) {
  constexpr float kPriorHits = 4;
  return {.hit_rate = gun.hit_rate() * kChanceGain,
          .recent_hit_rate = gun.recent_hit_rate * kChanceGain,
          .skill = (gun.hits + kPriorHits) / (gun.lucky_hits + kPriorHits) - 1,
          .damage = static_cast<float>(gun.round_damage / kStartEnergy),
          .power = static_cast<float>(gun.power / kMostPower),
          .silence = (turn - gun.fired_on) / kLongSilence,
          .root_energy = static_cast<float>(std::sqrt(std::max(energy, 0.0) / 150)),
          .trust = gun.trust.weights()};
}

// A bullet's chance is as if its target could end up anywhere that it can still reach.
void view_bullets(const Scout& scout, View& view) {
  const Motion& target = scout.enemy_motion();
  std::size_t listed = 0;
  for (const Shot& shot : scout.own().in_air) {
    if (shot.spent) continue;
    const float turns = shot.turns_to(target.place, scout.tracker().turn()), radius = kBotRadius;
    const float lateral = dot(shot.side, target.way) * target.speed;
    const float off =
        (shot.aim - shot.offset_of(target.place)) * length(target.place - shot.origin);
    const float ahead = reach_in(turns, lateral) + 1, behind = reach_in(turns, -lateral) + 1;
    const float hit = std::min(ahead, off + radius) - std::max(-behind, off - radius);
    const float chance = turns > 0 ? std::max(hit, 0.0f) / (ahead + behind) : 0;
    view.battle.expected_damage += chance * bullet_damage(shot.power) / kMostDamage;
    if (listed == view.bullets.size()) continue;
    view.bullets[listed++] = {urgency(turns), static_cast<float>(shot.power / kMostPower), chance};
  }
}

void view_battle(const Duelist& duelist, View& view) {
  const Scout& scout = duelist.scout();
  const Tracker& tracker = scout.tracker();
  const float energy = tracker.self().energy;
  const float theirs = tracker.target() ? tracker.target()->energy : energy;
  const float damage_lead = scout.own().round_damage - scout.enemy().round_damage;
  View::Battle& battle = view.battle;
  battle.experience = std::sqrt(scout.enemy().history.visits() / kSeasoned);
  battle.lead = (energy - theirs) / 60;
  battle.close_lead = (energy - theirs) / 8;
  battle.lead_share = (energy - theirs) / (std::abs(energy) + std::abs(theirs) + 1);
  battle.score_if_last = (kForSurviving + damage_lead) / (2 * kForSurviving);
  battle.disabled = theirs < kLeastEnabledEnergy;
  view.guns = {gun_view(scout.own(), tracker.turn(), energy),
               gun_view(scout.enemy(), tracker.turn(), theirs)};
  for (const int rank : {0, 1}) {
    const Shot* wave = scout.threats()[rank];
    if (wave == nullptr) break;
    view.waves[rank] = {urgency(wave->turns_to(tracker.self().place, tracker.turn())),
                        static_cast<float>(wave->power / kMostPower)};
  }
  view_bullets(scout, view);
}

void view_moves(const Scout& scout, View& view, float* table) {
  std::array<MoveFeatures, kMoves> moves;
  foresee_moves(scout, moves);
  const MoveFeatures& safest = *std::ranges::min_element(moves, {}, &MoveFeatures::blend);
  view.battle.danger = safest.blend * kChanceGain;
  view.battle.next_danger = safest.next_best * kChanceGain;
  std::memcpy(table, moves.data(), sizeof(moves));
}

void view_aims(const Duelist& duelist, View& view, float* table) {
  const Scout& scout = duelist.scout();
  const Point refuge = duelist.refuge();
  std::array<AimFeatures, kAims> aims;
  foresee_aims(scout, refuge, aims);
  view.battle.shooting = 1;
  view.battle.best_chance = std::ranges::max_element(aims, {}, &AimFeatures::blend)->blend;
  if (const Shot* wave = scout.threats()[0]) {
    const ByModel dangers = wave->chances().of(wave->span_of(refuge));
    view.battle.danger = blend(dangers, scout.enemy().trust.weights()) * kChanceGain;
  }
  std::memcpy(table, aims.data(), sizeof(aims));
  std::fill(table + kAims * kOptionFeatures, table + kMoves * kOptionFeatures, 0.0f);
}

}  // namespace

void observe(const Duelist& duelist, float* features) {
  View view{};
  float* table = features + kViewFeatures;
  view_battle(duelist, view);
  if (duelist.due() == Duelist::Decision::Shot) {
    view_aims(duelist, view, table);
  } else if (duelist.due() == Duelist::Decision::Move) {
    view_moves(duelist.scout(), view, table);
  } else {
    std::fill_n(table, kMoves * kOptionFeatures, 0.0f);
  }
  // Both layouts start alike.
  constexpr std::size_t kShared = offsetof(View, battle);
  static_assert(kShared == offsetof(Observation, threats));
  static_assert(kFeatureCount <= kViewFeatures);
  observe(duelist.scout().tracker(), features);
  std::memcpy(features + kShared / sizeof(float), reinterpret_cast<const char*>(&view) + kShared,
              sizeof(view) - kShared);
  core::vectorized([&] {
    for (int at = 0; at < kDuelFeatures; ++at) features[at] = bounded(features[at], -1.0f, 1.0f);
  });
}

std::vector<std::string> view_names() {
  std::vector<std::string> names = feature_names();
  names.resize(offsetof(View, battle) / sizeof(float));
  std::string group = "battle";
#define TANK_NAME(name) names.push_back(group + "." #name);
  TANK_BATTLE_FEATURES(TANK_NAME)
  for (const char* gun : {"own_gun", "enemy_gun"}) {
    group = gun;
    TANK_GUN_FEATURES(TANK_NAME)
    for (const char* model : kModelNames) names.push_back(group + "." + model);
  }
  for (std::size_t index = 1; index <= View().waves.size(); ++index) {
    group = "wave" + std::to_string(index);
    TANK_WAVE_FEATURES(TANK_NAME)
  }
  for (std::size_t index = 1; index <= View().bullets.size(); ++index) {
    group = "bullet" + std::to_string(index);
    TANK_BULLET_FEATURES(TANK_NAME)
  }
#undef TANK_NAME
  return names;
}

std::vector<std::string> option_names(Duelist::Decision decision) {
  std::vector<std::string> names(kModelNames.begin(), kModelNames.end());
#define TANK_NAME(name) names.push_back(#name);
  if (decision == Duelist::Decision::Shot) {
    TANK_AIM_FEATURES(TANK_NAME)
  } else {
    TANK_MOVE_FEATURES(TANK_NAME)
  }
#undef TANK_NAME
  return names;
}

}  // namespace tank
