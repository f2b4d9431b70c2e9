#include "target/wasm/values.hpp"

#include "target/wasm/code.hpp"

namespace qbecc::wasm {
namespace {

constexpr uint32_t deepest_expression = 12;
/// How many phis, each an operand of the next, are asked for their local.
constexpr unsigned longest_phi_chain = 4;

} // namespace

Values::Values(const Function& function, const Structure& structure, Arena& scratch)
    : function_(function), structure_(structure), facts_(scratch, function.value_count()),
      step_starts_(scratch, structure.step_count() + 1), open_cycles_(scratch), locals_(scratch) {
    for (List<Release>& heap : releases_) heap = List<Release>(scratch);
    nest_expressions();
    find_intervals();
}

// Nesting.

// Backwards, so that all of a value's users have been seen. A step has a number for its phis, one for each statement,
// and one for the copies on its edges.
void Values::nest_expressions() {
    uint32_t count = structure_.step_count();
    for (uint32_t step = 0; step < count; ++step)
        if (!structure_.step(step).is_dispatch()) note_phi_operands(structure_.step(step).block);
    uint32_t position = function_.value_count() + 2 * count;
    step_starts_.resize(count + 1, position);
    for (uint32_t step = count; step-- > 0;) {
        --position;
        if (!structure_.step(step).is_dispatch()) nest_block(structure_.step(step).block, position);
        step_starts_[step] = --position;
        if (!structure_.step(step).is_dispatch())
            for (Value phi : function_.phis(structure_.step(step).block)) facts_[phi].start = position;
    }
}

void Values::note_phi_operands(Block block) {
    for (Value phi : function_.phis(block)) {
        for (Value operand : function_.operands(phi)) {
            facts_[operand].uses += 2; // never nested
            if (facts_[operand].phi == none<Value>) facts_[operand].phi = phi;
        }
    }
}

void Values::nest_block(Block block, uint32_t& position) {
    Hazards passed;
    for (Value value = function_.terminator(block); value != none<Value>; value = function_.previous(value)) {
        const Inst& inst = function_[value];
        if (inst.op == Op::Phi) break;
        if (!is_statement(value)) continue;
        bool nests = can_nest(value, passed);
        passed.writes += inst.has_effect();
        passed.accesses += inst.has_effect() || has(inst.op, OpInfo::MayFault);
        Facts& facts = facts_[value];
        facts.depth = nests ? facts_[facts.user].depth + 1 : 0;
        facts.after_statement = nests ? facts_[facts.user].after_statement : passed;
        facts.start = nests ? facts_[facts.user].start : --position;
        bool reads_again = inst.op == Op::Switch && inst.number() >= engine_limit::table_labels;
        for (Value operand : function_.operands(value)) {
            facts_[operand].uses += reads_again ? 2 : 1;
            facts_[operand].user = value;
        }
    }
}

// Nesting delays a value until its user's statement, past all that stands in between.
bool Values::can_nest(Value value, Hazards passed) const {
    const Facts& facts = facts_[value];
    if (facts.uses != 1 || function_.block_of(facts.user) != function_.block_of(value)) return false;
    const Facts& user = facts_[facts.user];
    const Inst& inst = function_[value];
    if (user.depth == deepest_expression) return false;
    if (inst.op == Op::Parameter || inst.op == Op::CallResult || inst.op == Op::Allocate) return false;
    if (inst.has_effect()) return passed.accesses == user.after_statement.accesses;
    return has(inst.op, OpInfo::Pure) || passed.writes == user.after_statement.writes;
}

// Intervals.

void Values::find_intervals() {
    for (uint32_t number = 0; number < structure_.step_count(); ++number) {
        while (!open_cycles_.empty() && structure_.step(open_cycles_.back()).cycle_end == number) open_cycles_.pop();
        const Structure::Step& step = structure_.step(number);
        if (step.cycle_end != 0) open_cycles_.push(number);
        if (step.is_dispatch()) continue;
        auto use = [&](Value value, uint32_t position) {
            Facts& facts = facts_[value];
            facts.end = std::max(facts.end, position);
            if (facts.start < step_starts_[number] && function_.block_of(value) != none<Block>) outlast_cycles(facts);
        };
        for (Value value : function_.instructions(step.block))
            if (function_[value].op != Op::Phi && (is_nested(value) || is_statement(value)))
                for (Value operand : function_.operands(value)) use(operand, facts_[value].start);
        for (Edge edge : function_.successors(step.block))
            for (Value phi : function_.phis(edge.block))
                use(function_.operands(phi)[edge.position], step_starts_[number + 1] - 1);
    }
}

// For a value from an earlier step. A natural loop that holds the definition passes it on each turn; a region may not.
void Values::outlast_cycles(Facts& facts) const {
    const uint32_t* cycle = std::partition_point(open_cycles_.begin(), open_cycles_.end(),
                                                 [&](uint32_t head) { return step_starts_[head] <= facts.start; });
    if (cycle != open_cycles_.begin() && structure_.step(cycle[-1]).is_dispatch()) --cycle;
    if (cycle != open_cycles_.end()) facts.end = std::max(facts.end, step_starts_[structure_.step(*cycle).cycle_end]);
}

// Locals.

void Values::bind_parameter(Value parameter, Type type) {
    locals_.push({type});
    if (parameter != none<Value>) occupy(parameter, locals_.size() - 1, 0);
}

void Values::assign_locals() {
    for (uint32_t number = 0; number < structure_.step_count(); ++number) {
        const Structure::Step& step = structure_.step(number);
        if (step.is_dispatch()) continue;
        for (Value value : function_.instructions(step.block)) {
            Op op = function_[value].op;
            if (!is_used(value) || is_nested(value) || (op == Op::Parameter && local_of(value) != nothing)) continue;
            occupy(value, choose_local(value), op == Op::Phi && step.cycle_end != 0 ? step_starts_[step.cycle_end] : 0);
        }
    }
}

uint32_t Values::choose_local(Value value) {
    Type type = function_.type_of(value);
    uint32_t now = facts_[value].start;
    Value partner = value;
    for (unsigned i = 0; i <= longest_phi_chain && partner != none<Value>; ++i, partner = facts_[partner].phi) {
        uint32_t local = local_of(partner);
        if (local != nothing && locals_[local].type == type && locals_[local].busy_until <= now) return local;
    }
    List<Release>& heap = releases_[raw(type)];
    while (!heap.empty() && heap[0].position <= now) {
        std::pop_heap(heap.begin(), heap.end());
        if (uint32_t local = heap.pop().local; locals_[local].kept_until <= now) return local;
    }
    locals_.push({type});
    return locals_.size() - 1;
}

void Values::occupy(Value value, uint32_t number, uint32_t kept_until) {
    Facts& facts = facts_[value];
    facts.local = number;
    if (facts.phi != none<Value> && facts_[facts.phi].local == nothing && facts_[facts.phi].start > facts.start)
        facts_[facts.phi].local = number;
    if (facts.phi != none<Value>) kept_until = std::max(kept_until, facts_[facts.phi].start + 1);
    Local& local = locals_[number];
    local.busy_until = facts.end;
    local.kept_until = std::max({local.kept_until, kept_until, facts.end});
    List<Release>& heap = releases_[raw(local.type)];
    heap.push({local.kept_until, number});
    std::push_heap(heap.begin(), heap.end());
}

} // namespace qbecc::wasm
