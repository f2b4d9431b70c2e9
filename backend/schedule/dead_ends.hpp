// Functions that never return, found ahead of the schedule.
//
// A callee's summary says so too, but an interpreter's error routine calls most of the program and is called by it, so
// it is not finished in time. Only a function whose text ends in a call is worth reading twice.
#pragma once

#include <functional>

#include "parse/program.hpp"

namespace qbecc {

/// Flags the functions that never return. `may_return` reads one, given the flags so far and that it is flagged itself.
void find_dead_ends(const Program& program, std::span<const Symbol> functions, Pool<Symbol, uint8_t>& is_dead_end,
                    const std::function<bool(Symbol)>& may_return);

} // namespace qbecc
