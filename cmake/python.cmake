# The Python module, twice: for 3.11, and for the stable ABI of every later Python. It takes its headers from the
# environment in tools/python, so it is built only when asked for.
set(nanobind $ENV{CALVE_PYTHON}/lib/python3.12/site-packages/nanobind)
set_source_files_properties(${nanobind}/src/nb_combined.cpp PROPERTIES GENERATED ON COMPILE_OPTIONS -w)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/python/environment.yml tools/python/oldest.yml)
add_custom_target(calve_python)

function(calve_python_module tag headers)
  set(target calve_python_${tag})
  add_library(${target} MODULE EXCLUDE_FROM_ALL python/module.cc ${nanobind}/src/nb_combined.cpp)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE
    ${headers} ${nanobind}/include ${nanobind}/ext/robin_map/include)
  target_include_directories(${target} PRIVATE include)
  # A domain of our own keeps other nanobind modules, built with another libstdc++, from sharing our state.
  target_compile_definitions(${target} PRIVATE NB_COMPACT_ASSERTIONS NB_DOMAIN=calve ${ARGN})
  target_compile_options(${target} PRIVATE -Os -fno-strict-aliasing)
  target_link_libraries(${target} PRIVATE $<TARGET_FILE:calve_api>)
  add_dependencies(${target} calve_api)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _calve.${tag} LIBRARY_OUTPUT_DIRECTORY python)
  add_dependencies(calve_python ${target})
endfunction()

calve_python_module(abi3 $ENV{CALVE_PYTHON}/include/python3.12 Py_LIMITED_API=0x030C0000)
calve_python_module(cpython-311-x86_64-linux-gnu $ENV{CALVE_PYTHON}/oldest/include/python3.11)
