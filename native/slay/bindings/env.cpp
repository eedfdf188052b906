#include "slay/bindings/bindings.h"

namespace slay {

void bind_env(nanobind::module_) {}

}  // namespace slay
