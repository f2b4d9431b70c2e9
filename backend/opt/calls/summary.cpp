// Summaries of optimised functions, and of the C library's.
#include "opt/calls/summary.hpp"

#include <utility>

#include "opt/calls/body_copier.hpp"
#include "opt/memory/aliases.hpp"
#include "opt/pipeline.hpp"

namespace qbecc {
namespace {

constexpr unsigned conversion_limit = 4;

struct LibraryFunction {
    std::string_view name;
    std::string_view parameters; ///< a type's letter for each
    Effects effects;
};

constexpr Effects ends{.may_return = false};
constexpr Effects inspects{.writes = false, .is_required = false, .captured = 0};
constexpr Effects searches{.writes = false, .is_required = false};
constexpr Effects fills{.returns_first_argument = true, .captured = 0};

constexpr LibraryFunction library[] = {
    {"memcpy", "lll", fills},     {"memmove", "lll", fills},
    {"memset", "lwl", fills},     {"memcmp", "lll", inspects},
    {"strlen", "l", inspects},    {"strcmp", "ll", inspects},
    {"strncmp", "lll", inspects}, {"memchr", "lwl", searches},
    {"strchr", "lw", searches},   {"abort", "", ends},
    {"exit", "w", ends},          {"_exit", "w", ends},
    {"longjmp", "lw", ends},      {"_longjmp", "lw", ends},
    {"siglongjmp", "lw", ends},   {"__assert_fail", "llwl", ends},
};

const LibraryFunction* find_in_library(std::string_view name) {
    for (const LibraryFunction& known : library)
        if (known.name.size() == name.size() && known.name.back() == name.back() && known.name == name) return &known;
    return nullptr;
}

Effects library_effects(std::string_view name, AbiType result, std::span<const AbiType> types) {
    const LibraryFunction* known = find_in_library(name);
    if (known == nullptr) return {};
    auto is_spelled = [](const AbiType& type, char letter) {
        return letter_of(type.type) == letter && type == AbiType{type.type};
    };
    bool fits =
        std::equal(types.begin(), types.end(), known->parameters.begin(), known->parameters.end(), is_spelled) &&
        !result.is_aggregate() &&
        (!known->effects.returns_first_argument || result.type == Type::None || result.type == Type::Long);
    return fits ? known->effects : Effects{};
}

const FunctionSummary* summary_of_symbol(const Function& function, Value call, const PassContext& context) {
    const Inst& callee = function[function.operands(call)[0]];
    if (callee.op != Op::SymbolAddress || is_thread_local(callee.symbol_access())) return nullptr;
    return context.callees.summary_of(callee.symbol());
}

/// About how many machine instructions it takes.
uint32_t size_of(const Function& function, Value value) {
    switch (function[value].op) {
    case Op::Parameter:
    case Op::Phi:
    case Op::Truncate:
    case Op::Jump:
    case Op::Return: return 0;
    case Op::Blit: return 2 + std::min(function[value].number(), 64U) / 8;
    case Op::Call: return function.operands(value).size() + 1;
    case Op::Divide:
    case Op::DivideUnsigned:
    case Op::Remainder:
    case Op::RemainderUnsigned: return is_integer(function.type_of(value)) ? 4 : 1;
    case Op::Switch: return 4;
    default: return 1;
    }
}

/// One walk that fills in a summary.
class Summariser {
public:
    Summariser(const Function& function, PassContext& context, FunctionSummary& summary)
        : function_(function), context_(context), summary_(summary), effects_(summary.effects),
          order_(context.flow.order()), sources_(context.scratch, function.value_count()) {
        effects_ = {.reads = false, .writes = false, .is_required = false, .may_return = false, .captured = 0};
        for (Block block : order_.blocks) {
            for (Value value : function.instructions(block)) visit(value);
            for (Edge edge : function.successors(block))
                if (order_.position[edge.block] <= order_.position[block]) visit_back_edge(edge);
        }
        // A loop that reads memory may be waiting for another thread's writes.
        effects_.writes |= summary_.has_loop && effects_.reads;
        effects_.is_required |= effects_.writes || summary_.has_loop || !effects_.may_return;
        summary_.is_accessor = access_count_ == 1 && order_.blocks.size() == 1 && !summary_.has_call && !computes_;
        if (summary_.is_accessor || function.calls_returning_twice) effects_.writes = effects_.is_required = true;
    }

