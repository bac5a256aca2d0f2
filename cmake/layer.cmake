# Compiles each folder of a target as one unit, so that heavy headers are parsed once per folder.
function(calve_unity_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

function(calve_test_program name library)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PRIVATE tests)
  target_link_libraries(${name} PRIVATE ${library})
  target_compile_options(${name} PRIVATE -O0)  # Tests cost more to optimise than to run.
  calve_unity_by_folder(${name})
endfunction()

add_custom_target(unit_tests)

function(calve_unit_test name library)
  calve_test_program(${name}_test ${library} ${ARGN})
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main GTest::gmock)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/leaks.supp)
endfunction()

# Makes the library calve_<name> from src/<name>, and the program <name>_test from tests/<name>/*_test.cc. The
# library is static unless SHARED is among the arguments.
function(calve_layer name)
  cmake_parse_arguments(layer SHARED "" "" ${ARGN})
  set(kind STATIC)
  if(layer_SHARED)
    set(kind SHARED)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(calve_${name} ${kind} ${sources})
  target_include_directories(calve_${name} PUBLIC src include)
  target_link_libraries(calve_${name} PUBLIC ${layer_UNPARSED_ARGUMENTS})
  calve_unity_by_folder(calve_${name})

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/${name}/*_test.cc)
  if(tests)
    calve_unit_test(${name} calve_${name} ${tests})
  endif()
endfunction()

enable_testing()
