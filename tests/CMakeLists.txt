# Labels: unit, driver, il, fuzz, bench, and whatever the subfolders add. A script that cannot run exits with 77.
find_package(Threads REQUIRED)
include(GoogleTest)

# Test code is mostly assertions, which take far longer to optimise than to run.
function(qbecc_test_code target)
    target_compile_options(${target} PRIVATE -O0)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endfunction()

add_library(qbecc_test_support STATIC support/sandbox.cpp)
qbecc_test_code(qbecc_test_support)
target_include_directories(qbecc_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(qbecc_test_support PRIVATE
    QBECC_BINARY_DIR="${PROJECT_BINARY_DIR}" QBECC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One GoogleTest program, FOLDER_tests, out of all the files in a folder.
function(qbecc_google_tests folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(NOT sources)
        return()
    endif()
    add_executable(${folder}_tests ${sources})
    qbecc_test_code(${folder}_tests)
    if(QBECC_PRECOMPILE_HEADERS)
        target_precompile_headers(${folder}_tests PRIVATE <gtest/gtest.h>)
    endif()
    target_link_libraries(${folder}_tests PRIVATE qbecc_test_support GTest::gtest_main Threads::Threads ${ARGN})
    gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
        PROPERTIES LABELS ${folder} TIMEOUT 300)
endfunction()

qbecc_google_tests(unit QBE::backend)
if(TARGET unit_tests)
    target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/backend)
endif()
qbecc_google_tests(driver)
if(TARGET driver_tests)
    add_dependencies(driver_tests qbecc)
endif()

function(qbecc_script_test name label script)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/${script}
        --qbecc ${PROJECT_BINARY_DIR}/bin/qbecc ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

file(GLOB toolchain_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/toolchains/*.toml)
set(triples)
foreach(file IN LISTS toolchain_files)
    cmake_path(GET file STEM LAST_ONLY triple)
    list(APPEND triples ${triple})
endforeach()

foreach(place IN ITEMS text interpreter LISTS triples)
    qbecc_script_test(il.${place} il run_il.py -j1 --on ${place})
endforeach()
qbecc_script_test(il.runner il check_runner.py)
qbecc_script_test(il.native il run_native.py)
foreach(triple IN LISTS triples)
    if(NOT triple MATCHES "^wasm")
        qbecc_script_test(names.${triple} il run_names.py --on ${triple})
        qbecc_script_test(debugging.${triple} debugging run_debugging.py --on ${triple})
    endif()
endforeach()

foreach(triple IN LISTS triples)
    qbecc_script_test(fuzz.programs.${triple} fuzz run_fuzz.py -j1 --on ${triple} --count 150)
    if(triple MATCHES "^(x86_64|aarch64)-(linux|w64)")
        qbecc_script_test(fuzz.vectors.${triple} fuzz run_fuzz.py -j1 --on ${triple} --count 300 -O2 --focus vector_loop)
    endif()
    qbecc_script_test(fuzz.abi.${triple} fuzz run_abi_fuzz.py -j1 --on ${triple} --count 50)
endforeach()
qbecc_script_test(fuzz.programs.interpreter fuzz run_fuzz.py -j1 --on interpreter --seed 1000 --count 300)

# The benchmarks at their smallest, for the outputs that they check and not for their times.
foreach(triple IN LISTS triples)
    set(options --on ${triple} --scale 1 --quick --peers none --folder ${CMAKE_CURRENT_BINARY_DIR}/bench/${triple})
    qbecc_script_test(bench.kernels.${triple} bench run_bench.py speed --only kernels ${options})
endforeach()
qbecc_script_test(bench.shapes bench run_bench.py shapes --scale 2 --folder ${CMAKE_CURRENT_BINARY_DIR}/bench)

add_executable(compile_many EXCLUDE_FROM_ALL bench/compile_many.cpp)
target_link_libraries(compile_many PRIVATE QBE::backend)

file(GLOB subfolder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(file IN LISTS subfolder_lists)
    cmake_path(GET file PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
