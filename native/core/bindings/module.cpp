#include <nanobind/nanobind.h>

#include "core/bindings/games.h"

NB_MODULE(_sparring_native, module) {
  module.doc() = "Sparring's game engines. The packages envs and evaluation are the way in.";
  core::GameModule::bind_all(module);
}
