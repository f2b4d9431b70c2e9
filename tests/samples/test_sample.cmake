# Configures and builds one sample in BUILDS/PLACE, and runs its own tests. PLACE is "native" or a triple.
cmake_minimum_required(VERSION 3.25)

function(run)
    execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(PLACE STREQUAL "native")
    # The front end is one unoptimised translation unit, as it takes far longer to build than to run.
    set(options "-DCMAKE_PREFIX_PATH=${PREFIX}" "-DCMAKE_CXX_COMPILER=${CXX}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER}"
        "-DCMAKE_CXX_FLAGS=$ENV{CXXFLAGS} -Wall -Wextra" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
else()
    execute_process(COMMAND "${PREFIX}/bin/qbecc" --list-targets OUTPUT_VARIABLE targets COMMAND_ERROR_IS_FATAL ANY)
    if(NOT targets MATCHES "${PLACE} [^\n]*, run")
        message(STATUS "Skipped: qbecc --list-targets does not say that programs for ${PLACE} can run here")
        return()
    endif()
    set(options --toolchain "${PREFIX}/share/qbecc/toolchains/${PLACE}.cmake" "-DQBE_HOST_BUILD=${BUILDS}/native")
endif()

# Always from nothing, since no build tool notices that qbecc itself has changed.
set(build "${BUILDS}/${PLACE}")
file(REMOVE_RECURSE "${build}")
run("${CMAKE_COMMAND}" -S "${SOURCE}" -B "${build}" -G "${GENERATOR}" -DCMAKE_QBE_FLAGS=--verify ${options})
run("${CMAKE_COMMAND}" --build "${build}" --parallel 1)
run("${CMAKE_CTEST_COMMAND}" --test-dir "${build}" --output-on-failure --no-tests=error)
