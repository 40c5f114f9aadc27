# The tests spend their time in the library, so optimising them further only slows the build.
add_library(truetile_test_options INTERFACE)
target_compile_options(truetile_test_options INTERFACE $<$<CONFIG:Release>:-O1>)

add_subdirectory(ascend)
add_subdirectory(conformance)

add_executable(truetile_tests
  interp/agreement_test.cc
  interp/control_test.cc
  interp/dealer_test.cc
  interp/double_sums_test.cc
  interp/elements_test.cc
  interp/fixed_point_test.cc
  interp/functions_test.cc
  interp/launch_test.cc
  interp/memory_test.cc
  interp/origins_test.cc
  interp/schedule_test.cc
  interp/series_test.cc
  interp/small_ops_test.cc
  interp/support/array.cc
  interp/support/draft.cc
  interp/support/outcome.cc
  interp/support/recipes.cc
  interp/support/tile_writer.cc
  semantics/text_test.cc
  semantics/verifier_test.cc
)
target_link_libraries(truetile_tests PRIVATE
  truetile_conformance truetile_test_options GTest::gtest_main OpenMP::OpenMP_CXX
)

add_test(NAME truetile_tests COMMAND truetile_tests --gtest_brief=1)
# The tests start more threads than a small machine has cores, where spinning wastes most of the time.
set_tests_properties(truetile_tests PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

# Only the preset fuzz builds the fuzzer. This target gives clang-tidy the flags for it.
add_library(truetile_fuzzer_source OBJECT EXCLUDE_FROM_ALL semantics/parser_fuzzer.cc)
target_link_libraries(truetile_fuzzer_source PRIVATE truetile_semantics)
