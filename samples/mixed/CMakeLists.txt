# C and QBE in one project. C calls a library in IL, which calls back into C.
cmake_minimum_required(VERSION 3.25)
project(mixed C)
find_package(QBE REQUIRED)
enable_language(QBE)

add_library(integrate integrate.ssa)
add_executable(mixed main.c)
target_link_libraries(mixed PRIVATE integrate)

enable_testing()
add_test(NAME integrates COMMAND mixed)
set_tests_properties(integrates PROPERTIES PASS_REGULAR_EXPRESSION "^pi is about 3.14159")
