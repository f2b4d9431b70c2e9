// Calls that end their function. One to the function itself becomes a loop, also where its result is still to be added
// to or multiplied by something: integer arithmetic wraps, so that work can be gathered on the way down instead. Any
// other is marked, for the code generator to turn into a jump.
//
// Both reuse the frame, so nothing in it may be reachable from the callee.
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_trailing = 4; ///< instructions between a call and the end of its block

/// What a block returns, if it ends in a return or jumps to a block that holds nothing else: `none` for no value.
std::optional<Value> returned_by(const Function& function, Block block) {
    Value end = function.terminator(block);
    Edge arrival{none<Block>, 0};
    if (function[end].op == Op::Jump) {
        arrival = function.successors(block)[0];
        end = function.terminator(arrival.block);
        Value before = function.previous(end);
        if (before != none<Value> && function[before].op != Op::Phi) return std::nullopt;
    }
    if (function[end].op != Op::Return) return std::nullopt;
    if (function.operands(end).empty()) return none<Value>;
    Value result = function.operands(end)[0];
    bool is_merged = arrival.block != none<Block> && function.block_of(result) == arrival.block;
    return is_merged ? function.operands(result)[arrival.position] : result;
}

bool passes_only_scalars(const Function& function, const Signature& signature) {
    auto types = function.parameters(signature);
    return !signature.result.is_aggregate() &&
           std::none_of(types.begin(), types.end(), [](const AbiType& type) { return type.is_aggregate(); });
}

/// Whether a callee could be given, or could find, the address of something in this frame.
bool exposes_frame(const Function& function, PassContext& context, const List<Value>& calls) {
    if (function.calls_returning_twice || function.signature.is_variadic()) return true;
    List<Value> objects(context.scratch);
    auto parameters = function.parameters(function.signature);
    for (Value value : Indices<Value>{function.value_count()}) {
        const Inst& inst = function[value];
        if (inst.op == Op::Allocate) return true;
        if ((inst.op == Op::SlotAddress && function.slots[inst.slot()].size != 0) ||
            (inst.op == Op::Parameter && parameters[inst.number()].is_aggregate()))
            objects.push(value);
    }
    if (objects.empty()) return false;
    Aliases aliases(function, context);
    for (Value call : calls)
        for (Value operand : function.operands(call))
            if (aliases.is_private(aliases.origin_of(operand).object)) return true;
    return aliases.leaves_a_parameter() ||
           std::any_of(objects.begin(), objects.end(), [&](Value object) { return !aliases.is_private(object); });
}

/// Takes a block's terminator and edges away.
Location open_end(Function& function, Block block) {
    Location where = function.location_of(function.terminator(block));
    function.remove(function.terminator(block));
    if (!function.successors(block).empty()) function.remove_edge(block, 0);
    return where;
}

class Recursion {
public:
    Recursion(Function& function, PassContext& context)
        : function_(function), context_(context), calls_(context.scratch), pending_(context.scratch) {}

    bool run() {
        for (Block block : function_.blocks())
            if (!function_.is_removed(block) && function_.successors(block).size() < 2) find_call(block);
        if (calls_.empty() || exposes_frame(function_, context_, calls_)) return false;
        open_loop();
        for (uint32_t i = 0; i < calls_.size(); ++i) jump_back(calls_[i], pending_[i]);
        remove_unreachable_blocks(function_, context_.flow);
        if (gathered_ != none<Value>) apply_at_returns();
        return true;
    }

private:
    /// The ends of the chain of operations on a call's result, if there are any.
    struct Pending {
        Value first = none<Value>;
        Value last = none<Value>;
    };

    bool is_self_call(Value call) const {
        const Inst& callee = function_[function_.operands(call)[0]];
        if (callee.op != Op::SymbolAddress || callee.symbol() != function_.symbol) return false;
        if (context_.options.linking == Linking::SharedLibrary && context_.module.symbols[function_.symbol].is_exported)
            return false;
        const Signature& signature = function_.signature_of(call);
        auto given = function_.parameters(signature);
        auto taken = function_.parameters(function_.signature);
        auto is_whole = [](const AbiType& type) { return type.width == Width::Full; };
        return !signature.is_variadic() && signature.result == function_.signature.result &&
               passes_only_scalars(function_, signature) && is_whole(signature.result) &&
               std::all_of(given.begin(), given.end(), is_whole) &&
               std::equal(given.begin(), given.end(), taken.begin(), taken.end());
    }

