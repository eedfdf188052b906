#pragma once

#include <nanobind/nanobind.h>

namespace slay {

void bind_content(nanobind::module_ module);
void bind_combat(nanobind::module_ module);
void bind_run(nanobind::module_ module);
void bind_env(nanobind::module_ module);
void bind_macro(nanobind::module_ module);
void bind_story(nanobind::module_ module);

inline void bind(nanobind::module_ module) {
  bind_content(module);
  bind_combat(module);
  bind_run(module);
  bind_env(module);
  bind_macro(module);
  bind_story(module);
}

}  // namespace slay