    bool needs_own_frame() const { return needs_own_frame_ || function_.calls_returning_twice; }

private:
    /// The parameters that a value is computed from, one bit for each.
    struct Sources {
        uint32_t any = 0;
        uint32_t alone = 0; ///< nonzero if nothing else but constants goes into it
    };

    bool is_own_memory(Value address) const { return function_[address].op == Op::SlotAddress; }

    /// Whether it takes more than conversions to get the value from a parameter, a constant or a load.
    bool is_computed(Value value) const {
        auto is_conversion = [](Op op) { return op == Op::Extend || op == Op::Truncate || op == Op::Cast; };
        for (unsigned i = 0; i < conversion_limit && is_conversion(function_[value].op); ++i)
            value = function_[value].args[0];
        return has(function_[value].op, OpInfo::Pure) && !has(function_[value].op, OpInfo::Floating);
    }

    void visit(Value value) {
        const Inst& inst = function_[value];
        summary_.size += size_of(function_, value);
        switch (inst.op) {
        case Op::Parameter:
            if (inst.number() < Effects::tracked_arguments)
                sources_[value] = {1U << inst.number(), 1U << inst.number()};
            return;
        case Op::Load:
        case Op::Store:
            ++access_count_;
            (inst.op == Op::Load ? effects_.reads : effects_.writes) |= !is_own_memory(inst.args[0]);
            effects_.writes |= (inst.flags & Inst::Volatile) != 0;
            if (inst.op == Op::Load) return;
            effects_.captured |= sources_[inst.args[1]].any;
            computes_ |= is_computed(inst.args[1]);
            return;
        case Op::Blit:
            access_count_ += 2;
            effects_.writes |= !is_own_memory(inst.args[0]);
            effects_.reads |= !is_own_memory(inst.args[1]);
            return;
        case Op::Call: return visit_call(value);
        case Op::VaStart:
        case Op::VaArg:
            effects_.reads = effects_.writes = true;
            effects_.captured = UINT32_MAX;
            needs_own_frame_ |= inst.op == Op::VaStart;
            return;
        case Op::Allocate: needs_own_frame_ = true; return;
        case Op::Branch:
        case Op::Switch: summary_.deciding_parameters |= sources_[inst.args[0]].alone; return;
        case Op::Return:
            effects_.may_return = true;
            for (Value operand : function_.operands(value)) {
                if (summary_.result.is_aggregate()) {
                    effects_.reads |= !is_own_memory(operand);
                    continue;
                }
                effects_.captured |= sources_[operand].any;
                if (function_.type_of(operand) == Type::Long) summary_.moved_parameters |= sources_[operand].any;
                computes_ |= is_computed(operand);
            }
            return;
        case Op::Halt: effects_.is_required = true; return;
        default: visit_computation(value, inst);
        }
    }

    void visit_computation(Value value, const Inst& inst) {
        Sources merged;
        bool has_other_source = inst.op == Op::Phi;
        for (Value operand : function_.operands(value)) {
            merged.any |= sources_[operand].any;
            merged.alone |= sources_[operand].alone;
            has_other_source |= sources_[operand].alone == 0 && !function_.is_constant(operand);
        }
        if (has(inst.op, OpInfo::MayFault) && is_integer(inst.type))
            summary_.deciding_parameters |= sources_[inst.args[1]].alone;
        sources_[value] = {inst.op == Op::Compare ? 0 : merged.any, has_other_source ? 0 : merged.alone};
    }

