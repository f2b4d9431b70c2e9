// The order of the passes.
#include "opt/pipeline.hpp"

#include "opt/passes.hpp"

namespace qbecc {
namespace {

using enum Pass::When;

/// To the form that callers inline: small, and with loops as the front end wrote them.
constexpr Pass early_passes[] = {
    {"promote", promote_slots, Always, "MN"}, // first: memory hides values from every later pass
    {"simplify", simplify, FromO1, "F"},
    {"dead-code", remove_dead_code, FromO1, "C"},
    {"tidy", tidy_blocks, FromO1},
};

/// For functions that are emitted.
constexpr Pass late_passes[] = {
    {"tidy", tidy_blocks, FromO1},
};

constexpr Pass clean_up_passes[] = {
    {"promote", promote_slots, FromO1},
    {"simplify", simplify, AfterChange},
    {"dead-code", remove_dead_code, AfterChange},
};

} // namespace

void optimise_early(Function& function, PassContext& context) { run_passes(early_passes, function, context); }

void optimise_late(Function& function, PassContext& context) { run_passes(late_passes, function, context); }

void clean_up(Function& function, PassContext& context) { run_passes(clean_up_passes, function, context); }

} // namespace qbecc
