// The x86-64 targets.
#include "codegen/emit/assembly.hpp"
#include "target/amd64/amd64.hpp"

namespace qbecc::amd64 {
namespace {

// Registers that need no prefix byte come first.
constexpr Register system_v_order[] = {
    rax,    rdx,    rcx,    rsi,    rdi,    r8,      r9,      r10,     r11,     rbx,
    rbp,    r14,    r15,    r13,    r12,    xmm(0),  xmm(1),  xmm(2),  xmm(3),  xmm(4),
    xmm(5), xmm(6), xmm(7), xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13), xmm(14),
};

// xmm5 is the emitter's scratch register.
constexpr Register microsoft_order[] = {
    rax,    rdx,    rcx,    r8,     r9,      r10,     r11,     rbx,     rsi,     rdi,
    rbp,    r14,    r15,    r13,    r12,     xmm(0),  xmm(1),  xmm(2),  xmm(3),  xmm(4),
    xmm(6), xmm(7), xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13), xmm(14), xmm(15),
};

constexpr RegisterSet system_v_saved = set_of(rbx, rbp, r12, r13, r14, r15);
constexpr RegisterSet microsoft_saved = system_v_saved | set_of(rsi, rdi) | (2 * set_of(xmm(15)) - set_of(xmm(6)));

enum class System : uint8_t { Linux, Apple, Windows };

constexpr Machine machine_for(System system, const ObjectFormat& format) {
    bool is_windows = system == System::Windows;
    return {
        .format = format,
        .convention = is_windows ? microsoft : system_v,
        .allocation_order = is_windows ? microsoft_order : system_v_order,
        .callee_saved = is_windows ? microsoft_saved : system_v_saved,
        .frame_pointer = rbp,
        .call_target = r11,
        .block_move_size = 16,
        .has_unsigned_conversions = false,
        .frames_one_run = is_windows,
        // Apple's tools walk the chain of frames, and its assembler misreads the unwind data of an epilogue without
        // one.
        .keeps_frame_pointer = system == System::Apple,
        .function_alignment = ".p2align 4\n",
        .aligns_loops = true,
        .opcode_name = opcode_name,
        .register_name = register_name,
        .make_selector = make_selector,
        .make_emitter = is_windows ? make_windows_emitter : make_emitter,
    };
}

constexpr Machine linux_machine = machine_for(System::Linux, elf_format);
constexpr Machine apple_machine = machine_for(System::Apple, mach_o_format);
constexpr Machine windows_machine = machine_for(System::Windows, coff_format);

constexpr TargetTraits traits{
    .integer_registers = 15,
    .float_registers = 15,
    .integer_select_cost = 1,
    .float_select_cost = 4,
    .has_rotate = true,
    .has_byte_swap = true,
    .has_multiply_high = true,
    .has_scaled_index = true,
    .has_tail_calls = true,
    .vector_cost = vector_cost,
};

} // namespace

constinit const Target linux_target{"x86_64-linux-gnu", "amd64_sysv", traits, native_generator<linux_machine>};
constinit const Target apple_target{"x86_64-apple-darwin", "amd64_apple", traits, native_generator<apple_machine>};
constinit const Target windows_target{"x86_64-w64-windows-gnu", "amd64_win", traits, native_generator<windows_machine>};

} // namespace qbecc::amd64
