// Joins the code of all functions with the module's data.
#pragma once

#include "qbecc/options.hpp"
#include "target/wasm/code.hpp"

namespace qbecc::wasm {

/// Threads fill in separate elements.
struct Parts {
    std::vector<Body> bodies;         ///< by `SymbolInfo::definition`
    Pool<Symbol, uint8_t> is_present; ///< false for a definition that the schedule left out
};

/// Keeps what a program's `_start` reaches, or a library's exports.
LinkedModule link(const Module& module, const Options& options, Parts parts);

} // namespace qbecc::wasm
