add_executable(example_minimal minimal/main.c)
target_link_libraries(example_minimal PRIVATE worldhost::worldhost worldhost_flags)

pkg_check_modules(SDL QUIET IMPORTED_TARGET sdl2 SDL2_ttf)
if(SDL_FOUND)
  add_executable(example_window window/main.c)
  target_link_libraries(example_window PRIVATE worldhost::worldhost worldhost_flags PkgConfig::SDL)
endif()
