pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
find_package(Threads REQUIRED)
find_program(BUSTED busted REQUIRED)
find_program(LUA lua5.4 REQUIRED)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE worldhost_flags worldhost_internal_headers m
                      Threads::Threads)
target_include_directories(test_settings INTERFACE support)
target_compile_definitions(test_settings INTERFACE WH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_options(test_settings INTERFACE ${quick_link_flags})

# The layers as archives, in which a test reaches the symbols that the shared libraries hide.
add_library(core_archive STATIC $<TARGET_OBJECTS:worldhost_base_layer>
            $<TARGET_OBJECTS:worldhost_core_layer> $<TARGET_OBJECTS:worldhost_api_layer>)
target_link_libraries(core_archive INTERFACE test_settings)
add_library(store_archive STATIC $<TARGET_OBJECTS:worldhost_base_layer>
            $<TARGET_OBJECTS:worldhost_store_layer>)
target_link_libraries(store_archive INTERFACE test_settings)
add_library(lua_archive STATIC)
target_link_libraries(lua_archive PRIVATE ${all_layers})
target_link_libraries(lua_archive INTERFACE test_settings PkgConfig::WORLDHOST_LUA)
set_target_properties(core_archive store_archive lua_archive PROPERTIES LINKER_LANGUAGE C)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC test_settings PkgConfig::CHECK)
target_include_directories(test_support SYSTEM PRIVATE ${WORLDHOST_LUA_INCLUDE_DIRS})

set(test_environment
    "WORLDHOST=${PROJECT_BINARY_DIR}/worldhost"
    "WORLDHOST_SOURCE_DIR=${PROJECT_SOURCE_DIR}"
    "WORLDHOST_BUILD_DIR=${PROJECT_BINARY_DIR}"
    "WORLDHOST_SANITIZE=${WORLDHOST_SANITIZE}"
    "LUA_CPATH=${PROJECT_BINARY_DIR}/?.so\;\;"
    "LUA_PATH=${CMAKE_CURRENT_SOURCE_DIR}/support/?.lua\;\;"
    "LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp"
    "CK_DEFAULT_TIMEOUT=300")

# A sanitized module needs its runtime loaded first. Unlike LD_PRELOAD, `ld.so --preload` does not
# pass it on to the programs that a spec starts.
if(WORLDHOST_SANITIZE MATCHES "address" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/bin/lua5.4")
  file(WRITE "${wrapper}" "#!/bin/sh\nexec ld.so --preload '${asan_runtime}' '${LUA}' \"$@\"\n")
  file(CHMOD "${wrapper}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()

function(add_project_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${test_environment}"
                       ENVIRONMENT_MODIFICATION
                       "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/bin")
endfunction()

# Each FOLDER/test_NAME.c is the program FOLDER_NAME. The folder's other C files are its helpers.
function(add_check_programs folder archive)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  set(libraries test_support ${archive})
  if(helpers)
    add_library(${folder}_helpers STATIC ${helpers})
    target_link_libraries(${folder}_helpers PUBLIC ${libraries})
    list(PREPEND libraries ${folder}_helpers)
  endif()
  foreach(source IN LISTS programs)
    string(REGEX REPLACE ".*/test_(.*)\\.c" "\\1" name "${source}")
    add_executable(${folder}_${name} "${source}")
    target_link_libraries(${folder}_${name} PRIVATE ${libraries})
    add_project_test(${folder}/${name} ${folder}_${name})
  endforeach()
endfunction()

function(add_specs folder)
  file(GLOB specs CONFIGURE_DEPENDS ${folder}/*_spec.lua)
  foreach(spec IN LISTS specs)
    string(REGEX REPLACE ".*/(.*)_spec\\.lua" "\\1" name "${spec}")
    add_project_test(${folder}/${name} "${BUSTED}" --lua=lua5.4 "${spec}")
  endforeach()
endfunction()

add_check_programs(base core_archive)
add_check_programs(core core_archive)
add_check_programs(store store_archive)
add_check_programs(bindings lua_archive)
add_check_programs(embed lua_archive)
add_specs(spec)
add_specs(cli)
# Instrumented libraries would need their runtime in every consumer.
if(NOT WORLDHOST_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES "--coverage")
  add_specs(package)
endif()

add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(../docs/examples examples)
