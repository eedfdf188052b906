#include <nanobind/nanobind.h>

#include "core/bindings/games.h"
#include "core/search/budget.h"

NB_MODULE(_sparring_native, module) {
  module.doc() = "Sparring's game engines. The packages envs and evaluation are the way in.";
  module.attr("most_budget") = core::kMostBudget;
  core::GameModule::bind_all(module);
}
