# The last step of enable_language(QBE), run once for a build tree: compile and link a program.
if(CMAKE_QBE_COMPILER_FORCED)
    set(CMAKE_QBE_COMPILER_WORKS TRUE)
    return()
endif()

message(CHECK_START "Check for working QBE compiler: ${CMAKE_QBE_COMPILER}")
unset(CMAKE_QBE_COMPILER_WORKS)
try_compile(CMAKE_QBE_COMPILER_WORKS
    SOURCE_FROM_CONTENT check.ssa "export function w $main() {\n@start\n\tret 0\n}\n"
    NO_CACHE OUTPUT_VARIABLE _qbe_output)
if(NOT CMAKE_QBE_COMPILER_WORKS)
    message(CHECK_FAIL "broken")
    file(REMOVE "${CMAKE_PLATFORM_INFO_DIR}/CMakeQBECompiler.cmake")
    string(REPLACE "\n" "\n  " _qbe_output "  ${_qbe_output}")
    message(FATAL_ERROR "The QBE compiler '${CMAKE_QBE_COMPILER}' cannot build a simple program:\n${_qbe_output}")
endif()
message(CHECK_PASS "works")
file(APPEND "${CMAKE_PLATFORM_INFO_DIR}/CMakeQBECompiler.cmake" "\nset(CMAKE_QBE_COMPILER_WORKS TRUE)\n")
unset(_qbe_output)
