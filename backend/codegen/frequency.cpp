// Static guesses at how often code runs, which steer register allocation and block layout.
//
// Each edge gets a weight from what it tests and where it leads. One pass in nested order then shares each block's
// frequency among its edges. A loop multiplies what enters it, and its exits share just what entered.
#include <algorithm>

#include "codegen/selector.hpp"
#include "ir/likelihood.hpp"

namespace qbecc {
namespace {

constexpr float lowest_frequency = 1e-4F;
constexpr float highest_frequency = 1e7F;

// The weights of edges, beside 1 for an ordinary one.
constexpr float to_failure = 1.0F / 512;
constexpr float out_of_loop = 1.0F / 12;
constexpr float to_report = 1.0F / 40;
constexpr float to_call = 0.5F;
constexpr float when_equal = 0.55F;
constexpr float when_null = 0.35F;
constexpr float when_negative = 0.3F;
constexpr float when_unusual = 0.8F;

float turns_of_loop(const Inst& latch) {
    switch (hint_of(latch)) {
    case BranchHint::VectorLatch: return 16;
    case BranchHint::RemainderLatch: return 5;
    default: return 8;
    }
}

/// Whether one of the name's words is what programs call the reporting of an error.
bool names_an_error(std::string_view name) {
    constexpr std::string_view words[] = {"abort", "assert", "die",   "err",    "error", "fail",
                                          "fatal", "oom",    "panic", "perror", "throw"};
    auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    for (const char* start = name.begin(); start != name.end();) {
        const char* end = std::find_if_not(start, name.end(), is_letter);
        if (std::ranges::find(words, std::string_view(start, end)) != std::end(words)) return true;
        start = std::find_if(end, name.end(), is_letter);
    }
    return false;
}

class Estimator {
public:
    Estimator(const Function& function, const Module& module, const Loops& loops, MachineFunction& out, Arena& scratch)
        : function_(function), module_(module), loops_(loops), out_(out), facts_(scratch, out.blocks.size()),
          exit_counts_(scratch, out.loops.size()), entries_(scratch, out.loops.size()) {}

    void run() {
        for (uint32_t position = out_.blocks.size(); position-- > 0;) classify(static_cast<MachineBlock>(position));
        for (const MachineEdge& edge : out_.edges)
            if (is_ordinary_exit(edge)) ++exit_counts_[out_.blocks[edge.from].loop];
        facts_[MachineBlock{}].inflow = 1;
        for (MachineBlock block : out_.blocks.indices()) distribute(block);
    }

private:
    struct Facts {
        float inflow = 0;
        bool fails = false; ///< every path from here ends in `hlt`, which follows each call that cannot return
        bool reports_error = false;
        bool calls = false;
    };

    Block source_of(MachineBlock block) const { return loops_.nested_order[raw(block)]; }

    bool leaves_loop(const MachineEdge& edge) const {
        MachineLoop loop = out_.blocks[edge.from].loop;
        return loop != none<MachineLoop> && (edge.to < out_.loops[loop].header || edge.to >= out_.loops[loop].end);
    }

    bool is_ordinary_exit(const MachineEdge& edge) const {
        return leaves_loop(edge) && !facts_[edge.to].fails && !facts_[edge.to].reports_error;
    }

    void classify(MachineBlock block) {
        Facts& facts = facts_[block];
        std::span<const MachineEdge> edges = out_.successors(block);
        Value last = function_.terminator(source_of(block));
        facts.fails = function_[last].op == Op::Halt ||
                      (!edges.empty() && std::ranges::all_of(edges, [&](auto& edge) { return facts_[edge.to].fails; }));
        if (facts.fails || out_.predecessors(block).size() != 1) return;
        for (Value value = last; value != none<Value> && !facts.calls; value = function_.previous(value)) {
            if (function_[value].op != Op::Call) continue;
            facts.calls = true;
            const Inst& callee = function_[function_.operands(value)[0]];
            facts.reports_error =
                callee.op == Op::SymbolAddress && names_an_error(module_.symbols[callee.symbol()].name);
        }
    }

    /// The weight of a branch's first edge beside its second, from the test alone.
    float bias_of(const Inst& test) const {
        if (test.op != Op::Compare) return 1;
        const Inst& right = function_[test.args[1]];
        bool is_with_zero = right.op == Op::Constant && right.bits() == 0;
        float equal = is_with_zero && right.type == Type::Long ? when_null : when_equal;
        switch (test.condition()) {
        case Condition::Equal:
        case Condition::FloatEqual: return equal;
        case Condition::NotEqual:
        case Condition::FloatNotEqual: return 1 / equal;
        case Condition::Less:
        case Condition::LessEqual: return is_with_zero ? when_negative : 1;
        case Condition::Greater:
        case Condition::GreaterEqual: return is_with_zero ? 1 / when_negative : 1;
        default: return 1;
        }
    }

    float weight_of(const MachineEdge& edge) const {
        const Facts& target = facts_[edge.to];
        if (target.fails) return to_failure;
        if (target.reports_error) return to_report;
        if (leaves_loop(edge)) return out_of_loop;
        return target.calls ? to_call : 1;
    }

    void distribute(MachineBlock block) {
        MachineBlockInfo& info = out_.blocks[block];
        const Inst& last = function_[function_.terminator(source_of(block))];
        float frequency = facts_[block].inflow;
        if (info.loop != none<MachineLoop> && out_.loops[info.loop].header == block) {
            entries_[info.loop] = frequency;
            Block bottom = loops_.nested_order[raw(out_.loops[info.loop].end) - 1];
            frequency *= turns_of_loop(function_[function_.terminator(bottom)]);
        }
        info.frequency = std::clamp(frequency, lowest_frequency, highest_frequency);

        std::span<MachineEdge> edges = out_.successors(block);
        for (MachineEdge& edge : edges) edge.frequency = weight_of(edge);
        if (last.op == Op::Branch) {
            edges[0].frequency *= bias_of(function_[last.args[0]]);
            // The test of a table's range is passed as often as all its cases together.
            for (MachineEdge& edge : edges)
                if (out_.blocks[edge.to].table.count != 0)
                    edge.frequency *= static_cast<float>(out_.successors(edge.to).size());
        }
        if (hint_of(last) == BranchHint::Likely) edges[1].frequency = to_failure;
        if (hint_of(last) == BranchHint::Unusual) edges[0].frequency = edges[1].frequency * when_unusual;
        float total = 0;
        for (const MachineEdge& edge : edges) total += edge.frequency;
        for (MachineEdge& edge : edges) {
            edge.frequency *= info.frequency / total;
            if (is_ordinary_exit(edge))
                edge.frequency = entries_[info.loop] / static_cast<float>(exit_counts_[info.loop]);
            facts_[edge.to].inflow += edge.frequency;
        }
    }

    const Function& function_;
    const Module& module_;
    const Loops& loops_;
    MachineFunction& out_;
    Table<MachineBlock, Facts> facts_;
    Table<MachineLoop, uint32_t> exit_counts_;
    Table<MachineLoop, float> entries_;
};

} // namespace

void estimate_frequencies(const Function& function, const Module& module, const Loops& loops, MachineFunction& out,
                          Arena& scratch) {
    Estimator(function, module, loops, out, scratch).run();
}

} // namespace qbecc