    void visit_call(Value call) {
        summary_.has_call = true;
        summary_.may_recurse = summary_.may_recurse || may_recurse(function_, call, context_);
        Effects callee = effects_of(function_, call, context_);
        effects_.reads |= callee.reads;
        effects_.writes |= callee.writes;
        effects_.is_required |= callee.is_required;
        auto operands = function_.operands(call);
        auto types = function_.parameters(function_.signature_of(call));
        effects_.captured |= sources_[operands[0]].any;
        summary_.called_parameters |= sources_[operands[0]].alone;
        const FunctionSummary* known = summary_of_callee(function_, call, context_);
        uint32_t called = known != nullptr && known->body != nullptr ? known->called_parameters : 0;
        for (uint32_t i = 0; i + 1 < operands.size(); ++i, called >>= 1) {
            Value argument = operands[i + 1];
            if ((called & 1) != 0) summary_.called_parameters |= sources_[argument].alone;
            if (i >= types.size() || types[i].is_aggregate())
                (i < types.size() ? effects_.reads : effects_.writes) |= !is_own_memory(argument);
            else if (callee.captures(i))
                effects_.captured |= sources_[argument].any;
        }
        if (!callee.returns_first_argument) return;
        sources_[call].any = sources_[operands[1]].any;
        summary_.deciding_parameters |= sources_[operands.back()].alone;
    }

    /// A parameter that reaches a phi only on a later turn was not followed from there.
    void visit_back_edge(Edge edge) {
        summary_.has_loop = true;
        for (Value phi : function_.phis(edge.block))
            effects_.captured |= sources_[function_.operands(phi)[edge.position]].any & ~sources_[phi].any;
    }

