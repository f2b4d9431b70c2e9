// How a libFuzzer target reports a broken promise.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <span>

#include "qbecc/diagnostic.hpp"

namespace qbecc {

inline void require(bool holds, const char* claim, std::span<const Diagnostic> evidence = {}) {
    if (holds) return;
    std::fprintf(stderr, "untrue: %s\n%s", claim, format_text(evidence).c_str());
    std::abort();
}

inline void require_a_message(const Diagnostic& error) {
    require(!error.message.empty() && !format_text({&error, 1}, true).empty() && !format_json({&error, 1}).empty(),
            "a failure has a message");
}

} // namespace qbecc
