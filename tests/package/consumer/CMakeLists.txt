# A program outside the project, which gets worldhost from an install prefix or from a git URL.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(WORLDHOST_URL)
  include(FetchContent)
  FetchContent_Declare(worldhost GIT_REPOSITORY "${WORLDHOST_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(worldhost)
else()
  find_package(worldhost 0.1 REQUIRED)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE worldhost::worldhost)
add_executable(core_consumer main.cpp)
target_link_libraries(core_consumer PRIVATE worldhost::core)
target_compile_definitions(core_consumer PRIVATE WITHOUT_LUA)
