#include "tank/bindings/game.h"

#include <stdexcept>

#include "tank/bindings/bindings.h"
#include "tank/env/game.h"
#include "tank/env/workloads.h"

namespace tank {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kMostTurnsPerStep = 100;

Options make_options(const Setup& setup, int turns_per_step) {
  if (turns_per_step < 1 || turns_per_step > kMostTurnsPerStep) {
    throw std::invalid_argument("A step must have from 1 to 100 turns.");
  }
  return {setup, turns_per_step};
}

}  // namespace

void bind_env(nb::module_ module) {
  module.attr("features") = feature_names();
  module.attr("moves") = kMoveNames;
  module.attr("aims") = kAimNames;
  module.attr("powers") = kPowers;
  module.attr("turns_per_step") = Pilot::kTurnsPerStep;
  module.attr("most_turns_per_step") = kMostTurnsPerStep;

  nb::class_<Options>(module, "Options")
      .def(nb::new_(&make_options), "setup"_a, "turns_per_step"_a);
  bind_game<Game<kDuelBots>>(module, "Batch2");
  bind_game<Game<4>>(module, "Batch4");
  bind_game<Game<kMeleeBots>>(module, "Batch10");

  core::bind_workload(module, "random_turns", workloads::random_turns);
  core::bind_workload(module, "sample_turns", workloads::sample_turns);
  core::bind_workload(module, "observed_turns", workloads::observed_turns);
}

}  // namespace tank
