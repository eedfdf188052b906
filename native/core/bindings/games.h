#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <string>

namespace core {

// A game's submodule of `_sparring_native`. Its bindings define one, at namespace scope:
//
//   const core::GameModule registered("chess", "Chess", bind);
class GameModule {
 public:
  using Bind = void (*)(nanobind::module_);

  GameModule(const char* name, const char* title, Bind bind) : title_(title), bind_(bind) {
    games().emplace(name, this);
  }

  static void bind_all(nanobind::module_& parent) {
    for (const auto& [name, game] : games()) {
      game->bind_(parent.def_submodule(name.c_str(), game->title_));
    }
  }

 private:
  static std::map<std::string, const GameModule*>& games() {
    static std::map<std::string, const GameModule*> by_name;
    return by_name;
  }

  const char* title_;
  Bind bind_;
};

}  // namespace core
