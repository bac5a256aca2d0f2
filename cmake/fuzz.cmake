# The targets in tests/fuzz: under libFuzzer in the fuzz preset, and otherwise as a test over their seeds and findings.
file(GLOB fuzz_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/fuzz/*.cc)

if(CALVE_FUZZ)
  list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cc$")
  # The variant codec is all that is needed of the data layer, which is slow to build.
  calve_test_program(calve_fuzz calve_spec ${fuzz_sources} src/data/output/json_text.cc
    src/data/variant/encoding.cc src/data/variant/from_json.cc src/data/variant/to_json.cc)
  target_link_options(calve_fuzz PRIVATE -fsanitize=fuzzer)
else()
  calve_unit_test(fuzz calve_data ${fuzz_sources})
  target_compile_definitions(fuzz_test PRIVATE CALVE_FINDINGS="${PROJECT_SOURCE_DIR}/tests/fuzz/findings")
endif()
