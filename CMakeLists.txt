cmake_minimum_required(VERSION 3.22)
project(worldhost VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Headless host for Unreal-style game managers written in Lua")

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WORLDHOST_LUA REQUIRED IMPORTED_TARGET lua5.4)

set(can_test OFF)
if(PROJECT_IS_TOP_LEVEL)
  pkg_check_modules(CHECK QUIET IMPORTED_TARGET check)
  find_program(BUSTED busted)
  find_program(LUA lua5.4)
  if(CHECK_FOUND AND BUSTED AND LUA)
    set(can_test ON)
  endif()
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

option(WORLDHOST_COMMAND "Build the command and the Lua module" ${PROJECT_IS_TOP_LEVEL})
option(WORLDHOST_INSTALL "Make install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(WORLDHOST_TESTS "Build the tests, which need Check and busted" ${can_test})
option(WORLDHOST_WERROR "Treat warnings as errors" OFF)
option(WORLDHOST_LTO "Optimize at link time in GCC release builds" ${PROJECT_IS_TOP_LEVEL})
set(WORLDHOST_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

include(src/cmake/flags.cmake)
include(src/cmake/embed.cmake)

# A layer is an object library of the C files in its folders.
function(worldhost_add_layer name)
  list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE worldhost_flags worldhost_internal_headers)
  target_compile_options(${name} PRIVATE -fPIC -fvisibility=hidden -ffunction-sections
                         -fdata-sections ${lto_compile_flags})
endfunction()

worldhost_add_layer(worldhost_base_layer src/base src/platform)
worldhost_add_layer(worldhost_core_layer src/core)
worldhost_add_layer(worldhost_api_layer src/api)
worldhost_add_layer(worldhost_store_layer src/store)
worldhost_add_layer(worldhost_bindings_layer bindings)
worldhost_embed_lua(worldhost_bindings_layer)
target_include_directories(worldhost_bindings_layer SYSTEM PRIVATE ${WORLDHOST_LUA_INCLUDE_DIRS})

set(core_layers worldhost_base_layer worldhost_core_layer worldhost_api_layer)
set(all_layers ${core_layers} worldhost_store_layer worldhost_bindings_layer)

# Links a product that exports only what its version script in src/cmake lists.
function(worldhost_link_product target exports)
  set(script "${PROJECT_SOURCE_DIR}/src/cmake/${exports}")
  target_link_libraries(${target} PRIVATE worldhost_flags ${ARGN} m)
  target_link_options(${target} PRIVATE ${lto_link_flags}
                      "LINKER:--version-script=${script},--gc-sections,--as-needed")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${script}")
endfunction()

function(worldhost_add_library target export_name file_name)
  add_library(${target} SHARED)
  add_library(worldhost::${export_name} ALIAS ${target})
  worldhost_link_product(${target} library.map ${ARGN})
  target_include_directories(${target} PUBLIC
                             "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/include>")
  set_target_properties(${target} PROPERTIES
                        EXPORT_NAME ${export_name} OUTPUT_NAME ${file_name}
                        VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

worldhost_add_library(worldhost_core_library core worldhost-core ${core_layers})
worldhost_add_library(worldhost_library worldhost worldhost ${all_layers} PkgConfig::WORLDHOST_LUA)

if(WORLDHOST_COMMAND)
  # Lua comes from the interpreter that loads the module; linking it would make a second copy.
  add_library(worldhost_module MODULE)
  worldhost_link_product(worldhost_module module.map ${all_layers})
  set_target_properties(worldhost_module PROPERTIES OUTPUT_NAME worldhost PREFIX "")

  pkg_check_modules(WORLDHOST_JSON REQUIRED jansson)
  pkg_check_modules(WORLDHOST_EDIT REQUIRED IMPORTED_TARGET libedit)
  worldhost_add_layer(worldhost_command_layer src/command)
  target_include_directories(worldhost_command_layer SYSTEM PRIVATE ${WORLDHOST_EDIT_INCLUDE_DIRS}
                             ${WORLDHOST_JSON_INCLUDE_DIRS} ${WORLDHOST_LUA_INCLUDE_DIRS})
  worldhost_embed_template(worldhost_command_layer)

  # Static Lua is faster, and its symbols are exported so that Lua's C modules load. Each shared
  # library less shortens the start.
  find_library(WORLDHOST_STATIC_LUA liblua5.4.a HINTS ${WORLDHOST_LUA_LIBRARY_DIRS} REQUIRED)
  find_library(WORLDHOST_JANSSON NAMES libjansson.a jansson HINTS ${WORLDHOST_JSON_LIBRARY_DIRS})
  add_executable(worldhost)
  worldhost_link_product(worldhost command.map worldhost_command_layer ${all_layers}
                         ${WORLDHOST_JANSSON} PkgConfig::WORLDHOST_EDIT ${CMAKE_DL_LIBS})
  # Lua goes first, so that changes to our code do not shift its interpreter loop: that alone moves
  # a node's time by a tenth.
  target_link_options(worldhost PRIVATE "LINKER:-E,--exclude-libs=libjansson.a"
                      "LINKER:--whole-archive,${WORLDHOST_STATIC_LUA},--no-whole-archive")
endif()

if(WORLDHOST_INSTALL)
  include(src/cmake/install.cmake)
endif()

if(WORLDHOST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