    const Function& function_;
    PassContext& context_;
    FunctionSummary& summary_;
    Effects& effects_;
    const BlockOrder& order_;
    Table<Value, Sources> sources_;
    uint32_t access_count_ = 0;
    bool computes_ = false; ///< what it stores or returns
    bool needs_own_frame_ = false;
};

/// Leaves out the small parameters and results that are in memory only because they cross the call.
uint64_t lasting_frame_size(const Function& function, const Module& module, const Aliases& aliases) {
    constexpr uint64_t largest_promoted = 64;
    uint64_t total = 0;
    for (Value value : Indices<Value>{function.value_count()}) {
        if (aliases.origin_of(value).object != value) continue;
        const Inst& inst = function[value];
        uint64_t size = inst.op == Op::SlotAddress ? function.slots[inst.slot()].size : 0;
        if (inst.op == Op::Parameter)
            size = module.aggregates[function.parameters(function.signature)[inst.number()].aggregate].size;
        if (size > largest_promoted || !aliases.is_only_accessed(value)) total += size;
    }
    return total;
}

std::unique_ptr<Function> compact_copy(const Function& function, uint32_t size, PassContext& context) {
    auto copy = std::make_unique<Function>();
    const Signature& types = function.signature;
    auto block_count = static_cast<uint32_t>(context.flow.order().blocks.size());
    copy->reserve(size + size / 2 + block_count + 8, block_count, size / 2 + 4);
    copy->inlined_depth = function.inlined_depth;
    copy->symbol = function.symbol;
    copy->location = function.location;
    copy->signature = copy->add_signature(types.result, function.parameters(types), types.named_count);
    BodyCopier(function, *copy, context.scratch).copy_blocks(context.flow.order().blocks, copy->add_block());
    return copy;
}

} // namespace

std::string_view external_callee(const Function& function, Value call, const Module& module) {
    const Inst& callee = function[function.operands(call)[0]];
    if (callee.op != Op::SymbolAddress) return {};
    const SymbolInfo& symbol = module.symbols[callee.symbol()];
    return symbol.kind == SymbolKind::Undefined ? symbol.name : std::string_view{};
}

bool FunctionSummary::fits(const Function& caller, Value call) const {
    const Signature& signature = caller.signature_of(call);
    auto types = caller.parameters(signature);
    auto is_alike = [](const AbiType& one, const AbiType& other) {
        return one.type == other.type && one.aggregate == other.aggregate && one.is_environment == other.is_environment;
    };
    bool ignores_result = signature.result.type == Type::None && !result.is_aggregate();
    return signature.named_count == named_count && (ignores_result || is_alike(signature.result, result)) &&
           std::equal(types.begin(), types.end(), parameters.begin(), parameters.end(), is_alike);
}

const FunctionSummary* summary_of_callee(const Function& function, Value call, const PassContext& context) {
    const FunctionSummary* summary = summary_of_symbol(function, call, context);
    return summary != nullptr && summary->fits(function, call) ? summary : nullptr;
}

bool may_recurse(const Function& function, Value call, const PassContext& context) {
    if (!external_callee(function, call, context.module).empty()) return false;
    const FunctionSummary* summary = summary_of_callee(function, call, context);
    return summary == nullptr || summary->may_recurse;
}

Effects effects_of(const Function& function, Value call, const PassContext& context) {
    if (std::string_view name = external_callee(function, call, context.module); !name.empty()) {
        const Signature& signature = function.signature_of(call);
        return library_effects(name, signature.result, function.parameters(signature));
    }
    const FunctionSummary* summary = summary_of_symbol(function, call, context);
    if (summary == nullptr) return {};
    return summary->fits(function, call) ? summary->effects : Effects{.may_return = summary->effects.may_return};
}

bool is_library_dead_end(std::string_view name) {
    const LibraryFunction* known = find_in_library(name);
    return known != nullptr && !known->effects.may_return;
}

const FunctionSummary& dead_end_summary() {
    static const FunctionSummary summary{.effects = ends, .may_recurse = true};
    return summary;
}

bool may_return(const Function& function, PassContext& context) {
    Table<Block, bool> is_reached(context.scratch, function.block_count());
    List<Block> pending(context.scratch);
    for (pending.push(Function::entry); !pending.empty();) {
        Block block = pending.pop();
        Value value = function.first(block);
        while (value != function.terminator(block) &&
               (function[value].op != Op::Call || effects_of(function, value, context).may_return))
            value = function.next(value);
        const Inst& end = function[value];
        if (end.op == Op::Return) return true;
        if (end.op == Op::Call) continue;
        auto exits = function.successors(block);
        if (end.op == Op::Branch && function.is_constant(end.args[0]))
            exits = exits.subspan(function[end.args[0]].bits() == 0, 1);
        for (Edge exit : exits)
            if (!std::exchange(is_reached[exit.block], true)) pending.push(exit.block);
    }
    return false;
}

std::shared_ptr<const FunctionSummary> summarise(const Function& function, PassContext& context) {
    auto summary = std::make_shared<FunctionSummary>();
    if (context.options.level == Level::O0 || context.callees.reference_count(function.symbol) == 0) return summary;
    auto parameters = function.parameters(function.signature);
    summary->parameters.assign(parameters.begin(), parameters.end());
    summary->result = function.signature.result;
    summary->named_count = function.signature.named_count;
    summary->is_only_called_once = !context.module.symbols[function.symbol].is_exported &&
                                   context.module.symbols[function.symbol].section.empty() &&
                                   context.callees.reference_count(function.symbol) == 1;

    bool needs_own_frame = Summariser(function, context, *summary).needs_own_frame();
    bool takes_aggregate =
        std::any_of(parameters.begin(), parameters.end(), [](AbiType type) { return type.is_aggregate(); });
    if (takes_aggregate || summary->result.is_aggregate()) {
        Aliases aliases(function, context);
        summary->frame_size = lasting_frame_size(function, context.module, aliases);
        if (aliases.leaves_a_parameter()) {
            summary->effects = {};
            needs_own_frame = true;
        }
    } else {
        for (const SlotInfo& slot : function.slots) summary->frame_size += slot.size;
    }
    if (!needs_own_frame && !function.signature.is_variadic() && may_be_inlined(function, *summary, context.options))
        summary->body = compact_copy(function, summary->size, context);
    return summary;
}

const Function* kept_body(const FunctionSummary& summary) { return summary.body.get(); }

} // namespace qbecc
