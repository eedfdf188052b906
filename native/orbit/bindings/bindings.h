#pragma once

#include <nanobind/nanobind.h>

namespace orbit {

void bind_rules(nanobind::module_ module);
void bind_env(nanobind::module_ parent);
void bind_tokens(nanobind::module_ parent);

}  // namespace orbit
