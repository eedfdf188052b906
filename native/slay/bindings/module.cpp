#include "core/bindings/games.h"
#include "slay/bindings/bindings.h"

namespace slay {

const core::GameModule registered("slay", "Slay the Spire", bind);

}  // namespace slay
