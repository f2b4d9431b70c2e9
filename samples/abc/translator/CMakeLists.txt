cmake_minimum_required(VERSION 3.25)
project(abc2il CXX)
include(../../common/FrontEnd.cmake)

# The machine goes at the head of every translation: only what is in one module can be inlined.
file(READ ../machine.ssa machine)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../machine.ssa)
file(CONFIGURE OUTPUT machine.cpp CONTENT "extern const char machine_il[] = R\"IL(@machine@)IL\";\n" @ONLY)

add_front_end(abc2il main.cpp read.cpp measure.cpp translate.cpp "${CMAKE_CURRENT_BINARY_DIR}/machine.cpp")
