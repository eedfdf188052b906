#include "slay/bindings/bindings.h"

namespace slay {

void bind_run(nanobind::module_) {}

}  // namespace slay
