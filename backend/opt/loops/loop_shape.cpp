#include "opt/loops/loop_shape.hpp"

#include <tuple>

namespace qbecc {
namespace {

constexpr uint32_t max_height = 4; ///< levels of loops inside a loop
constexpr uint32_t max_depth = 64; ///< levels around it, each of which may need a phi for a value that it copies

/// Sends several edges into a header through one new block.
void merge_entries(Function& function, Block header, const List<Edge>& entries, Arena& scratch) {
    Block preheader = function.add_block();
    Location where = function.location_of(function.first(header));
    List<Value> operands(scratch);
    for (Value phi : function.phis(header)) {
        operands.clear();
        for (Edge entry : entries)
            operands.push(function.operands(phi)[function.successors(entry.block)[entry.position].position]);
        function.append(preheader, function.listed(Op::Phi, function.type_of(phi), operands), where);
    }
    // The phis are complete, so they stay out of the block while it gains its edges.
    operands.clear();
    for (Value phi : function.phis(preheader)) {
        operands.push(phi);
        function.unlink(phi);
    }
    for (Edge entry : entries) function.redirect_edge(entry.block, entry.position, preheader);
    uint32_t arrival = function.add_edge(preheader, header);
    const Value* merged = operands.begin();
    for (Value phi : function.phis(header)) {
        function.append(preheader, *merged);
        function.operands(phi)[arrival] = *merged++;
    }
    function.append(preheader, Inst::make(Op::Jump, Type::None), where);
}

} // namespace

List<Loop> low_loops(const Loops& loops, Arena& scratch) {
    Table<Loop, uint32_t> height(scratch, loops.loops.size());
    List<Loop> result(scratch, loops.loops.size());
    for (Loop loop : loops.loops.indices()) {
        const Loops::Info& info = loops.loops[loop];
        if (info.parent != none<Loop>) height[info.parent] = std::max(height[info.parent], height[loop] + 1);
        if (height[loop] <= max_height && info.depth <= max_depth) result.push(loop);
    }
    return result;
}

bool add_preheaders(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    uint32_t old_version = function.shape_version();
    List<Edge> entries(context.scratch);
    // Outer loops first: the block that an inner one gains may be a latch of theirs.
    for (List<Loop> pending = low_loops(loops, context.scratch); !pending.empty();) {
        LoopShape loop(function, loops, pending.pop());
        if (loop.entry.block != none<Block>) {
            if (function.successors(loop.entry.block).size() > 1)
                function.split_edge(loop.entry.block, loop.entry.position);
            continue;
        }
        entries.clear();
        for (Edge edge : function.predecessors(loop.header))
            if (!loop.contains(edge.block)) entries.push(edge);
        merge_entries(function, loop.header, entries, context.scratch);
    }
    return function.shape_version() != old_version;
}

LoopShape::LoopShape(const Function& function, const Loops& loops, Loop loop)
    : header(loops.loops[loop].header), function_(function), loops_(loops), loop_(loop) {
    uint32_t entries = 0;
    uint32_t latches = 0;
    for (Edge edge : function.predecessors(header)) {
        bool is_latch = contains(edge.block);
        (is_latch ? latch : entry) = ++(is_latch ? latches : entries) == 1 ? edge : Edge{none<Block>, 0};
    }
}

bool LoopShape::leaves(Block block) const {
    auto successors = function_.successors(block);
    return std::any_of(successors.begin(), successors.end(), [&](Edge edge) { return !contains(edge.block); });
}

std::optional<Counter> LoopShape::counter(Value phi) const {
    if (function_[phi].op != Op::Phi || function_.block_of(phi) != header || !is_simple()) return std::nullopt;
    Value next = operand_of(phi, latch);
    const Inst& sum = function_[next];
    if (sum.op != Op::Add || !is_integer(sum.type) || (sum.args[0] != phi && sum.args[1] != phi)) return std::nullopt;
    Value step = sum.args[sum.args[0] == phi];
    if (!is_invariant(step)) return std::nullopt;
    return Counter{phi, operand_of(phi, entry), step, next};
}

bool LoopShape::has_counter() const {
    for (Value phi : function_.phis(header))
        if (counter(phi)) return true;
    return false;
}

std::optional<Counter> LoopShape::counter_near(Value value, int64_t& offset) const {
    const Inst& inst = function_[value];
    bool is_sum = inst.op == Op::Add && function_.is_constant(inst.args[1]);
    offset = is_sum ? function_[inst.args[1]].integer() : 0;
    return counter(is_sum ? inst.args[0] : value);
}

std::optional<ExitTest> LoopShape::exit_test() const {
    if (!is_simple() || !leaves(latch.block)) return std::nullopt;
    const Inst& jump = function_[function_.terminator(latch.block)];
    if (jump.op != Op::Branch) return std::nullopt;
    Value comparison = jump.args[0];
    const Inst& test = function_[comparison];
    auto [left, right, unused] = test.args;
    Condition condition = test.condition();
    if (test.op != Op::Compare) {
        std::tie(condition, left, right) = std::tuple(Condition::NotEqual, comparison, none<Value>);
    } else if (is_float(condition)) {
        return std::nullopt;
    } else if (!is_invariant(right)) {
        std::swap(left, right);
        condition = mirrored(condition);
        if (!is_invariant(right)) return std::nullopt;
    }
    int64_t offset = 0;
    std::optional<Counter> tested = counter_near(left, offset);
    if (!tested) return std::nullopt;
    return ExitTest{*tested, offset, latch.position == 0 ? condition : opposite(condition), right, comparison};
}

} // namespace qbecc