    void find_call(Block block) {
        std::optional<Value> result = returned_by(function_, block);
        if (!result) return;
        Value call = function_.previous(function_.terminator(block));
        for (uint32_t step = 0; step < max_trailing && call != none<Value> && has(function_[call].op, OpInfo::Pure);
             ++step)
            call = function_.previous(call);
        if (call == none<Value> || function_[call].op != Op::Call || !is_self_call(call)) return;
        // The call's value may pass along one chain of additions or of multiplications, and have no other use.
        Pending pending;
        Op operation = operation_;
        Value carrier = call;
        chain_.clear();
        chain_.push(call);
        auto is_in_chain = [&](Value value) { return std::find(chain_.begin(), chain_.end(), value) != chain_.end(); };
        for (Value value = function_.next(call); value != function_.terminator(block); value = function_.next(value)) {
            auto operands = function_.operands(value);
            if (std::none_of(operands.begin(), operands.end(), is_in_chain)) continue;
            const Inst& link = function_[value];
            bool gathers = (link.op == Op::Add || link.op == Op::Multiply) && is_integer(link.type) &&
                           (link.args[0] == carrier || link.args[1] == carrier) &&
                           is_in_chain(link.args[0]) != is_in_chain(link.args[1]);
            if (!gathers || (operation != Op::Removed && operation != link.op)) return;
            operation = link.op;
            if (carrier == call) pending.first = value;
            pending.last = carrier = value;
            chain_.push(value);
        }
        if (*result != carrier && (*result != none<Value> || carrier != call)) return;
        operation_ = operation;
        calls_.push(call);
        pending_.push(pending);
    }

    /// Each parameter turns into a phi where it stands, so its users need no change.
    void open_loop() {
        header_ = function_.split_with_jump(function_.first_after_phis(Function::entry));
        Value jump = function_.terminator(Function::entry);
        parameters_.resize(function_.parameters(function_.signature).size(), none<Value>);
        for (Value value : function_.instructions(Function::entry)) {
            if (value == jump) break;
            Inst inst = function_[value];
            Value incoming = function_.insert_before(value, inst);
            function_.unlink(value);
            Inst phi = function_.listed(Op::Phi, inst.type, {&incoming, 1});
            function_[value] = phi;
            function_.prepend(header_, value);
            parameters_[inst.number()] = value;
        }
        if (operation_ == Op::Removed) return;
        Type type = function_.signature.result.type;
        gathered_ =
            function_.add_phi(header_, type, function_.constant(type, operation_ == Op::Multiply), function_.location);
    }

    void jump_back(Value call, Pending pending) {
        Block block = function_.block_of(call);
        Location where = open_end(function_, block);
        function_.append(block, Inst::make(Op::Jump, Type::None), where);
        uint32_t arrival = function_.add_edge(block, header_);
        for (uint32_t i = 0; i < parameters_.size(); ++i)
            if (parameters_[i] != none<Value>)
                function_.operands(parameters_[i])[arrival] = function_.operands(call)[i + 1];
        if (pending.first != none<Value>)
            function_[pending.first].args[function_[pending.first].args[1] == call] = gathered_;
        if (gathered_ != none<Value>)
            function_.operands(gathered_)[arrival] = pending.last != none<Value> ? pending.last : gathered_;
        function_.remove(call);
    }

    void apply_at_returns() {
        for (Block block : function_.blocks()) {
            Value end = function_.terminator(block);
            if (end == none<Value> || function_[end].op != Op::Return || function_.operands(end).empty()) continue;
            Value total = function_.insert_before(
                end, Inst::make(operation_, function_.type_of(gathered_), gathered_, function_.operands(end)[0]));
            function_.operands(end)[0] = total;
        }
    }

    Function& function_;
    PassContext& context_;
    List<Value> calls_;
    List<Pending> pending_; ///< for each call
    List<Value> chain_{context_.scratch};
    List<Value> parameters_{context_.scratch};
    Op operation_ = Op::Removed;
    Block header_{};
    Value gathered_ = none<Value>;
};

} // namespace

bool loop_tail_recursion(Function& function, PassContext& context) { return Recursion(function, context).run(); }

bool mark_tail_calls(Function& function, PassContext& context) {
    if (!context.target.has_tail_calls || function.signature.result.is_aggregate()) return false;
    List<Value> calls(context.scratch);
    for (Block block : function.blocks()) {
        if (function.is_removed(block)) continue;
        Value call = function.previous(function.terminator(block));
        if (call == none<Value> || function[call].op != Op::Call) continue;
        std::optional<Value> result = returned_by(function, block);
        const Signature& signature = function.signature_of(call);
        if (!result || !passes_only_scalars(function, signature)) continue;
        // A sub-word result is extended when sent, which a callee outside this module need not have done.
        if (*result == none<Value> ||
            (*result == call && signature.result == function.signature.result && signature.result.width == Width::Full))
            calls.push(call);
    }
    if (calls.empty() || exposes_frame(function, context, calls)) return false;
    for (Value call : calls) {
        Block block = function.block_of(call);
        bool has_result = *returned_by(function, block) == call;
        Location where = open_end(function, block);
        function.append(block, function.listed(Op::Return, Type::None, {&call, has_result}), where);
        function[call].flags |= Inst::TailCall;
    }
    remove_unreachable_blocks(function, context.flow);
    return true;
}

} // namespace qbecc
