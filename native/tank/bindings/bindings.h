#pragma once

#include <nanobind/nanobind.h>

namespace tank {

void bind_round(nanobind::module_ module);
void bind_env(nanobind::module_ module);
void bind_battle(nanobind::module_ module);
void bind_live(nanobind::module_ module);

}  // namespace tank
