#include <nanobind/nanobind.h>

#include "slay/bindings/bindings.h"

NB_MODULE(_sparring_native, module) {
  module.doc() = "Sparring's game engines. The packages envs and evaluation are the way in.";
  slay::bind(module.def_submodule("slay", "Slay the Spire"));
}
