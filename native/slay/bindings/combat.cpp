#include "slay/bindings/bindings.h"

namespace slay {

void bind_combat(nanobind::module_) {}

}  // namespace slay
