#pragma once

#include <nanobind/nanobind.h>

namespace royale {

void bind_network(nanobind::module_ module);

}  // namespace royale
