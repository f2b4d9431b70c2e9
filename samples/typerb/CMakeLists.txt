cmake_minimum_required(VERSION 3.25)
project(typerb NONE)
find_package(QBE REQUIRED)
enable_language(QBE)
include(../common/Expect.cmake)

# Whatever links the language's runtime gets qbecc's tiny one in place of a C library.
add_library(runtime OBJECT runtime.ssa)
target_link_options(runtime INTERFACE --runtime=tiny)

foreach(name IN ITEMS hello calls strings)
    add_executable(${name})
    qbe_generate(${name} SOURCES programs/${name}.trb COMMAND trbc FRONT_END_PROJECT compiler)
    target_link_libraries(${name} PRIVATE runtime)
endforeach()

expect(hello PROGRAM hello PRINTS "Hello, world!")
expect(calls PROGRAM calls PRINTS one two two three STATUS 42)
expect(strings PROGRAM strings PRINTS "again\n" "\"quoted\"\t100% \\ #1" "naïve" lines again)

expect(no_libc COMMAND "${CMAKE_NM}" $<TARGET_FILE:hello> MATCHES "T typerb.puts" LACKS " U |libc")
expect(shared_literals COMMAND $<TARGET_FILE:trbc> programs/strings.trb
    MATCHES "^data .string.0 = align 8 { l 5, b \"again\", b 0 }\n.*string.0.*string.0" LACKS "again.*again")

expect_refusal(trbc refused/integer.trb 2:8 "'puts' takes String, not Integer")
expect_refusal(trbc refused/unterminated.trb 2:8 "this string is never closed")
expect_refusal(trbc refused/result.trb 2:3 "'main' returns Integer, not String")
