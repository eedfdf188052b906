#pragma once

// Marks a function of a game's plain C library, which envs/library.py loads. No exception may
// leave one.
#ifdef _WIN32
#define SPARRING_EXPORT extern "C" __declspec(dllexport)
#else
#define SPARRING_EXPORT extern "C" __attribute__((visibility("default")))
#endif
