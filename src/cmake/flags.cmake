# Compiler settings for the project's own code. None of them reaches a consumer.

add_library(worldhost_flags INTERFACE)
target_compile_definitions(worldhost_flags INTERFACE _XOPEN_SOURCE=700 _DEFAULT_SOURCE)
# Fused multiply-adds would make a seeded run differ between compilers and processors.
target_compile_options(worldhost_flags INTERFACE
                       -ffp-contract=off -fno-plt -falign-functions=64 -falign-loops=32
                       -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                       $<$<BOOL:${WORLDHOST_WERROR}>:-Werror>)
# GCC would zero each small struct with `rep stos`, whose start-up costs more than a whole callback.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(worldhost_flags INTERFACE -mstringop-strategy=libcall)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)

add_library(worldhost_internal_headers INTERFACE)
target_include_directories(worldhost_internal_headers INTERFACE
                           "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/src/include"
                           "${PROJECT_SOURCE_DIR}")

if(WORLDHOST_SANITIZE)
  target_compile_definitions(worldhost_flags INTERFACE LARGEST_SMALL_BLOCK=0)
  target_compile_options(worldhost_flags INTERFACE -fsanitize=${WORLDHOST_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(worldhost_flags INTERFACE -fsanitize=${WORLDHOST_SANITIZE})
endif()

# Fat objects hold machine code too, so the many test programs link without optimizing again.
set(lto_compile_flags "")
set(lto_link_flags "")
set(quick_link_flags "")
if(WORLDHOST_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release"
   AND NOT WORLDHOST_SANITIZE)
  set(lto_compile_flags -flto -ffat-lto-objects -fno-semantic-interposition)
  set(lto_link_flags -flto=auto -ffp-contract=off -fno-semantic-interposition)
  set(quick_link_flags -fno-lto)
endif()
