#include "target/wasm/code.hpp"

#include <bit>

namespace qbecc::wasm {

bool is_utf8(std::string_view text) {
    constexpr uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    for (size_t i = 0; i < text.size();) {
        auto lead = static_cast<uint8_t>(text[i++]);
        int length = std::countl_one(lead);
        if (length == 0) continue;
        if (length == 1 || length > 4) return false;
        uint32_t point = lead & 0x7fU >> length;
        for (int rest = length - 1; rest > 0; --rest, ++i) {
            if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
            point = point << 6 | (text[i] & 0x3f);
        }
        if (point < least_by_length[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) return false;
    }
    return true;
}

void Code::trap_if() {
    add("if");
    add("unreachable");
    add("end");
}

// The stack grows downwards and lies below 2 GiB, so a frame that is too large for it has a lower, or a negative,
// address.
void Code::reserve_frame(uint32_t frame, uint32_t size, uint32_t alignment) {
    add("global.get", StackPointer);
    word(size);
    add("i32.sub");
    if (alignment > stack_alignment) {
        word(-int64_t{alignment});
        add("i32.and");
    }
    add("local.tee", frame);
    add("i32.stack_limit");
    add("i32.lt_s");
    trap_if();
}

void Code::set_stack_pointer(uint32_t local, uint32_t distance) {
    add("local.get", local);
    if (distance != 0) {
        word(distance);
        add("i32.add");
    }
    add("global.set", StackPointer);
}

} // namespace qbecc::wasm
