# A project for any target: it uses only what the tiny runtime has, and nothing in it names a machine.
#
#   cmake -B build --toolchain PREFIX/share/qbecc/toolchains/loongarch64-linux-gnu.cmake
#   cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(primes NONE)
find_package(QBE REQUIRED)
enable_language(QBE)

add_library(sieve sieve.ssa)
add_executable(primes main.ssa)
target_link_libraries(primes PRIVATE sieve)

enable_testing()
add_test(NAME counts COMMAND primes)
set_tests_properties(counts PROPERTIES PASS_REGULAR_EXPRESSION "^There are 9592 primes below 100000")
