// The two ways in which work on a function stops. The public API turns both into diagnostics.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace qbecc {

/// A byte offset into the module's sources, laid end to end.
enum class Location : uint32_t {};

/// The input asks for something that cannot be done, such as a frame past the limit.
struct InputError {
    Location location;
    std::string message;
};

/// One of our own invariants is broken.
struct InternalError {
    std::string message;
};

[[noreturn]] void internal_error(std::string_view message);

} // namespace qbecc
