// What a seat sees: the game, a row for each planet, and a row for each legal launch.
#pragma once

#include <array>
#include <cstdint>

#include "orbit/env/choices.h"

namespace orbit::env {

using Feature = std::int16_t;

// A signal is a number of about -1 to 1, stored in thousandths. Counts of ships in signals are on a
// signed log scale, on which 56 is 1. A lead is (own - best rival's) / (own + best rival's).
inline constexpr int kSignalUnit = 1000;
// Positions and radii are stored in hundredths.
inline constexpr int kLengthUnit = 100;

#define ORBIT_GAME_SIGNALS(F)                                           \
  F(progress, "The share of the game that has been played")             \
  F(ending, "Rises from 0 to 1 over the last 50 turns")                 \
  F(opening, "Falls from 1 to 0 over the first 50 turns")               \
  F(other_rivals, "Half the number of living rivals beyond one")        \
  F(spin, "The angular velocity, from 0 at its least to 1 at its most") \
  F(ships, "The seat's ships")                                          \
  F(production, "Its production")                                       \
  F(in_flight, "The share of its ships that are in flight")             \
  F(rivals_in_flight, "The same of all rivals together")                \
  F(ship_lead, "Its lead in ships")                                     \
  F(production_lead, "Its lead in production")                          \
  F(final_ship_lead, "Its lead in ships at the horizon")                \
  F(final_production_lead, "Its lead in production at the horizon")     \
  F(ship_share, "Its share of all players' ships")                      \
  F(production_share, "Its share of their production at the horizon")   \
  F(unclaimed, "The share of production that is still neutral then")

#define ORBIT_PLANET_FACTS(F)                                                      \
  F(kind, "0 for no planet, 1 for a still one, 2 for one in orbit, 3 for a comet") \
  F(owner, "0 for neutral, 1 for the seat, and 2 to 4 for rivals, round the sun")  \
  F(x, "From the sun, in the seat's view")                                         \
  F(y, "The same")                                                                 \
  F(radius, "In the same unit")                                                    \
  F(garrison, "Ships, up to 32,767")

#define ORBIT_PLANET_SIGNALS(F)                                                       \
  F(own, "1 if it is the seat's")                                                     \
  F(rival, "1 if it is a rival's")                                                    \
  F(production, "A fifth of its production")                                          \
  F(ships, "Its garrison")                                                            \
  F(orbits, "1 if it orbits")                                                         \
  F(leaving, "0 for a planet. For a comet, rises to 1 as its end comes")              \
  F(from_sun, "Its distance from the sun, over 50")                                   \
  F(final_side, "At the horizon: 1 if it is the seat's, -1 if a rival's")             \
  F(final_production, "That, times `production`")                                     \
  F(final_ships, "Its garrison then, negative unless it is the seat's")               \
  F(soon_ships, "The same in 6 turns")                                                \
  F(changes_hands, "How soon it does: 1 for at once, 0 for not within the horizon")   \
  F(own_inbound, "The seat's ships on their way to it")                               \
  F(rival_inbound, "Rivals' ships on their way to it")                                \
  F(spare, "Of the seat's planet: the ships that fleets in flight leave it to spare") \
  F(to_rival, "The distance to the nearest other planet that a rival ends with")      \
  F(to_own, "The same for the seat")                                                  \
  F(rival_drift, "How `to_rival` changes in 12 turns")                                \
  F(own_drift, "How `to_own` does")                                                   \
  F(threat_6, "The most ships that one rival could land on it in 6 turns")            \
  F(threat_12, "In 12")                                                               \
  F(threat_20, "In 20")                                                               \
  F(support_6, "The ships that the seat's other planets could land in 6 turns")       \
  F(support_12, "In 12")                                                              \
  F(support_20, "In 20")                                                              \
  F(safety, "The ships by which the seat would hold it against that threat, alone")   \
  F(helped_safety, "The same with that support")                                      \
  F(owner_lead, "Of a rival's planet: that rival's lead in ships over the seat")      \
  F(best_now, "Of the seat's planet: how well the best capture it can afford pays")   \
  F(best_later, "The same of the best neutral planet that it could save up for")      \
  F(wait, "The turns of that saving")

#define ORBIT_CHOICE_FACTS(F)                                               \
  F(order, "The value that chooses it, or 0 in a row that holds no choice") \
  F(source, "The row of its planet, which is the component to set")         \
  F(target, "The row of its target")                                        \
  F(fleet, "Ships, up to 32,767")                                           \
  F(arrival, "Turns until it lands")

#define ORBIT_CHOICE_SIGNALS(F)                                                             \
  F(take, "1 for the size `take`")                                                          \
  F(share, "The share of the garrison that goes")                                           \
  F(ships, "The ships that go")                                                             \
  F(turns, "Turns until it lands, over 12")                                                 \
  F(captures, "1 if it wins the target alone, or saves it")                                 \
  F(reinforces, "1 if the target stays the seat's without it")                              \
  F(holder, "The target on arrival without it: 1 if the seat's, -1 if a rival's")           \
  F(needed, "The ships needed on arrival")                                                  \
  F(surplus, "The ships beyond those, or a reinforced planet's new garrison")               \
  F(keep_margin, "What is left of that once a rival answers with all that is in reach")     \
  F(joint_margin, "The same if all the seat's planets in reach join in")                    \
  F(grace, "Turns from the landing until a rival could land more than the surplus")         \
  F(source_safety, "The source's `helped_safety` once the ships have gone")                 \
  F(source_falls, "1 if the source then falls to fleets in flight, and otherwise does not") \
  F(lateness, "Turns behind the seat's quickest capture of the target")                     \
  F(advance, "How much nearer to a rival the target is than the source")                    \
  F(closing, "How much nearer the two planets are in 4 turns")                              \
  F(pays, "How soon a capture earns its cost back: higher is sooner")                       \
  F(against_saving, "How much sooner that is than the source's `best_later`")

// The wide layout's rows go on with these.
#define ORBIT_WIDE_GAME_SIGNALS(F)                                                               \
  F(worth_lead, "The seat's lead in ships at the horizon, with 30 turns of production after it") \
  F(second_lead, "The same over the second strongest rival, or 0 if there is none")              \
  F(third_lead, "The same over the third")                                                       \
  F(late_lead, "`ship_lead` times `progress`")                                                   \
  F(map_size, "The production of all planets, over 100")                                         \
  F(comets_due, "Rises from 0 to 1 over the 20 turns before comets arrive")

#define ORBIT_WIDE_PLANET_SIGNALS(F)                                                              \
  F(ships_3, "Its garrison in 3 turns, negative unless it is the seat's")                         \
  F(ships_12, "In 12")                                                                            \
  F(threat_3, "The most ships that one rival could land on it in 3 turns")                        \
  F(threat_9, "In 9")                                                                             \
  F(support_3, "The ships that the seat's other planets could land in 3 turns")                   \
  F(support_9, "In 9")                                                                            \
  F(balance_4, "The ships by which the seat would have it in 4 turns, if all in reach came")      \
  F(balance_8, "In 8")                                                                            \
  F(balance_16, "In 16")                                                                          \
  F(quiet, "Were it emptied: the turns until a rival could land more than it has made since")     \
  F(own_mass, "The seat's ships at the horizon on other planets, which count less with distance") \
  F(rival_mass, "The same of its rivals")                                                         \
  F(mass_lead, "The difference of those two, over their sum")                                     \
  F(own_industry, "The seat's production at the horizon, counted in the same way")                \
  F(rival_industry, "The same of its rivals")                                                     \
  F(free_industry, "The same of neutral planets, less for those with large garrisons")            \
  F(owner_production, "Of a rival's planet: that rival's lead in production over the seat")       \
  F(owner_support, "The ships that this rival's other planets could land on it in 12 turns")      \
  F(crossfire, "The ships that all rivals but the strongest there could land in 12 turns")

#define ORBIT_WIDE_CHOICE_SIGNALS(F)                                                        \
  F(defended_margin, "`surplus` less what a rival that sees the launch could land by then") \
  F(late_margin, "`joint_margin` 8 turns after the landing")                                \
  F(joint_surplus, "The ships beyond those needed, if all that can land by then join in")   \
  F(margin_without, "`keep_margin` if these ships stayed at home")                          \
  F(profit, "What a capture gains in up to 40 turns, less what a neutral planet costs")

#define ORBIT_FIELD(name, meaning) Feature name;
struct GameRow {
  ORBIT_GAME_SIGNALS(ORBIT_FIELD)
};
struct PlanetRow {
  ORBIT_PLANET_FACTS(ORBIT_FIELD) ORBIT_PLANET_SIGNALS(ORBIT_FIELD)
};
struct ChoiceRow {
  ORBIT_CHOICE_FACTS(ORBIT_FIELD) ORBIT_CHOICE_SIGNALS(ORBIT_FIELD)
};
struct WideGameRow {
  GameRow first;
  ORBIT_WIDE_GAME_SIGNALS(ORBIT_FIELD)
};
struct WidePlanetRow {
  PlanetRow first;
  ORBIT_WIDE_PLANET_SIGNALS(ORBIT_FIELD)
};
struct WideChoiceRow {
  ChoiceRow first;
  ORBIT_WIDE_CHOICE_SIGNALS(ORBIT_FIELD)
};
#undef ORBIT_FIELD

// The columns that a row has in either layout.
template <class Row>
auto& first_of(Row& row) {
  if constexpr (requires { row.first; }) {
    return row.first;
  } else {
    return row;
  }
}

template <class Game, class Planet, class Launch, int Launches>
struct Rows {
  Game game;
  ByPlanet<Planet> planets;  // By row of the seat's View.
  std::array<Launch, Launches> choices;
};
using Observation = Rows<GameRow, PlanetRow, ChoiceRow, kMaxShortlisted>;
using WideObservation = Rows<WideGameRow, WidePlanetRow, WideChoiceRow, kMaxChoices>;

constexpr int feature_count(Layout layout) {
  return (layout == Layout::Wide ? sizeof(WideObservation) : sizeof(Observation)) / sizeof(Feature);
}

// Fills a zeroed observation. `choices` must be of the same layout.
void observe(const State& state, const Outlook& outlook, int seat, Layout layout,
             const Choices& choices, Feature* features);

// (own - best rival's) / (own + best rival's) of one figure of the standings.
float lead(const Standings& standings, int seat, int Standing::* figure);

}  // namespace orbit::env
