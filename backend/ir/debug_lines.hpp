// Where a debugger should say that an instruction is.
#pragma once

#include <span>
#include <string>

#include "support/error.hpp"

namespace qbecc {

struct DebugPosition {
    uint32_t file = 0; ///< among `DebugLines::files`
    uint32_t line = 0;
    uint32_t column = 0;
    bool operator==(const DebugPosition&) const = default;
};

/// Follows `dbgfile` and `dbgloc` where they apply, and gives the place in the IL elsewhere. Safe on any thread.
class DebugLines {
public:
    virtual ~DebugLines() = default;
    virtual std::span<const std::string> files() const = 0;
    virtual DebugPosition position_of(Location location) const = 0;
};

} // namespace qbecc
