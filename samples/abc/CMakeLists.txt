cmake_minimum_required(VERSION 3.25)
project(abc NONE)
find_package(QBE REQUIRED)
enable_language(QBE)
include(../common/Expect.cmake)

function(add_program name argument result)
    add_executable(${name})
    qbe_generate(${name} SOURCES programs/${name}.abc COMMAND abc2il FRONT_END_PROJECT translator)
    expect(${name} PROGRAM ${name} ${argument} PRINTS ${result})

    # The translation is full of local stacks and calls of instructions, and -O2 leaves none of either.
    get_target_property(il ${name} SOURCES)
    set(show_il "${CMAKE_QBE_COMPILER}" --target=${CMAKE_QBE_TARGET_TRIPLE} --emit-il -o - "${il}")
    set(stack "alloc[0-9]")
    set(helper "call [$](cell|[A-Za-z]+(I|_a|_b))[(]")
    expect(${name}.translated COMMAND ${show_il} -O0 MATCHES "${stack}.*${helper}")
    expect(${name}.optimised COMMAND ${show_il} -O2 MATCHES "function w [$]main" LACKS "${stack}|${helper}|volatile")
endfunction()

add_program(nfib 25 242785)
add_program(factorial 20 2432902008176640000)
add_program(divide 87 1203)
add_program(nodes 1000 500500)

expect_refusal(abc2il refused/underflow.abc 3:2 "'addI' reaches below this subroutine's B-stack")
expect_refusal(abc2il refused/growing.abc 4:6 "the stacks should be 0 A and 1 B cells, not 0 and 2")
expect_refusal(abc2il refused/unknown.abc 3:2 "'divI' is not supported")
