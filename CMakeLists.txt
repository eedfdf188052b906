cmake_minimum_required(VERSION 3.24)
project(sparring LANGUAGES CXX)

option(SPARRING_WERROR "Treat compiler warnings as errors" OFF)
option(SPARRING_SANITIZE "Build the native checks under ASan and UBSan, not the module" OFF)
option(SPARRING_FUZZ "Build the module under ASan and UBSan, with coverage for make fuzz" OFF)
option(SPARRING_MODULE "Build the Python module, and not only the C libraries" ON)
option(SPARRING_LTO "Optimise across files" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)

if(SPARRING_LTO AND NOT SPARRING_SANITIZE AND NOT SPARRING_FUZZ)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT lto_works)
endif()
function(optimise_across_files target)
  if(lto_works)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  endif()
endfunction()

# What every target of ours shares. Floats must round as the real games' do, so nothing is fused.
add_library(sparring_core INTERFACE)
target_include_directories(sparring_core INTERFACE native)
target_link_libraries(sparring_core INTERFACE Threads::Threads)
if(MSVC)
  # The three warnings are of narrowing conversions, which -Wall leaves out too.
  target_compile_options(sparring_core INTERFACE
    /W3 /wd4244 /wd4267 /wd4305 /utf-8 /bigobj /fp:precise $<$<BOOL:${SPARRING_WERROR}>:/WX>
    "$<$<CXX_COMPILER_ID:MSVC>:/MP;/constexpr:steps10000000>"
    $<$<CXX_COMPILER_ID:Clang>:/clang:-ffp-contract=off>)
  # Without it, std::mutex crashes in a process that has loaded an older msvcp140.dll.
  target_compile_definitions(sparring_core INTERFACE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
  target_compile_options(sparring_core INTERFACE
    -Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${SPARRING_WERROR}>:-Werror>
    # These change no value, and let a loop with a square root or a choice be vectorised.
    -fno-math-errno -fno-trapping-math)
endif()
if(MINGW)
  target_link_options(sparring_core INTERFACE -static)  # Python does not look for DLLs on PATH.
endif()
if(SPARRING_SANITIZE OR SPARRING_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  if(SPARRING_FUZZ)
    # Atheris brings the sanitizers' runtime, which has no checks of C++ types.
    list(APPEND sanitizers -fsanitize=fuzzer-no-link -fno-sanitize=function,vptr
      -fno-sanitize-coverage=trace-cmp,stack-depth)
  endif()
  target_compile_options(sparring_core INTERFACE ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  target_compile_definitions(sparring_core INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(sparring_core INTERFACE "$<$<BOOL:${SPARRING_SANITIZE}>:${sanitizers}>")
endif()

# The rules of every game: all of native/ that does not touch Python.
file(GLOB_RECURSE rules CONFIGURE_DEPENDS native/*.cpp)
set(bindings ${rules})
list(FILTER rules EXCLUDE REGEX "/(bindings|kernels/simd)/[^/]+$")
list(FILTER bindings INCLUDE REGEX "/bindings/[^/]+$")
if(NOT SPARRING_SANITIZE)
  list(FILTER rules EXCLUDE REGEX "/library/[^/]+$")
endif()
add_library(sparring_rules STATIC ${rules})
target_link_libraries(sparring_rules PUBLIC sparring_core)
optimise_across_files(sparring_rules)

# The kernels, once for each instruction set. native/core/kernels/level.h picks one at run time.
file(GLOB kernels CONFIGURE_DEPENDS native/core/kernels/simd/*.cpp)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" is_x86)
set(levels Baseline)
if(is_x86)
  list(APPEND levels Avx2 Avx512)
endif()
if(MSVC)
  set(Avx2_flags /arch:AVX2)
  set(Avx512_flags /arch:AVX512)
else()
  # GCC for Windows does not align the stack for wide vectors: GCC bug 54412.
  set(Avx2_flags -mavx2 -mfma -mbmi
    $<$<AND:$<BOOL:${MINGW}>,$<CXX_COMPILER_ID:GNU>>:-Wa$<COMMA>-muse-unaligned-vector-move>)
  set(Avx512_flags ${Avx2_flags} -mavx512f)
  # A square root that may set errno is not vectorised.
  set_source_files_properties(native/core/kernels/simd/adam.cpp
    PROPERTIES COMPILE_OPTIONS -fno-math-errno)
endif()
foreach(level ${levels})
  add_library(kernels_${level} OBJECT ${kernels})
  target_link_libraries(kernels_${level} PRIVATE sparring_core)
  target_compile_options(kernels_${level} PRIVATE ${${level}_flags})
  target_compile_definitions(kernels_${level} PRIVATE SPARRING_LEVEL=${level} SPARRING_LEVEL_${level})
  target_sources(sparring_rules PRIVATE $<TARGET_OBJECTS:kernels_${level}>)
endforeach()

if(SPARRING_SANITIZE)
  file(GLOB checks CONFIGURE_DEPENDS tests/native/*.cpp)
  foreach(source ${checks})
    cmake_path(GET source STEM check)
    add_executable(${check} ${source})
    target_link_libraries(${check} PRIVATE sparring_rules)
  endforeach()
  return()
endif()

# A deployed game's plain C library, for a Python that cannot import the module.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT SPARRING_FUZZ)
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-static-libstdc++;-static-libgcc" has_static_runtime)
  if(has_static_runtime)
    set(self_contained
      -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections -s)
  else()
    message(WARNING "There is no static C++ library (libstdc++-static on Fedora), so exporting a "
      "Kaggle submission from this build may need the kaggle extra.")
  endif()
endif()
file(GLOB libraries CONFIGURE_DEPENDS LIST_DIRECTORIES true native/*/library)
foreach(folder ${libraries})
  cmake_path(GET folder PARENT_PATH game)
  cmake_path(GET game FILENAME game)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_library(sparring_${game} SHARED ${sources})
  target_link_libraries(sparring_${game} PRIVATE sparring_rules)
  set_target_properties(sparring_${game} PROPERTIES PREFIX lib)
  target_link_options(sparring_${game} PRIVATE ${self_contained})
  optimise_across_files(sparring_${game})
  install(TARGETS sparring_${game} LIBRARY DESTINATION . RUNTIME DESTINATION .)
endforeach()

# An export compiles Orbit Wars' library again from these, if Kaggle cannot load this build.
install(DIRECTORY native/core native/orbit DESTINATION _sparring_native-sources COMPONENT sources
  FILES_MATCHING PATTERN *.cpp PATTERN *.h PATTERN bindings EXCLUDE PATTERN kernels EXCLUDE)

if(NOT SPARRING_MODULE)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_sparring_native NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(_sparring_native PRIVATE sparring_rules)
optimise_across_files(_sparring_native)
install(TARGETS _sparring_native LIBRARY DESTINATION .)

# A digest of what the module was built from, by which a cluster's nodes compare their engines.
install(CODE "set(native [[${CMAKE_CURRENT_SOURCE_DIR}/native]])")
install(CODE "set(digest_file [[${CMAKE_CURRENT_BINARY_DIR}/_sparring_native.digest]])")
install(CODE [[
  file(GLOB_RECURSE sources "${native}/*.cpp" "${native}/*.h")
  set(digest "")
  foreach(source IN LISTS sources)
    file(READ "${source}" text)
    string(SHA256 digest "${digest}${text}")
  endforeach()
  file(WRITE "${digest_file}" "${digest}")
]])
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_sparring_native.digest" DESTINATION .)

if(SPARRING_FUZZ OR CMAKE_CROSSCOMPILING)
  return()  # Writing the stubs imports the module, which this Python cannot.
endif()
set(stubs "${CMAKE_CURRENT_BINARY_DIR}/stubs")
add_custom_command(TARGET _sparring_native POST_BUILD VERBATIM
  COMMAND "${Python_EXECUTABLE}" -m nanobind.stubgen --quiet --recursive --module _sparring_native
    --import $<TARGET_FILE_DIR:_sparring_native> --output-dir "${stubs}")
install(DIRECTORY "${stubs}/_sparring_native/" DESTINATION _sparring_native-stubs)
