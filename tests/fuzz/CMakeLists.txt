# libFuzzer targets. They need Clang, and a build whose CMAKE_CXX_FLAGS have -fsanitize=fuzzer-no-link.
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    return()
endif()

add_executable(il_fuzzer il_fuzzer.cpp)
target_link_libraries(il_fuzzer PRIVATE QBE::backend)
target_link_options(il_fuzzer PRIVATE -fsanitize=fuzzer)
