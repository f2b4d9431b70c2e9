# The first step of enable_language(QBE), run once for a build tree: find the compiler and its tools.
include("${CMAKE_CURRENT_LIST_DIR}/QBEDriver.cmake")

_qbe_find_compiler()
_qbe_ask_driver()

# A toolchain file that was written for C does not know of us, and code for the host would be wrong.
if(CMAKE_CROSSCOMPILING AND _qbe_native AND NOT CMAKE_QBE_COMPILER_TARGET)
    if(NOT CMAKE_SYSTEM_NAME STREQUAL _qbe_system)
        message(FATAL_ERROR "To build QBE sources for ${CMAKE_SYSTEM_NAME}, set CMAKE_QBE_COMPILER_TARGET. "
            "'qbecc --list-targets' lists the choices.")
    elseif(CMAKE_SYSTEM_PROCESSOR AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL _qbe_processor)
        string(REPLACE "${_qbe_processor}" "${CMAKE_SYSTEM_PROCESSOR}" CMAKE_QBE_COMPILER_TARGET "${_qbe_target}")
        _qbe_ask_driver()
    endif()
endif()

if(_qbe_missing_assembler OR _qbe_missing_linker)
    message(FATAL_ERROR "qbecc lacks a tool:\n ${_qbe_missing_assembler}\n ${_qbe_missing_linker}")
endif()
message(STATUS "The QBE compiler identification is QBECC ${_qbe_version} (${_qbe_target})")

# Take ar, strip and the like from the family that the assembler belongs to.
function(_qbe_find_binary_tools)
    set(_CMAKE_PROCESSING_LANGUAGE QBE)
    if(_qbe_assembler)
        list(GET _qbe_assembler 0 assembler)
    endif()
    if(assembler MATCHES "llvm-mc[^/]*$")
        file(REAL_PATH "${assembler}" assembler)
        cmake_path(GET assembler PARENT_PATH folder)
        foreach(tool IN ITEMS ar ranlib strip nm objcopy objdump install-name-tool)
            string(MAKE_C_IDENTIFIER "CMAKE_${tool}" variable)
            string(TOUPPER "${variable}" variable)
            find_program(${variable} llvm-${tool} HINTS "${folder}" NO_CMAKE_FIND_ROOT_PATH)
        endforeach()
    elseif(assembler MATCHES "([^/]+-)as$")
        set(_CMAKE_TOOLCHAIN_PREFIX "${CMAKE_MATCH_1}")
    elseif(_qbe_format STREQUAL "wasm")
        set(CMAKE_STRIP "" CACHE FILEPATH "There is nothing to strip from a module")
    endif()
    include(CMakeFindBinUtils)
endfunction()
_qbe_find_binary_tools()

if(_qbe_format STREQUAL "elf")
    set(CMAKE_EXECUTABLE_FORMAT ELF CACHE INTERNAL "Executable file format")
elseif(_qbe_format STREQUAL "macho")
    set(CMAKE_EXECUTABLE_FORMAT MACHO CACHE INTERNAL "Executable file format")
endif()

set(CMAKE_QBE_COMPILER_ENV_VAR QBECC)
configure_file("${CMAKE_CURRENT_LIST_DIR}/CMakeQBECompiler.cmake.in" "${CMAKE_PLATFORM_INFO_DIR}/CMakeQBECompiler.cmake"
    @ONLY)
