#pragma once

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/bindings/batch.h"
#include "tank/bindings/reports.h"
#include "tank/env/outsider.h"

// Lets Python drive some seats of a batch: see envs/tank/driven.py.
namespace tank {

template <class Field>
nanobind::tuple report(const Field& round, int seat) {
  typename Field::Told told;
  return report(round, seat, round.tick(seat, told));
}

template <class G>
class PythonOutsider final : public Outsider<typename G::Field> {
 public:
  // The first error is kept, and nothing more is called, so that the step still ends whole.
  struct Calls {
    nanobind::callable steer, watch;
    std::exception_ptr error;
  };

  PythonOutsider(Calls& calls, int slot, std::vector<int> seats)
      : calls_(calls), slot_(slot), seats_(std::move(seats)) {}

  void steer(typename G::Field& round) override {
    each_seat([&](int seat) {
      if (round.turn() == 0 || !round.bot(seat).alive()) return;
      const nanobind::object row = calls_.steer(slot_, seat);
      if (!row.is_none()) round.intend(seat, read_intent(nanobind::cast<IntentRow>(row)));
    });
  }

  void watch(const typename G::Field& round) override {
    each_seat([&](int seat) {
      if (round.took_part(seat) || round.over()) calls_.watch(slot_, seat, report(round, seat));
    });
  }

  int slot() const { return slot_; }

 private:
  template <class Call>
  void each_seat(const Call& call) {
    const nanobind::gil_scoped_acquire acquired;
    try {
      for (const int seat : seats_) {
        if (!calls_.error) call(seat);
      }
    } catch (...) {
      if (!calls_.error) calls_.error = std::current_exception();
    }
  }

  Calls& calls_;
  int slot_;
  std::vector<int> seats_;
};

template <class G>
void check_seat(int seat) {
  if (seat < 0 || seat >= G::kSeats) throw std::invalid_argument("No such seat.");
}

// A step in which `steer(slot, seat)` and `watch(slot, seat, report)` are called for these seats,
// before and after each turn. Neither may use the batch.
template <class G>
void step_driven(core::BoundBatch<G>& bound, std::vector<std::uint8_t> where,
                 const std::vector<std::int64_t>& actions, std::map<int, std::vector<int>> seats,
                 nanobind::callable steer, nanobind::callable watch) {
  const std::size_t slots = bound.size().slots;
  if (where.size() != slots || actions.size() != slots * core::Batch<G>::kValuesPerSlot) {
    throw std::invalid_argument("Give a flag and actions for each slot.");
  }
  typename PythonOutsider<G>::Calls calls{std::move(steer), std::move(watch), nullptr};
  std::vector<PythonOutsider<G>> outsiders;
  for (auto& [slot, own] : seats) {
    std::ranges::for_each(own, check_seat<G>);
    bound.read(slot, [](const auto&) {});
    outsiders.emplace_back(calls, slot, std::move(own));
  }
  bound.exclusively([&](core::Batch<G>& batch) {
    const auto seat_them = [&](bool seated) {
      for (auto& each : outsiders)
        batch.slot(each.slot()).state().outsider = seated ? &each : nullptr;
    };
    seat_them(true);
    try {
      batch.step(where.data(), actions.data());
    } catch (...) {
      seat_them(false);
      throw;
    }
    seat_them(false);
  });
  if (calls.error) std::rethrow_exception(calls.error);
}

template <class G>
nanobind::object report_of(core::BoundBatch<G>& bound, int index, int seat) {
  check_seat<G>(seat);
  nanobind::object found;
  bound.read(index, [&](const core::Slot<G>& slot) {
    const nanobind::gil_scoped_acquire acquired;
    found = report(slot.state().round, seat);
  });
  return found;
}

template <class G, class Class>
void bind_outsiders(Class& bound) {
  bound.def("step_driven", step_driven<G>).def("report", report_of<G>);
}

}  // namespace tank
