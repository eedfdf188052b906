#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include <tuple>

#include "tank/rules/pieces.h"

// Bots, bullets, intents and events as Python holds them: the rows and objects of a recorded round,
// which docs/reference/tank.md describes. Whatever comes in is checked.
namespace tank {

using BotRow = std::tuple<int, double, double, double, double, double, double, double, double,
                          double, double, double, double>;
using BulletRow = std::tuple<int, int, double, double, double, double>;
// Without the bot's id.
using IntentRow = std::tuple<double, double, double, double, double, bool, bool, bool, bool, bool>;

BotRow to_row(const Bot& bot);
BulletRow to_row(const Bullet& bullet);
IntentRow to_row(const Intent& intent);
nanobind::dict to_object(const Event& event);

Bot read_bot(const BotRow& row);
Intent read_intent(const IntentRow& row);

}  // namespace tank
