#pragma once

#include <cstdint>

#include "core/library.h"

// slay::live::Mirror, for harnesses/slay/mirror.py. A function that returns an int gives -1
// on failure, and `sparring_slay_text` then says why.
struct SparringSlay;

// Answers a slay::search::Questions. `arrays` are its `to_score`, `rows`, `actions` and `to_value`,
// and then room for the answers. `sizes` are theirs, in bytes. Returns 1 if it has filled the room.
using SparringSlayNetwork = int (*)(void* const* arrays, const std::int64_t* sizes);

// Changes whenever a function here does.
SPARRING_EXPORT int sparring_slay_version();
// `character` is a name or an id of the game's.
SPARRING_EXPORT int sparring_slay_features(const char* character, int fighting);
SPARRING_EXPORT int sparring_slay_default_budget();
SPARRING_EXPORT int sparring_slay_most_budget();

// Null if there is no memory for it. With a `final_act` of 4, the bot goes for the Heart.
SPARRING_EXPORT SparringSlay* sparring_slay_open(int final_act);
SPARRING_EXPORT void sparring_slay_close(SparringSlay* live);

// Returns a Mirror::Need.
SPARRING_EXPORT int sparring_slay_read(SparringSlay* live, const char* message, int size);
// These two return how many numbers they wrote.
SPARRING_EXPORT int sparring_slay_observe(SparringSlay* live, std::int16_t* features, int room);
SPARRING_EXPORT int sparring_slay_legal(SparringSlay* live, std::int16_t* actions, int room);
// A slay::tower::FightTower for the character of the latest message then answers about fights, in
// place of any `network`. With no `weights`, none does.
SPARRING_EXPORT int sparring_slay_use_tower(SparringSlay* live, const float* weights, int count);
// These three return an action. `weights` are those of slay::search::Critic, or null. With no
// tower and no `network`, the heuristic guides the search. The look-ahead's is of slay/Run-v4.
SPARRING_EXPORT int sparring_slay_heuristic(SparringSlay* live);
SPARRING_EXPORT int sparring_slay_search(SparringSlay* live, int budget, double seconds,
                                         const float* weights, SparringSlayNetwork network);
SPARRING_EXPORT int sparring_slay_look_ahead(SparringSlay* live, int budget,
                                             SparringSlayNetwork network);
SPARRING_EXPORT int sparring_slay_act(SparringSlay* live, int action);

// The command, or the cause of the latest failure. Each text lasts until the next call.
SPARRING_EXPORT const char* sparring_slay_text(SparringSlay* live);
SPARRING_EXPORT const char* sparring_slay_notes(SparringSlay* live);
