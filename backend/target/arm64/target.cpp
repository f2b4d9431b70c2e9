// The AArch64 targets.
#include "codegen/emit/assembly.hpp"
#include "target/arm64/arm64.hpp"

namespace qbecc::arm64 {
namespace {

// clang-format off
constexpr Register allocation_order[] = {
    x(8), x(9), x(10), x(11), x(12), x(13), x(14), x(15), x(17), x(7), x(6), x(5), x(4), x(3), x(2), x(1), x(0),
    x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
    v(16), v(17), v(18), v(19), v(20), v(21), v(22), v(23), v(24), v(25), v(26), v(27), v(28), v(29),
    v(7), v(6), v(5), v(4), v(3), v(2), v(1), v(0),
    v(8), v(9), v(10), v(11), v(12), v(13), v(14), v(15),
};
// clang-format on

constexpr RegisterSet span_of(Register first, Register last) { return (set_of(last) << 1) - set_of(first); }

constexpr Machine machine_for(const ObjectFormat& format, const Convention& convention) {
    return {
        .format = format,
        .convention = convention,
        .allocation_order = allocation_order,
        .callee_saved = span_of(x(19), x(28)) | span_of(v(8), v(15)),
        .half_saved = span_of(v(8), v(15)),
        .frame_pointer = frame_pointer,
        .call_target = x(17),
        .block_move_size = 16,
        .function_alignment = ".p2align 4\n",
        .aligns_loops = true,
        .opcode_name = opcode_name,
        .register_name = register_name,
        .make_selector = make_selector,
        .make_emitter = make_emitter,
    };
}

constexpr Machine linux_machine = machine_for(elf_format, standard_convention);
constexpr Machine apple_machine = machine_for(mach_o_format, apple_convention);

constexpr TargetTraits traits{
    .integer_registers = 27,
    .float_registers = 30,
    .has_rotate = true,
    .has_byte_swap = true,
    .has_multiply_high = true,
    .has_scaled_index = true,
    .has_tail_calls = true,
    .vector_cost = vector_cost,
};

} // namespace

constinit const Target linux_target{"aarch64-linux-gnu", "arm64", traits, native_generator<linux_machine>};
constinit const Target apple_target{"arm64-apple-darwin", "arm64_apple", traits, native_generator<apple_machine>};

} // namespace qbecc::arm64
