# The front ends in samples/, built and tested as users would: each as its own project, against an installed qbecc.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME samples.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(samples.install PROPERTIES LABELS samples FIXTURES_SETUP installed)

function(add_sample_test sample target needs)
    add_test(NAME samples.${sample}.${target} COMMAND ${CMAKE_COMMAND}
        -DSOURCE=${PROJECT_SOURCE_DIR}/samples/${sample} -DBUILDS=${CMAKE_CURRENT_BINARY_DIR}/${sample}
        -DPLACE=${target} -DPREFIX=${prefix} -DGENERATOR=${CMAKE_GENERATOR} -DCXX=${CMAKE_CXX_COMPILER}
        "-DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}" -P ${CMAKE_CURRENT_SOURCE_DIR}/test_sample.cmake)
    set_tests_properties(samples.${sample}.${target} PROPERTIES LABELS samples TIMEOUT 900
        FIXTURES_REQUIRED "${needs}" SKIP_REGULAR_EXPRESSION "-- Skipped: ")
endfunction()

foreach(sample IN ITEMS modula2 abc typerb slots)
    add_sample_test(${sample} native installed)
    set_tests_properties(samples.${sample}.native PROPERTIES FIXTURES_SETUP native_${sample})
    foreach(target IN ITEMS riscv64-linux-gnu loongarch64-linux-gnu)
        add_sample_test(${sample} ${target} "installed;native_${sample}")
    endforeach()
endforeach()

# Never built: it puts the samples in compile_commands.json, for clang-tidy and editors.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*.cpp)
list(FILTER sources EXCLUDE REGEX "/CMakeFiles/")
add_library(sample_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(sample_sources PRIVATE ${PROJECT_SOURCE_DIR}/samples)
target_link_libraries(sample_sources PRIVATE QBE::backend)
