// The order of the passes.
#include "opt/pipeline.hpp"

#include "opt/passes.hpp"

namespace qbecc {
namespace {

using enum Pass::When;

constexpr Pass opening_passes[] = {
    {"short-cuts", take_short_cuts, FromO1},  // front ends leave more empty blocks than full ones
    {"promote", promote_slots, Always, "MN"}, // memory hides values from every later pass
    {"inline", inline_calls, FromO1},         // needs only the constant arguments that promotion exposed
    {"short-cuts", take_short_cuts, AfterChange},
    {"promote", promote_slots, AfterChange}, // takes the slots that were passed to what is now inlined
    {"merges", open_merges, FromO1},         // promotion has turned the variables that held addresses into phis
    {"promote", promote_slots, AfterChange},
};

constexpr Pass simplifying_passes[] = {
    {"simplify", simplify, FromO1, "F"},
    {"dead-code", remove_dead_code, FromO1, "C"},
    {"tidy", tidy_blocks, FromO1}, // last, as dead code leaves blocks empty
};

/// Simplifying opens `memcpy` and makes sizes, offsets and callees known. While these find work, it runs again.
constexpr Pass settling_passes[] = {
    {"allocations", fix_allocations, FromO1}, {"intrinsics", open_intrinsics, FromO1},
    {"inline", inline_exposed_calls, FromO1}, {"merges", open_merges, FromO1},
    {"settle", settle_slots, FromO1},
};
constexpr unsigned settling_limit = 5;

/// For functions that are emitted.
constexpr Pass late_passes[] = {
    {"tail-recursion", loop_tail_recursion, FromO1}, // first, so that there are fewer calls to inline
    {"simplify", simplify, AfterChange},
    {"dead-code", remove_dead_code, AfterChange},
    {"tidy", tidy_blocks, AfterChange},
    {"recursion", inline_recursion, FromO2}, // late, so that callers inline the smaller form
    {"simplify", simplify, AfterChange},
    {"dead-code", remove_dead_code, AfterChange},
    {"tidy", tidy_blocks, AfterChange},
    {"combine", combine_bytes, FromO1}, // after inlining, as a merged load would make its function an accessor
    {"dead-code", remove_dead_code, AfterChange},
};

/// These copy blocks, and leave the copies to the simplifier.
constexpr Pass reshaping_passes[] = {
    {"thread", thread_jumps, FromO1},
    {"tidy", tidy_blocks, AfterChange},
    {"ranges", use_counter_ranges, FromO2}, // while the test still comes before what it guards
    {"rotate", rotate_loops, FromO1},       // after threading, which turns `a && b` into two tests
};

/// Threading one test of a tag leaves the constants in new phis, for the next test.
constexpr Pass rethreading_passes[] = {{"thread", thread_constants, FromO2}};
constexpr unsigned rethreading_limit = 2;

/// Unrolling a loop may make the one around it small enough, so these repeat.
constexpr Pass unrolling_passes[] = {
    {"unroll", unroll_loops, FromO2},
    {"tidy", tidy_blocks, AfterChange},
};
/// Takes the arrays whose indices are now constants.
constexpr Pass slot_passes[] = {{"settle", settle_slots, FromO1}};
constexpr unsigned unrolling_limit = 3;

constexpr Pass closing_passes[] = {
    {"switches", recover_switches, FromO1}, // before a select swallows one of the tests
    {"lookups", make_lookups, AfterChange},
    {"division", lower_division, FromO1}, // late, as a quotient's range is easier to see than a product's
    {"if-convert", convert_ifs, FromO1},
    {"reassociate", reassociate, FromO2},
    {"hoist", hoist_invariants, FromO1},
    {"vectorise", vectorise_loops, FromO2}, // these two need the invariant parts of an index outside the loop
    {"induction", reduce_induction, FromO2},
    {"copies", join_copies, FromO1}, // last, as a blit hides the values that it moves
    {"dead-code", remove_dead_code, FromO1},
    {"tidy", tidy_blocks, FromO1},
    {"roots", guard_square_roots, FromO2},
    {"tail-calls", mark_tail_calls, FromO1},
};

constexpr Pass clean_up_passes[] = {
    {"promote", promote_slots, FromO1},
    {"simplify", simplify_around_calls, AfterChange},
    {"dead-code", remove_dead_code, AfterChange},
};

} // namespace

void optimise_early(Function& function, PassContext& context) {
    run_passes(opening_passes, function, context);
    unsigned round = 0;
    do run_passes(simplifying_passes, function, context);
    while (++round < settling_limit && run_passes(settling_passes, function, context));
}

void optimise_late(Function& function, PassContext& context) {
    run_passes(late_passes, function, context);
    if (run_passes(reshaping_passes, function, context)) run_passes(simplifying_passes, function, context);
    for (unsigned round = 0; round < rethreading_limit && run_passes(rethreading_passes, function, context); ++round)
        run_passes(simplifying_passes, function, context);
    for (unsigned round = 0; round < unrolling_limit && run_passes(unrolling_passes, function, context); ++round) {
        uint32_t shape = function.shape_version();
        run_passes(simplifying_passes, function, context);
        // Once the copies' branches have folded, more of their values are found to be equal.
        bool is_reshaped = shape != function.shape_version();
        if (run_passes(slot_passes, function, context) || is_reshaped)
            run_passes(simplifying_passes, function, context);
    }
    run_passes(closing_passes, function, context);
}

void clean_up(Function& function, PassContext& context) { run_passes(clean_up_passes, function, context); }

} // namespace qbecc
