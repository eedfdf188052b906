#include "core/bindings/games.h"
#include "orbit/bindings/bindings.h"

namespace orbit {
namespace {

void bind(nanobind::module_ module) {
  bind_rules(module);
  bind_env(module);
  bind_tokens(module);
}

const core::GameModule registered("orbit", "Orbit Wars", bind);

}  // namespace
}  // namespace orbit
