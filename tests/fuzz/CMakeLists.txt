# The same targets under libFuzzer (see scripts/fuzz), or else under a main that replays their inputs.
set(harness ask.c files.c targets.c team.c)
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzer fuzzer.c ${harness})
  target_link_libraries(fuzzer PRIVATE core)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  return()
endif()

# Two files of the library are compiled again, to let edited segments past their checksums.
set(index ${PROJECT_SOURCE_DIR}/src/index)
add_executable(replay replay.c ${harness} ${index}/codec.c ${index}/segment.c
                      "$<FILTER:$<TARGET_OBJECTS:core>,EXCLUDE,/index/(codec|segment)\\.c>")
target_compile_definitions(replay PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION TL_VERSION="${PROJECT_VERSION}")
target_include_directories(replay PRIVATE $<TARGET_PROPERTY:core,INTERFACE_INCLUDE_DIRECTORIES>)
get_target_property(libraries core LINK_LIBRARIES)
target_link_libraries(replay PRIVATE ${libraries})

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz_seeds COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds})
add_test(NAME fuzz_replay COMMAND replay ${seeds} ${CMAKE_CURRENT_SOURCE_DIR}/found)
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)
set_tests_properties(fuzz_replay PROPERTIES FIXTURES_REQUIRED seeds TIMEOUT 300)
