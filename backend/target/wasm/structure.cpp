#include "target/wasm/structure.hpp"

namespace qbecc::wasm {

Structure::Structure(const Function& function, const Loops& loops, Arena& scratch)
    : function_(function), loops_(loops), scratch_(scratch), steps_(scratch, loops.nested_order.size() + 1),
      scopes_(scratch), regions_(scratch), step_of_(scratch, function.block_count()) {
    lay_out_steps();
    mark_cycles();
    for (uint32_t from = 0; from < step_count(); ++from)
        if (!steps_[from].is_dispatch()) count_branches(from);
    nest_scopes();
}

Loop Structure::loop_headed_by(Block block) const {
    Loop loop = loops_.innermost[block];
    return loop != none<Loop> && loops_.loops[loop].header == block ? loop : none<Loop>;
}

bool Structure::closes_loop(Block from, Block to) const {
    Loop loop = loop_headed_by(to);
    return loop != none<Loop> && loops_.contains(loop, from);
}

uint32_t Structure::end_of(Loop loop) const {
    return loops_.loops[loop].blocks.start + loops_.loops[loop].blocks.count;
}

// A region lies directly in one loop, or in none, and holds whole inner loops. Those that overlap are one.
void Structure::lay_out_steps() {
    Table<Loop, uint32_t> latest_within(scratch_, loops_.loops.size(), nothing);
    uint32_t latest_outside = nothing;
    for (Block block : loops_.nested_order) {
        uint32_t position = loops_.position[block];
        uint32_t reach = 0;
        for (Edge edge : function_.predecessors(block))
            if (loops_.position[edge.block] >= position && !closes_loop(edge.block, block))
                reach = std::max(reach, loops_.position[edge.block] + 1);

        Loop headed = loop_headed_by(block);
        Loop around = headed == none<Loop> ? loops_.innermost[block] : loops_.loops[headed].parent;
        uint32_t& region = around == none<Loop> ? latest_outside : latest_within[around];
        if (region != nothing && regions_[region].end <= position) region = nothing;
        if (region == nothing && reach != 0) {
            region = regions_.size();
            regions_.push({reach, steps_.size(), List<uint32_t>(scratch_, 2)});
            steps_.push({.region = region});
        }
        if (region != nothing)
            regions_[region].end = std::max({regions_[region].end, reach, headed == none<Loop> ? 0 : end_of(headed)});
        step_of_[block] = steps_.size();
        steps_.push({.block = block, .region = region});
    }
    steps_.push({});
}

void Structure::mark_cycles() {
    auto step_after = [&](uint32_t end) { return step_of_[loops_.nested_order[end - 1]] + 1; };
    for (Loop loop : loops_.loops.indices())
        steps_[step_of_[loops_.loops[loop].header]].cycle_end = step_after(end_of(loop));
    for (const Region& region : regions_) steps_[region.dispatch].cycle_end = step_after(region.end);
}

Structure::Route Structure::route(uint32_t from, Block to) const {
    uint32_t target = step_of_[to];
    const Step& step = steps_[target];
    if (step.region == nothing || closes_loop(steps_[from].block, to)) return {target, target <= from};
    uint32_t dispatch = regions_[step.region].dispatch;
    if (dispatch < from && from < target) return {target, false};
    return {dispatch, dispatch < from, step.entry};
}

uint32_t Structure::taken_successor(uint32_t from) const {
    return route(from, function_.successor(steps_[from].block, 0)).step == from + 1 ? 1 : 0;
}

void Structure::count_branch(uint32_t from, uint32_t to) {
    Step& target = steps_[to];
    target.first_branch = target.branches++ == 0 ? from : std::min(target.first_branch, from);
}

void Structure::count_branches(uint32_t from) {
    Block block = steps_[from].block;
    Op exit = function_[function_.terminator(block)].op;
    uint32_t position = 0;
    for (Edge edge : function_.successors(block)) {
        Route path = route(from, edge.block);
        Step& target = steps_[step_of_[edge.block]];
        if (steps_[path.step].is_dispatch() && target.entry == nothing) {
            List<uint32_t>& entries = regions_[target.region].entries;
            target.entry = entries.size();
            entries.push(step_of_[edge.block]);
            count_branch(path.step, entries.back());
        }
        bool may_fall = exit == Op::Jump || (exit == Op::Branch && position != taken_successor(from));
        if (!path.is_backward && !(may_fall && path.step == from + 1)) count_branch(from, path.step);
        ++position;
    }
}

// Scopes are made as they end, so each new one lies outside those that start at the same step.
void Structure::add_scope(Span span, Route route) {
    scopes_.push({route, steps_[span.start].first_scope});
    steps_[span.start].first_scope = scopes_.size() - 1;
    ++steps_[span.end].scopes_ended;
}

void Structure::end_block(uint32_t target, List<Span>& ended) {
    uint32_t from = steps_[target].first_branch;
    uint32_t start = from;
    Step& source = steps_[from];
    bool is_if = steps_[target].branches == 1 && !source.is_dispatch() && !steps_[target].is_dispatch() &&
                 function_[function_.terminator(source.block)].op == Op::Branch &&
                 function_[function_.first(steps_[target].block)].op != Op::Phi &&
                 route(from, function_.successor(source.block, 1 - taken_successor(from))).step == from + 1;
    while (!ended.empty() && ended.back().end > from) {
        is_if &= ended.back().start > from;
        start = std::min(start, ended.pop().start);
    }
    ended.push({start, target});
    if (!is_if) return add_scope({start, target}, {target, false});
    source.opens_if = true;
    ++steps_[target].scopes_ended;
}

void Structure::nest_scopes() {
    List<uint32_t> open_cycles(scratch_);
    List<Span> ended(scratch_); // the outermost scopes so far, in order
    for (uint32_t here = 0; here < steps_.size(); ++here) {
        while (!open_cycles.empty() && steps_[open_cycles.back()].cycle_end == here) {
            uint32_t start = open_cycles.pop();
            while (!ended.empty() && ended.back().start >= start) ended.pop();
            ended.push({start, here});
            add_scope({start, here}, {start, true});
        }
        if (steps_[here].branches != 0) end_block(here, ended);
        if (steps_[here].cycle_end != 0) open_cycles.push(here);
    }
}

} // namespace qbecc::wasm
