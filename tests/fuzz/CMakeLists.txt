# libFuzzer targets. They need Clang, and a build whose CMAKE_CXX_FLAGS have -fsanitize=fuzzer-no-link.
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    return()
endif()

add_custom_target(fuzzers)
foreach(fuzzer il_fuzzer command_line_fuzzer toolchain_fuzzer)
    add_executable(${fuzzer} ${fuzzer}.cpp)
    target_link_libraries(${fuzzer} PRIVATE qbecc_driver)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${fuzzer})
endforeach()
target_link_libraries(command_line_fuzzer PRIVATE qbecc_test_support)
