cmake_minimum_required(VERSION 3.25)
project(slots NONE)
find_package(QBE REQUIRED)
enable_language(QBE)
include(../common/Expect.cmake)

foreach(name IN ITEMS order constants frame)
    add_executable(${name})
    qbe_generate(${name} SOURCES programs/${name}.slots COMMAND slotc FRONT_END_PROJECT compiler)
endforeach()

set(destructors PRINTS 3 2 12 4 50 6 5 11 1 STATUS 11)
expect(order.compiled PROGRAM order ${destructors})
expect(order.evaluated COMMAND $<TARGET_FILE:slotc> --evaluate programs/order.slots ${destructors})

expect(constants PROGRAM constants PRINTS 25 625)
expect(constants.are_data COMMAND $<TARGET_FILE:slotc> programs/constants.slots MATCHES "constant.square = [^\n]*l 625")

# One buffer's worth and three, with less than 200 bytes for all else.
expect(frame PROGRAM frame MATCHES "^10[01][0-9][0-9]\n30[01][0-9][0-9]\n$")

expect_refusal(slotc refused/dead_edge.slots 4:21 "'use' needs 'result', which is dead here")
expect_refusal(slotc refused/dead_use.slots 7:12 "'result' is dead here")
expect_refusal(slotc refused/misordered.slots 13:10 "'done' lists 'old' after 'young', which is younger")
expect_refusal(slotc refused/fault.slots 2:18 "'read_third' cannot be evaluated: [^\n]*hlt[^\n]*")
