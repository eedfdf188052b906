#pragma once

#include <nanobind/nanobind.h>

namespace orbit {

void bind_rules(nanobind::module_ module);

}  // namespace orbit
