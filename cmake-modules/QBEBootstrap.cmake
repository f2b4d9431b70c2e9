# qbecc within another project, by FetchContent or add_subdirectory. A language can be enabled only once its compiler
# exists, so qbecc is built for the host and installed into the build tree now, while CMake is configuring.
set(QBECC_BOOTSTRAP_OPTIONS "" CACHE STRING "Options for the CMake that configures qbecc")
set(QBECC_BOOTSTRAP_DIR "${CMAKE_CURRENT_BINARY_DIR}-host" CACHE PATH "Where qbecc is built")

set(build "${QBECC_BOOTSTRAP_DIR}")
set(prefix "${CMAKE_CURRENT_BINARY_DIR}-install")

function(_qbe_bootstrap_step)
    execute_process(COMMAND "${CMAKE_COMMAND}" ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
    if(NOT status EQUAL 0)
        string(REPLACE "\n" "\n  " log "  ${log}")
        message(FATAL_ERROR "qbecc could not be built. It needs a C++20 compiler, cxxopts and toml++.\n${log}")
    endif()
endfunction()

message(STATUS "Building qbecc for this machine")
cmake_host_system_information(RESULT processors QUERY NUMBER_OF_LOGICAL_CORES)
_qbe_bootstrap_step(-S "${CMAKE_CURRENT_SOURCE_DIR}" -B "${build}" -G "${CMAKE_GENERATOR}" -DCMAKE_TOOLCHAIN_FILE=
    -DQBECC_BUILD_TESTS=OFF "-DCMAKE_INSTALL_PREFIX=${prefix}" ${QBECC_BOOTSTRAP_OPTIONS})
_qbe_bootstrap_step(--build "${build}" --config Release --parallel ${processors})
_qbe_bootstrap_step(--install "${build}" --config Release)

set(QBE_DIR "${prefix}/share/cmake/QBE" CACHE PATH "The directory of QBEConfig.cmake" FORCE)
find_package(QBE REQUIRED CONFIG GLOBAL)
set(CMAKE_MODULE_PATH "${CMAKE_MODULE_PATH}" PARENT_SCOPE)
