// The target-independent passes. Each is described at the top of its file; pipeline.cpp puts them in order.
#pragma once

#include "opt/context.hpp"

namespace qbecc {

class Aliases;

/// Turns slots into SSA values: all that it can, or at -O0 those that stand for temporaries.
bool promote_slots(Function& function, PassContext& context);
/// The same, or where no slot can be promoted, removes dead stores: one analysis serves both.
bool settle_slots(Function& function, PassContext& context);
/// Replaces a phi of slots that is only read through by a slot of its own, which promotion can take.
bool open_merges(Function& function, PassContext& context);
/// Turns small dynamic allocations into slots.
bool fix_allocations(Function& function, PassContext& context);
/// Folds, numbers values, forwards stores to loads and resolves known branches. Leaves dead code behind.
bool simplify(Function& function, PassContext& context);
/// The same for lowered code, whose calls stay as they are.
bool simplify_around_calls(Function& function, PassContext& context);
/// Removes instructions whose results nothing needs. A slot that is left unused gets size zero.
bool remove_dead_code(Function& function, PassContext& context);
/// Joins straight runs of blocks, and bypasses empty ones.
bool tidy_blocks(Function& function, PassContext& context);
/// The same, and it also folds constant branches and leads edges past blocks that only test or hand on a phi.
bool take_short_cuts(Function& function, PassContext& context);
/// Removes stores to private memory that nothing reads.
bool remove_dead_stores(Function& function, const Aliases& aliases);
bool inline_calls(Function& function, PassContext& context);
/// Looks only at calls that were indirect when `inline_calls` saw them.
bool inline_exposed_calls(Function& function, PassContext& context);
/// Inlines a small function into itself, once.
bool inline_recursion(Function& function, PassContext& context);
/// Turns runs of loads and stores that copy a structure into blits.
bool join_copies(Function& function, PassContext& context);
/// Finds wide loads, wide stores and byte swaps that are spelled a byte at a time.
bool combine_bytes(Function& function, PassContext& context);

/// Turns calls of `abs`, `sqrt` and their like into instructions, where that is all that they do.
bool open_intrinsics(Function& function, PassContext& context);
/// Leaves the remaining calls of `sqrt` only their negative operands.
bool guard_square_roots(Function& function, PassContext& context);

// Control flow and loops.

/// Turns a function's last call to itself into a loop.
bool loop_tail_recursion(Function& function, PassContext& context);
/// Marks the calls that may become jumps.
bool mark_tail_calls(Function& function, PassContext& context);
/// Sends an edge past a block whose branch it decides.
bool thread_jumps(Function& function, PassContext& context);
/// The same, but only if some block still tests a phi of constants, as a match on a tag does.
bool thread_constants(Function& function, PassContext& context);
/// Turns trees of comparisons into tables, bit tests and searches.
bool recover_switches(Function& function, PassContext& context);
/// Turns a jump table that only picks a constant into arithmetic.
bool make_lookups(Function& function, PassContext& context);
/// Turns short branches into selects.
bool convert_ifs(Function& function, PassContext& context);
/// Turns division by a constant into multiplication.
bool lower_division(Function& function, PassContext& context);
/// Settles bounds checks and signs from the ranges of loop counters.
bool use_counter_ranges(Function& function, PassContext& context);
/// Moves a loop's test to its bottom.
bool rotate_loops(Function& function, PassContext& context);
/// Opens loops that turn a small, constant number of times.
bool unroll_loops(Function& function, PassContext& context);
/// Moves what a loop does not change out of it.
bool hoist_invariants(Function& function, PassContext& context);
/// Regroups sums so that less of each turn waits for the last.
bool reassociate(Function& function, PassContext& context);
/// Runs several turns of a simple loop at once.
bool vectorise_loops(Function& function, PassContext& context);
/// Widens counters, and steps addresses instead of computing them.
bool reduce_induction(Function& function, PassContext& context);

} // namespace qbecc
