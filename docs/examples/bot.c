// Plays an export greedily, through ONNX Runtime's C API. docs/export.md says how to build it.
//
// It reads a line of numbers for each decision: 1 if an episode starts and else 0, the observation,
// the count of legal actions, and their places in the mask. It prints the action.
#include <math.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 1024 };  // inputs, and numbers in a list of policy.json

static const OrtApi* ort;
static OrtAllocator* allocator;

static void fail(const char* why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static void check(OrtStatus* status) {
  if (status) fail(ort->GetErrorMessage(status));
}

static double next(void) {
  double number;
  if (scanf("%lf", &number) != 1) fail("A line has too few numbers.");
  return number;
}

// The numbers that follow `key` in policy.json, up to the next key. Returns their count.
static int numbers_at(const char* json, const char* key, double* numbers) {
  int count = 0;
  const char* at = strstr(json, key);
  for (at = at ? at + strlen(key) : ""; *at && !strchr("\"}", *at) && count < MOST;) {
    char* end;
    numbers[count] = strtod(at, &end);
    count += end != at;
    at = end != at ? end : at + 1;
  }
  return count;
}

static void* data_of(OrtValue* tensor) {
  void* data;
  check(ort->GetTensorMutableData(tensor, &data));
  return data;
}

// A tensor for one of the session's inputs, whose first axis is `rows` long.
static OrtValue* make_input(OrtSession* session, size_t input, int64_t rows, size_t* count,
                            ONNXTensorElementDataType* type) {
  OrtTypeInfo* info;
  const OrtTensorTypeAndShapeInfo* form;
  int64_t shape[16];
  size_t axes;
  OrtValue* tensor;
  check(ort->SessionGetInputTypeInfo(session, input, &info));
  check(ort->CastTypeInfoToTensorInfo(info, &form));
  check(ort->GetTensorElementType(form, type));
  check(ort->GetDimensionsCount(form, &axes));
  check(ort->GetDimensions(form, shape, 16));
  ort->ReleaseTypeInfo(info);
  shape[0] = rows;
  for (size_t axis = *count = 1; axis < axes; ++axis) *count *= (size_t)shape[axis];
  check(ort->CreateTensorAsOrtValue(allocator, shape, axes, *type, &tensor));
  return tensor;
}

static void read_into(void* data, size_t count, ONNXTensorElementDataType type) {
#define READ(NAME, Type)                                              \
  case ONNX_TENSOR_ELEMENT_DATA_TYPE_##NAME:                          \
    for (size_t at = 0; at < count; ++at) ((Type*)data)[at] = next(); \
    return;
  switch (type) {
    // clang-format off
    READ(FLOAT, float) READ(DOUBLE, double) READ(BOOL, uint8_t) READ(UINT8, uint8_t)
    READ(INT8, int8_t) READ(INT16, int16_t) READ(INT32, int32_t) READ(INT64, int64_t)
        // clang-format on
        default : fail("Add this observation's type to read_into.");
  }
}

static void print_floats(OrtValue* tensor) {
  OrtTensorTypeAndShapeInfo* form;
  size_t count;
  check(ort->GetTensorTypeAndShape(tensor, &form));
  check(ort->GetTensorShapeElementCount(form, &count));
  ort->ReleaseTensorTypeAndShapeInfo(form);
  for (size_t at = 0; at < count; ++at) printf("%.9g ", ((float*)data_of(tensor))[at]);
}

static int best_of(const float* scores, int count) {
  int best = 0;
  for (int at = 1; at < count; ++at) best = scores[at] > scores[best] ? at : best;
  return best;
}

// Rules out all but the likeliest group of actions. The first may be waiting, which needs more.
static void keep_best_group(float* scores, int bits, const double* sizes, int groups,
                            double waits) {
  float weights[MOST] = {0}, others = 0, top = scores[best_of(scores, bits)];
  for (int group = 0, bit = 0; group < groups; others += group ? weights[group] : 0, ++group) {
    for (int end = bit + sizes[group]; bit < end; ++bit) weights[group] += expf(scores[bit] - top);
  }
  if (waits && others) {
    weights[0] *= weights[1 + best_of(weights + 1, groups - 1)] / others * (1 - waits) / waits;
  }
  for (int group = 0, bit = 0, best = best_of(weights, groups); group < groups; ++group) {
    for (int end = bit + sizes[group]; bit < end; ++bit) {
      if (group != best) scores[bit] = -INFINITY;
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 2) fail("Usage: bot policy.onnx");
  ort = OrtGetApiBase()->GetApi(14);
  if (!ort) fail("An export needs ONNX Runtime 1.14 or newer.");
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  OrtModelMetadata* metadata;
  char *json, *names[MOST];
  size_t inputs, outputs;
  int remembers = 0;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bot", &env));
  check(ort->DisableTelemetryEvents(env));
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  check(ort->CreateSessionOptions(&options));
  check(ort->SetIntraOpNumThreads(options, 1));
  check(ort->CreateSession(env, argv[1], options, &session));  // On Windows the path is wchar_t.
  check(ort->SessionGetModelMetadata(session, &metadata));
  check(ort->ModelMetadataLookupCustomMetadataMap(metadata, allocator, "sparring", &json));
  check(ort->SessionGetInputCount(session, &inputs));
  check(ort->SessionGetOutputCount(session, &outputs));
  if (!json || !(json = strstr(json, "\"spaces\":")) || inputs > MOST)
    fail("That is no export of Sparring's.");
  for (size_t at = 0; at < inputs; ++at) {
    check(ort->SessionGetInputName(session, at, allocator, &names[at]));
    remembers |= !strcmp(names[at], "memory");
  }
  const int has_reals = outputs > 2u + remembers;  // beside `scores` and `values`

  // `pairs` has each component that depends on an earlier one, and then that one.
  double sizes[MOST], pairs[MOST], groups[MOST], waits[MOST] = {0};
  const int components = numbers_at(json, "\"components\":", sizes);
  const int paired = numbers_at(json, "\"depends_on\":", pairs);
  const int grouped = numbers_at(json, "\"action_groups\":", groups);
  numbers_at(json, "\"waits_above\":", waits);
  int flat_bits = 0, chosen[MOST];
  for (int at = 0; at < components; ++at) flat_bits += sizes[at];
  int bits = flat_bits;
  for (int at = 0; at < paired; at += 2) bits += sizes[(int)pairs[at]] * sizes[(int)pairs[at + 1]];
  float* scores = malloc((bits + 1) * sizeof *scores);
  int64_t* legal = malloc((bits + 1) * sizeof *legal);
  const char* wanted[3] = {"scores", remembers ? "next_memory" : "reals", "reals"};
  OrtValue* memory = NULL;

  for (int starts; scanf("%d", &starts) == 1; printf("\n"), fflush(stdout)) {
    OrtValue *given[MOST] = {0}, *found[3] = {0};
    ONNXTensorElementDataType type;
    size_t count;
    int sparse = 0;
    if (starts) ort->ReleaseValue(memory), memory = NULL;
    for (size_t at = 0; at < inputs; ++at) {
      if (strncmp(names[at], "observations.", 13)) continue;
      given[at] = make_input(session, at, 1, &count, &type);
      read_into(data_of(given[at]), count, type);
    }
    const int choices = next();
    if (choices < 0 || choices > bits) fail("There are not that many actions.");
    for (int at = 0; at < choices; ++at) {
      if ((legal[at] = next()) < 0 || legal[at] >= bits) fail("There is no such action.");
    }
    // A sparse network scores only the `actions` that it is given, whose `rows` are all 0 here.
    for (size_t at = 0; at < inputs; ++at) {
      if (!strcmp(names[at], "memory")) {
        given[at] = memory ? memory : make_input(session, at, 1, &count, &type);
        if (!memory) memset(data_of(given[at]), 0, count * sizeof(float));
      } else if (!given[at]) {
        given[at] = make_input(session, at, choices, &count, &type);
        sparse = 1;
        int64_t* data = data_of(given[at]);
        for (int pair = 0; pair < choices; ++pair)
          data[pair] = strcmp(names[at], "rows") ? legal[pair] : 0;
      }
    }
    check(ort->Run(session, NULL, (const char* const*)names, (const OrtValue* const*)given, inputs,
                   wanted, 1 + remembers + has_reals, found));

    for (int bit = 0; bit < bits; ++bit) scores[bit] = -INFINITY;
    const float* logits = data_of(found[0]);
    for (int at = 0; at < choices; ++at) scores[legal[at]] = logits[sparse ? at : legal[at]];
    if (grouped) keep_best_group(scores, bits, groups, grouped, waits[0]);
    float *own = scores, *table = scores + flat_bits;
    for (int at = 0, pair = 0; at < components; own += (int)sizes[at++]) {
      const int size = sizes[at];
      if (pair < paired && pairs[pair] == at) {  // Its table has a row for each earlier value.
        const int earlier = pairs[pair + 1];
        for (int value = 0; value < size; ++value)
          own[value] += table[chosen[earlier] * size + value];
        table += size * (int)sizes[earlier];
        pair += 2;
      }
      printf("%d ", chosen[at] = best_of(own, size));
    }
    if (has_reals) print_floats(found[1 + remembers]);

    if (remembers) memory = found[1], found[1] = NULL;
    for (size_t at = 0; at < inputs; ++at) ort->ReleaseValue(given[at]);
    for (int at = 0; at < 3; ++at) ort->ReleaseValue(found[at]);
  }
}
