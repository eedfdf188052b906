#include <algorithm>
#include <stdexcept>

#include "core/bindings/batch.h"
#include "tank/bindings/bindings.h"
#include "tank/bindings/rows.h"
#include "tank/env/battle.h"

namespace tank {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// An enemy's id, energy, x, y, heading and speed.
using ScanRow = std::tuple<int, double, double, double, double, double>;
// The bullet, its victim's id, the damage and the victim's energy.
using HitRow = std::tuple<BulletRow, int, double, double>;
// Two bullets that met.
using ClashRow = std::tuple<BulletRow, BulletRow>;

Bullet read_bullet(const BulletRow& row) {
  const auto [id, owner, power, x, y, heading] = row;
  return {id, owner, power, {x, y}, heading};
}

// A seat of tank/Duel-v0, with what LiveSeat asks of a Duelist.
class PilotSeat {
 public:
  using Space = tank::Space;
  static constexpr int kFeatures = kFeatureCount;

  explicit PilotSeat(int turns_per_step) : turns_per_step_(turns_per_step) {}
  void begin_round(const Setup& setup) {
    tracker_.begin(setup);
    pilot_ = {};
    turns_left_ = 0;
  }
  void see(const Tick& tick) { tracker_.see(tick); }
  bool due() const { return turns_left_ == 0; }
  void observe(float* features) const { tank::observe(tracker_, features); }
  void allow_legal(Space::Mask& mask) const { tank::allow_legal(tracker_.self(), mask); }
  void order(const Space::Action& action) { pilot_.order(action, turns_left_ = turns_per_step_); }
  Intent intent() {
    turns_left_ = std::max(turns_left_ - 1, 0);
    return pilot_.intent(tracker_);
  }
  const Tracker& tracker() const { return tracker_; }

 private:
  int turns_per_step_, turns_left_ = 0;
  Tracker tracker_;
  Pilot pilot_;
};

// A seat of tank/Duel-v1.
class DuelistSeat : public Duelist {
 public:
  static constexpr int kFeatures = kDuelFeatures;

  explicit DuelistSeat(int turns_per_step) { begin_battle(turns_per_step); }
  void see(const Tick& tick) { Duelist::see(tick, pages_); }
  bool due() const { return Duelist::due() != Decision::None; }
  void observe(float* features) const { tank::observe(*this, features); }
  const Tracker& tracker() const { return scout().tracker(); }

 private:
  BattlePages pages_;
};

// One seat of a battle that a server runs: an env's own tracker, encoder and pilot.
template <class Seat>
class LiveSeat {
 public:
  using Space = typename Seat::Space;

  explicit LiveSeat(const Options& options) : setup_(options.setup), seat_(options.turns_per_step) {
    begin_round();
  }

  void begin_round() { seat_.begin_round(setup_); }

  // The server's events come in any order, so they are put in the simulator's.
  void see(int turn, const BotRow& row, int enemies, std::vector<ScanRow> scans,
           std::vector<HitRow> hits, std::vector<ClashRow> clashes, const std::vector<int>& crashes,
           bool hit_wall, const std::vector<BulletRow>& shots) {
    if (turn < 1 || enemies < 0) throw std::invalid_argument("A tick's counts are out of range.");
    const Bot self = read_bot(row);
    std::vector<Event> events;
    const auto add = [&](Event::Kind kind, int bot, int other) -> Event& {
      Event& event = events.emplace_back();
      std::tie(event.kind, event.bot, event.other) = std::tie(kind, bot, other);
      return event;
    };
    const auto id_of = [](const auto& each) { return std::get<0>(each); };
    const auto first_id = [&](const auto& each) { return id_of(id_of(each)); };
    for (const BulletRow& shot : shots) {
      add(Event::Kind::Fired, self.id, 0).bullet = read_bullet(shot);
    }
    if (hit_wall) add(Event::Kind::HitWall, self.id, 0);
    for (const int other : crashes) add(Event::Kind::HitBot, self.id, other);
    std::ranges::sort(scans, {}, id_of);
    for (const ScanRow& scan : scans) {
      Event& event = add(Event::Kind::Scanned, self.id, 0);
      std::tie(event.other, event.energy, event.place.x, event.place.y, event.heading,
               event.speed) = scan;
      event.way = unit(event.heading);
    }
    for (auto& [first, second] : clashes) {
      if (id_of(second) < id_of(first)) std::swap(first, second);
    }
    std::ranges::sort(clashes, {}, first_id);
    for (const auto& [first, second] : clashes) {
      Event& event = add(Event::Kind::BulletHitBullet, std::get<1>(first), std::get<1>(second));
      event.bullet = read_bullet(first);
      event.struck = read_bullet(second);
    }
    std::ranges::sort(hits, {}, first_id);
    for (const auto& [bullet, victim, damage, energy] : hits) {
      Event& event = add(Event::Kind::BulletHitBot, std::get<1>(bullet), victim);
      event.bullet = read_bullet(bullet);
      event.damage = damage;
      event.energy = energy;
    }
    std::vector<const Event*> told;
    for (const Event& event : events) told.push_back(&event);
    seat_.see({std::min(turn, kLastTurn), self, unit(self.heading), enemies, told});
  }

  bool due() const { return seat_.due(); }

  void observe(const core::Array<float>& features) const {
    if (features.size() != Seat::kFeatures)
      throw std::invalid_argument("Pass one float a feature.");
    seat_.observe(features.data());
  }

  nb::bytes mask() const { return nb::bytes(legal().bytes(), Space::kMaskBytes); }

  void order(const typename Space::Action& action) {
    if (!legal().has(action)) throw std::invalid_argument("The mask does not allow that action.");
    seat_.order(action);
  }

  IntentRow intent() { return to_row(seat_.intent()); }
  Totals totals(bool over, bool won) const {
    return reward_totals(seat_.tracker().tally(), over, won);
  }

 private:
  // Leaves room for the sums that turns take part in.
  static constexpr int kLastTurn = 1 << 30;

  typename Space::Mask legal() const {
    typename Space::Mask mask;
    seat_.allow_legal(mask);
    return mask;
  }

  Setup setup_;
  Seat seat_;
};

template <class Seat>
void bind_seat(nb::module_ module, const char* name) {
  using Live = LiveSeat<Seat>;
  nb::class_<Live>(module, name)
      .def(nb::init<const Options&>(), "options"_a)
      .def("begin_round", &Live::begin_round)
      .def("see", &Live::see, "turn"_a, "row"_a, "enemies"_a, "scans"_a, "hits"_a, "clashes"_a,
           "crashes"_a, "hit_wall"_a, "shots"_a)
      .def("due", &Live::due)
      .def("observe", &Live::observe, "features"_a.noconvert())
      .def("mask", &Live::mask)
      .def("order", &Live::order, "action"_a)
      .def("intent", &Live::intent)
      .def("totals", &Live::totals, "over"_a, "won"_a)
      .def_ro_static("features", &Seat::kFeatures);
}

}  // namespace

void bind_live(nb::module_ module) {
  bind_seat<PilotSeat>(module, "LiveSeat");
  bind_seat<DuelistSeat>(module, "LiveDuelist");
}

}  // namespace tank
