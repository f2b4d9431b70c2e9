# libFuzzer targets. They link only with Clang, in a build whose CMAKE_CXX_FLAGS have -fsanitize=fuzzer-no-link.
add_custom_target(fuzzers)
foreach(fuzzer il_fuzzer command_line_fuzzer toolchain_fuzzer)
    add_executable(${fuzzer} EXCLUDE_FROM_ALL ${fuzzer}.cpp)
    target_link_libraries(${fuzzer} PRIVATE qbecc_driver)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${fuzzer})
endforeach()
target_link_libraries(command_line_fuzzer PRIVATE qbecc_test_support)
