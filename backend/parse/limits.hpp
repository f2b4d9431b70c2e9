// The most that an input may ask for. `docs/limits.md` lists the same numbers.
#pragma once

#include <cstdint>

namespace qbecc::limits {

constexpr uint64_t input_size = uint64_t{1} << 30;  ///< all sources together
constexpr uint64_t object_size = uint64_t{1} << 40; ///< a datum or a type
constexpr uint64_t alignment = 1 << 21;
constexpr uint64_t stack_object_size = 1 << 30; ///< a slot, or an aggregate passed by value
constexpr uint64_t passed_alignment = 16;
constexpr uint64_t blit_size = INT32_MAX;
constexpr uint32_t arguments = 16384;
constexpr uint32_t type_depth = 256;
/// Calling conventions look into small aggregates, and unions of unions could hold any number of fields there.
constexpr uint64_t small_type_size = 64;
constexpr uint64_t small_type_fields = 65536;

} // namespace qbecc::limits
