// From a control-flow graph to nested scopes, in linear time.
//
// The blocks are laid out as steps, in an order that keeps each loop together. A `loop` scope surrounds each loop, and
// a `block` scope ends before each step that is branched to, starting as late as nesting allows.
//
// An edge that goes backwards without closing a natural loop belongs to a cycle with several entries. The steps that
// such edges span form a region, which becomes a loop with one more step at its head: a dispatch. An edge that enters
// the region, or goes backwards within it, names its target in a local and goes to the dispatch. All other edges stay
// direct, and natural loops within a region keep their shape.
#pragma once

#include "analysis/flow.hpp"

namespace qbecc::wasm {

class Structure {
public:
    static constexpr uint32_t nothing = UINT32_MAX;

    /// Where an edge goes.
    struct Route {
        uint32_t step;
        bool is_backward;
        uint32_t entry = nothing; ///< if the step is a dispatch, what to tell it
    };
    /// A scope that opens before a step. A branch to it follows `route`: it is a loop if that is backward.
    struct Scope {
        Route route;
        uint32_t inner; ///< the next scope to open there
    };
    struct Step {
        Block block = none<Block>; ///< `none` for a dispatch
        uint32_t cycle_end = 0;    ///< if a loop or a region starts here, the step after it
        uint32_t first_scope = nothing;
        uint32_t scopes_ended = 0; ///< just before this step
        bool opens_if = false;     ///< its branch becomes an `if` around the steps that it skips
        uint32_t region = nothing; ///< the one that it is directly in, or is the dispatch of
        uint32_t entry = nothing;  ///< its number among the entries of that region
        uint32_t branches = 0;     ///< forward ones that arrive here
        uint32_t first_branch = 0; ///< the step that the earliest of them leaves

        bool is_dispatch() const { return block == none<Block>; }
    };

    Structure(const Function& function, const Loops& loops, Arena& scratch);

    /// The last step is a sentinel that only ends scopes.
    uint32_t step_count() const { return steps_.size() - 1; }
    const Step& step(uint32_t number) const { return steps_[number]; }
    const Scope& scope(uint32_t number) const { return scopes_[number]; }
    Route route(uint32_t from, Block to) const;
    /// The steps that a dispatch chooses between.
    std::span<const uint32_t> entries(uint32_t dispatch) const { return regions_[steps_[dispatch].region].entries; }
    /// Which successor of a two-way branch is taken conditionally. The other one is then jumped, or fallen, to.
    uint32_t taken_successor(uint32_t from) const;

private:
    struct Region {
        uint32_t end; ///< in the order of blocks
        uint32_t dispatch;
        List<uint32_t> entries;
    };
    struct Span {
        uint32_t start;
        uint32_t end;
    };

    Loop loop_headed_by(Block block) const;
    bool closes_loop(Block from, Block to) const;
    uint32_t end_of(Loop loop) const;
    void lay_out_steps();
    void mark_cycles();
    void count_branches(uint32_t from);
    void count_branch(uint32_t from, uint32_t to);
    void nest_scopes();
    void end_block(uint32_t target, List<Span>& ended);
    void add_scope(Span span, Route route);

    const Function& function_;
    const Loops& loops_;
    Arena& scratch_;
    List<Step> steps_;
    List<Scope> scopes_;
    List<Region> regions_;
    Table<Block, uint32_t> step_of_;
};

} // namespace qbecc::wasm
