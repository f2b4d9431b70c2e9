// The tiny runtime, whose sources are part of the library.
#pragma once

#include <optional>
#include <string_view>

#include "qbecc/source.hpp"

namespace qbecc {

struct TinyRuntime {
    /// To follow the program's own sources. All are libraries but the entry, which uses `main`.
    std::vector<Source> sources;
    /// To assemble with the program. Empty where the system needs none.
    std::string assembly;
};

/// The runtime for a target, given by its full triple, if there is one.
std::optional<TinyRuntime> tiny_runtime(std::string_view triple);

} // namespace qbecc
