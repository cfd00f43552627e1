add_executable(bench_baseline baseline.c)
target_link_libraries(bench_baseline PRIVATE worldhost_flags ${WORLDHOST_STATIC_LUA} m ${CMAKE_DL_LIBS})
target_include_directories(bench_baseline SYSTEM PRIVATE ${WORLDHOST_LUA_INCLUDE_DIRS})

add_executable(bench_api api.c)
target_link_libraries(bench_api PRIVATE worldhost::worldhost worldhost_flags)

add_executable(bench_growth growth/rows.c)
target_link_libraries(bench_growth PRIVATE worldhost::worldhost worldhost_flags PkgConfig::WORLDHOST_LUA)
