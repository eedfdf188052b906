#include <nanobind/nanobind.h>

#include <exception>
#include <stdexcept>

#include "core/bindings/forest.h"
#include "core/bindings/games.h"
#include "core/bindings/rows.h"
#include "core/search/budget.h"

namespace {

void set_sparring_error(const char* message) {
  const nanobind::object errors = nanobind::module_::import_("harnesses.errors");
  PyErr_SetString(nanobind::getattr(errors, "SparringError").ptr(), message);
}

// The engines throw these for bad input, core::Overflow among them. Others pass on to nanobind.
void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::invalid_argument& error) {
    set_sparring_error(error.what());
  } catch (const std::length_error& error) {
    set_sparring_error(error.what());
  }
}

}  // namespace

NB_MODULE(_sparring_native, module) {
  module.doc() = "Sparring's game engines. Use them through the packages envs and evaluation.";
  module.attr("most_budget") = core::kMostBudget;
  // A command may skip the last garbage collection, which leaves batches alive but leaks nothing.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate);
  core::bind_batches(module.def_submodule("batches", "What works on any batch's arrays"));
  core::search::bind_forest(module.def_submodule("search", "The tree search"));
  core::GameModule::bind_all(module);
}
