// Which constants fit into which instructions. Sizes are in bytes.
#pragma once

#include <bit>

#include "support/bits.hpp"

namespace qbecc::arm64 {

/// What `adrp` counts in, and an offset of twelve bits spans.
inline constexpr uint32_t page_size = 4096;

/// Twelve bits, perhaps shifted left by twelve. A negative number fits the opposite instruction.
constexpr bool is_arithmetic_immediate(int64_t number) {
    uint64_t magnitude = number < 0 ? -static_cast<uint64_t>(number) : number;
    return (magnitude & ~uint64_t{0xfff}) == 0 || (magnitude & ~uint64_t{0xfff000}) == 0;
}

/// One run of ones, rotated within an element that fills the register by repeating.
constexpr bool is_logical_immediate(uint64_t bits, unsigned size) {
    if (size == 4) bits = (bits & low_mask(32)) * 0x100000001;
    int element = 64;
    while (element > 2 && std::rotr(bits, element / 2) == bits) element /= 2;
    return std::popcount(bits ^ std::rotr(bits, 1)) * element == 2 * 64;
}

constexpr double float_value(uint64_t bits, unsigned size) {
    return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

/// A sign, four bits of fraction, and an exponent from -3 to 4.
constexpr bool is_float_immediate(uint64_t bits, unsigned size) {
    unsigned fraction_bits = size == 4 ? 23 : 52;
    uint64_t bias = size == 4 ? 127 : 1023;
    uint64_t exponent = (bits & low_mask(8 * size - 1)) >> fraction_bits;
    return (bits & low_mask(fraction_bits - 4)) == 0 && exponent - (bias - 3) < 8;
}

/// Nine signed bits, or twelve unsigned ones that count in the access's own size.
constexpr bool is_access_offset(int64_t offset, unsigned size) {
    return fits_signed(offset, 9) ||
           ((offset & (size - 1)) == 0 && fits_unsigned(offset >> std::countr_zero(size), 12));
}

/// How many 16-bit parts of a long are not zero.
constexpr unsigned count_parts(uint64_t bits) {
    unsigned count = 0;
    for (; bits != 0; bits >>= 16) count += (bits & 0xffff) != 0 ? 1 : 0;
    return count;
}

} // namespace qbecc::arm64
