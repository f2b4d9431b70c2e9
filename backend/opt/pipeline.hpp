// The optimiser, as the schedule and the code generators see it.
#pragma once

#include <memory>

#include "opt/context.hpp"

namespace qbecc {

/// From checked input to a small, canonical function with its callees inlined: the form that callers inline.
void optimise_early(Function& function, PassContext& context);

/// What callers may use of a function after `optimise_early`. Never null.
std::shared_ptr<const FunctionSummary> summarise(const Function& function, PassContext& context);

/// The copy of the function that a summary keeps for inlining, or null if no caller would inline it. The schedule
/// compiles such a function last, from this copy, and only if something still refers to it.
const Function* kept_body(const FunctionSummary& summary);

/// Whether some path reaches a return, given what is known of the callees.
bool may_return(const Function& function, PassContext& context);
/// Stands in for an unfinished function that is known never to return.
const FunctionSummary& dead_end_summary();
/// Whether the C library has a function of this name that never returns.
bool is_library_dead_end(std::string_view name);

/// The rest of the target-independent work, which only functions that are emitted need.
void optimise_late(Function& function, PassContext& context);

/// For a code generator that has just opened aggregates into slots, loads and stores: removes what it can of them.
/// Leaves calls, returns and parameters as they are.
void clean_up(Function& function, PassContext& context);

/// Merges slots whose lifetimes are disjoint. Nothing may reason about aliasing afterwards.
bool share_slots(Function& function, PassContext& context);

} // namespace qbecc
