// Arithmetic on bit patterns.
#pragma once

#include <cstdint>

namespace qbecc {

/// The `count` lowest bits set, for a count from 0 to 64.
constexpr uint64_t low_mask(unsigned count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

constexpr int64_t sign_extend(uint64_t bits, unsigned count) {
    return static_cast<int64_t>(bits << (64 - count)) >> (64 - count);
}

constexpr bool fits_signed(int64_t number, unsigned count) { return sign_extend(number, count) == number; }
constexpr bool fits_unsigned(int64_t number, unsigned count) { return (number & ~low_mask(count)) == 0; }

/// `alignment` is a power of two.
template <class Integer> constexpr Integer align_up(Integer number, uint64_t alignment) {
    return static_cast<Integer>((number + alignment - 1) & ~(alignment - 1));
}

} // namespace qbecc
