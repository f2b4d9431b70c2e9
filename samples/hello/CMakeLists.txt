# A project in QBE alone.
cmake_minimum_required(VERSION 3.25)
project(hello NONE)
find_package(QBE REQUIRED)
enable_language(QBE)

add_executable(hello main.ssa)

enable_testing()
add_test(NAME greets COMMAND hello)
set_tests_properties(greets PROPERTIES PASS_REGULAR_EXPRESSION "^Hello from QBE!")
