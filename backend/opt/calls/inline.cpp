// Inlining. Callees are optimised first, so their sizes are real and their own callees are already inside them.
//
// A call is inlined if the code shrinks, if it is the function's only use, or if the growth is within an allowance that
// rises where the call is likely to be hot or the body to fold. A caller has a budget for code and one for stack.
#include <tuple>

#include "opt/calls/body_copier.hpp"
#include "opt/calls/summary.hpp"
#include "opt/passes.hpp"
#include "opt/pipeline.hpp"

namespace qbecc {
namespace {

// Sizes are in instructions.
constexpr int free_growth = 3; ///< too little to weigh
constexpr int base_allowance = 10;
constexpr int loop_allowance = 40; ///< for each of the first two levels of loop around the call
constexpr int constant_allowance = 50;
constexpr int callee_allowance = 120; ///< for a function whose address it passes, which may then be inlined
constexpr int memory_allowance = 16;  ///< for a slot or aggregate that may then be promoted
constexpr int shared_allowance = 80;  ///< for all the calls of a local function together
constexpr uint32_t largest_copied = 200;
constexpr uint32_t largest_moved = 600; ///< of a function with one use
constexpr uint32_t largest_stack_operation = 64;
constexpr uint32_t largest_fast_path = 30;
constexpr unsigned branches_on_the_path = 4;
constexpr unsigned climb_limit = 16;
constexpr uint32_t largest_caller = 12000;
constexpr uint32_t deepest_inlining = 10; ///< each level copies and simplifies the code again
constexpr int least_budget = 400;
constexpr uint32_t recursion_allowance = 120;
constexpr uint32_t looping_recursion_allowance = 60;
constexpr uint32_t deepest_recursion = 3; ///< levels of a function within itself

/// Bytes that a frame may always gain. Beyond that it may double, so a recursion needs stack in proportion.
constexpr uint64_t free_frame_growth = 512;
constexpr uint64_t free_recursive_frame_growth = 24;

/// The `detail` of a call that has not been weighed because its callee was unknown.
constexpr uint8_t was_indirect = 1;

bool is_direct(const Function& function, Value call) {
    return function[function.operands(call)[0]].op == Op::SymbolAddress;
}

class Inliner {
public:
    Inliner(Function& function, PassContext& context)
        : function_(function), context_(context), sites_(context.scratch), blocks_(context.scratch) {}

    bool run(bool only_exposed) {
        find_sites(only_exposed);
        if (sites_.empty()) return false;
        choose_sites();
        bool changed = false;
        bool may_strand_blocks = false;
        // Last to first within a block, so that splitting it moves each instruction once.
        for (uint32_t i = sites_.size(); i-- > 0;) {
            if (!sites_[i].is_chosen) continue;
            expand(sites_[i].call, *sites_[i].callee);
            changed = true;
            may_strand_blocks |= !sites_[i].callee->effects.may_return;
        }
        if (may_strand_blocks) remove_unreachable_blocks(function_, context_.flow);
        return changed;
    }

    /// A function with a loop gains only if it is small and has one call, as when its other call has become that loop.
    /// Each level then adds just one copy, so there may be several.
    bool run_on_itself() {
        List<Value> calls = calls_of_itself();
        if (calls.empty()) return false;
        std::shared_ptr<const FunctionSummary> own = summarise(function_, context_);
        if (own->body == nullptr || own->size * calls.size() > recursion_allowance || own->frame_size != 0 ||
            !own->effects.may_return)
            return false;
        if (own->has_loop && (calls.size() > 1 || own->size > looping_recursion_allowance)) return false;
        if (!std::all_of(calls.begin(), calls.end(), [&](Value call) { return own->fits(function_, call); }))
            return false;
        uint32_t levels = own->has_loop ? std::min(looping_recursion_allowance / own->size, deepest_recursion) : 1;
        while (levels-- > 0)
            for (Value call : calls_of_itself()) expand(call, *own);
        return true;
    }

private:
    struct Site {
        Value call;
        const FunctionSummary* callee;
        int growth;
        uint32_t depth = 0;
        bool is_chosen = false;
    };

    List<Value> calls_of_itself() const {
        List<Value> calls(context_.scratch);
        for (Value value : Indices<Value>{function_.value_count()}) {
            if (function_[value].op != Op::Call || !is_direct(function_, value)) continue;
            if (function_[function_.operands(value)[0]].symbol() == function_.symbol) calls.push(value);
        }
        return calls;
    }

    void find_sites(bool only_exposed) {
        for (Block block : context_.flow.order().blocks) {
            for (Value value : function_.instructions(block)) {
                ++size_;
                if (is_stack_pointer_.size() != 0) follow_stack_pointer(value);
                if (function_[value].op != Op::Call) continue;
                if (recursive_calls_ < 2) recursive_calls_ += may_recurse(function_, value, context_);
                if (only_exposed && function_[value].detail != was_indirect) continue;
                function_[value].detail = is_direct(function_, value) ? 0 : was_indirect;
                const FunctionSummary* callee = summary_of_callee(function_, value, context_);
                if (callee == nullptr || callee->body == nullptr) continue;
                int call_size = static_cast<int>(function_.operands(value).size()) + 1;
                bool vanishes = takes_stack_pointer(value, *callee) && callee->size <= largest_stack_operation;
                sites_.push({value, callee, vanishes ? 0 : static_cast<int>(callee->size) - call_size});
            }
        }
    }

    // A stack machine hands the address of a slot from call to call. The slot is promoted only if all are inlined.

    bool is_stack_pointer(Value value) const { return is_stack_pointer_.covers(value) && is_stack_pointer_[value]; }

    void follow_stack_pointer(Value value) {
        Op op = function_[value].op;
        if (op != Op::Phi && op != Op::Add && op != Op::Subtract) return;
        for (Value operand : function_.operands(value)) is_stack_pointer_[value] |= is_stack_pointer(operand);
    }

    bool takes_stack_pointer(Value call, const FunctionSummary& callee) {
        if (callee.has_loop) return false;
        auto arguments = function_.operands(call).subspan(1);
        bool takes = false;
        for (uint32_t i = 0; i < arguments.size() && i < Effects::tracked_arguments; ++i) {
            const Inst& argument = function_[arguments[i]];
            Value base =
                argument.op == Op::Add && function_.is_constant(argument.args[1]) ? argument.args[0] : arguments[i];
            bool is_moved = (callee.moved_parameters >> i & 1) != 0;
            if (!is_stack_pointer(base) && (!is_moved || function_[base].op != Op::SlotAddress)) continue;
            takes = true;
            is_stack_pointer_.cover(function_.value_count());
            is_stack_pointer_[call] |= is_moved;
        }
        return takes;
    }

    bool is_constant(Value value) const {
        const Inst& inst = function_[value];
        bool is_conversion = inst.op == Op::Extend || inst.op == Op::Truncate || inst.op == Op::Negate;
        return has(function_[is_conversion ? inst.args[0] : value].op, OpInfo::Floating);
    }

    /// Whether several branches within its loop must all go the way of the call.
    bool is_off_the_path(Value call) const {
        const Loops& loops = context_.flow.loops();
        const Dominators& dominators = context_.flow.dominators();
        Block block = function_.block_of(call);
        Loop loop = loops.innermost[block];
        unsigned branches = 0;
        for (unsigned step = 0; step < climb_limit && block != loops.loops[loop].header; ++step) {
            branches += function_.predecessors(block).size() == 1;
            block = dominators.parent(block);
        }
        return branches > branches_on_the_path;
    }

    /// A small function that has a slow path should stay small, so that its own callers can inline the fast one.
    bool is_slow_path(const Site& site) const {
        return size_ <= largest_fast_path && site.callee->size > largest_fast_path &&
               context_.callees.reference_count(function_.symbol) > 1 &&
               function_.predecessors(function_.block_of(site.call)).size() == 1;
    }

    int allowance(const Site& site) const {
        const FunctionSummary& callee = *site.callee;
        if (!callee.effects.may_return || function_[function_.terminator(function_.block_of(site.call))].op == Op::Halt)
            return 0;
        int total = base_allowance + loop_allowance * static_cast<int>(std::min(site.depth, 2U));
        // The call is a small part of the time if the callee loops, or if most turns of the loop go another way.
        if (callee.has_loop) total /= 2;
        if (site.depth != 0 && is_off_the_path(site.call))
            total = std::max(total / 2, callee.has_loop ? 0 : base_allowance);
        auto arguments = function_.operands(site.call).subspan(1);
        for (uint32_t i = 0; i < arguments.size() && i < Effects::tracked_arguments; ++i) {
            if (i >= callee.parameters.size() || callee.parameters[i].is_aggregate() ||
                (function_[arguments[i]].op == Op::SlotAddress && !callee.effects.captures(i)))
                total += memory_allowance;
            else if ((callee.called_parameters >> i & 1) != 0 && function_[arguments[i]].op == Op::SymbolAddress)
                total += callee_allowance;
            else if ((callee.deciding_parameters >> i & 1) != 0 && is_constant(arguments[i]))
                total += constant_allowance;
        }
        Symbol symbol = callee.body->symbol;
        if (!context_.module.symbols[symbol].is_exported && !is_slow_path(site))
            total += shared_allowance / static_cast<int>(std::max(context_.callees.reference_count(symbol), 2U));
        return total;
    }

    /// Within a caller that may run only once, a loop would never reach an engine's optimised code.
    bool needs_own_calls(const Site& site) const {
        return context_.target.warms_up_by_calls && site.callee->has_loop &&
               context_.callees.reference_count(function_.symbol) <= 1 &&
               context_.flow.loops().depth(function_.block_of(site.call)) != 0;
    }

    void choose_sites() {
        uint64_t own_frame = 0;
        for (const SlotInfo& slot : function_.slots) own_frame += slot.size;
        uint64_t frame_growth = 0;
        int budget = std::max(least_budget, static_cast<int>(size_));
        auto choose = [&](Site& site) {
            // A recursion that can only pass through this callee holds its frame anyway.
            bool may_pile_up = recursive_calls_ > (site.callee->may_recurse ? 1 : 0);
            uint64_t limit = own_frame + (may_pile_up ? free_recursive_frame_growth : free_frame_growth);
            if (site.callee->frame_size != 0 && frame_growth + site.callee->frame_size > limit) return;
            // A large body brings spills with it.
            if (may_pile_up && !site.callee->may_recurse && site.callee->size > std::max(size_, largest_copied)) return;
            frame_growth += site.callee->frame_size;
            size_ += std::max(site.growth, 0);
            site.is_chosen = true;
        };

        List<Site*> weighed(context_.scratch);
        for (Site& site : sites_) {
            if (needs_own_calls(site)) continue;
            if (site.growth <= free_growth ||
                (site.callee->is_only_called_once && size_ < largest_caller && !is_slow_path(site)))
                choose(site);
            else if (site.callee->size <= largest_copied && context_.options.level == Level::O2)
                weighed.push(&site);
        }
        if (weighed.empty()) return;
        const Loops& loops = context_.flow.loops();
        for (Site* site : weighed) site->depth = loops.depth(function_.block_of(site->call));
        std::sort(weighed.begin(), weighed.end(), [](const Site* one, const Site* other) {
            return std::tuple(other->depth, one->growth, one) < std::tuple(one->depth, other->growth, other);
        });
        for (Site* site : weighed) {
            if (site->growth > budget || site->growth > allowance(*site)) continue;
            choose(*site);
            if (site->is_chosen) budget -= site->growth;
        }
    }

    Value blit(Value position, Aggregate aggregate, Value destination, Value source) {
        auto size = static_cast<uint32_t>(context_.module.aggregates[aggregate].size);
        return function_.insert_before(position, Inst::numbered(Op::Blit, Type::None, size, destination, source));
    }

    /// A value as the other side of a call receives it.
    Value sent(Value position, const AbiType& type, Value value) {
        if (type.width == Width::Full) return value;
        return function_.insert_before(position, Inst::extend(Type::Word, type.width, value));
    }

    void pass_arguments(Value call, const Function& body, BodyCopier& copier) {
        for (Value parameter = body.first(Function::entry); body[parameter].op == Op::Parameter;
             parameter = body.next(parameter)) {
            uint32_t number = body[parameter].number();
            AbiType type = function_.parameters(function_.signature_of(call))[number];
            Value argument = sent(call, type, function_.operands(call)[number + 1]);
            if (type.is_aggregate()) {
                const AggregateInfo& aggregate = context_.module.aggregates[type.aggregate];
                Slot slot = function_.slots.add({static_cast<uint32_t>(aggregate.size),
                                                 std::max(aggregate.alignment, 8U), function_.location_of(call)});
                Value copy = function_.slot_address(slot);
                blit(call, type.aggregate, copy, argument);
                argument = copy;
            }
            copier.substitute(parameter, argument);
        }
    }

    /// Does what the callee's `exit` does, before `position`. Returns the call's value, if it has one.
    Value take_result(Value call, const Function& body, Value exit, BodyCopier& copier, Value position) {
        Type type = function_.type_of(call);
        if (body.operands(exit).empty()) return type == Type::None ? none<Value> : function_.undefined(type);
        Value value = copier.copy_of(body.operands(exit)[0]);
        const AbiType& result = body.signature.result;
        if (result.is_aggregate()) blit(position, result.aggregate, function_.operands(call).back(), value);
        return type == Type::None ? none<Value> : sent(position, result, value);
    }

    void expand(Value call, const FunctionSummary& callee) {
        const Function& body = *callee.body;
        function_.inlined_depth =
            std::max(function_.inlined_depth, body.inlined_depth + (callee.size > base_allowance));
        BodyCopier copier(body, function_, context_.scratch);
        if (context_.options.debug_lines && context_.target.describes_inlining)
            copier.describe_as_call_at(function_.location_of(call));
        pass_arguments(call, body, copier);
        Value result = none<Value>;
        if (Value exit = body.terminator(Function::entry); body[exit].op == Op::Return) {
            copier.copy_straight_line(call);
            result = take_result(call, body, exit, copier, call);
        } else {
            result = expand_blocks(call, body, copier);
        }
        if (callee.is_accessor)
            for (Value value : body.instructions(Function::entry))
                if (body[value].op == Op::Load || body[value].op == Op::Store)
                    function_[copier.copy_of(value)].flags |= Inst::Volatile;
        if (result == none<Value>)
            function_.remove(call);
        else
            function_.replace(call, result);
    }

    Value expand_blocks(Value call, const Function& body, BodyCopier& copier) {
        Block head = function_.block_of(call);
        Block tail = function_.split_block(call);
        blocks_.clear();
        for (Block block : body.blocks()) blocks_.push(block);
        copier.copy_blocks({blocks_.data(), blocks_.size()}, head);
        Type type = function_.type_of(call);
        Value phi =
            type == Type::None ? none<Value> : function_.add_phi(tail, type, none<Value>, function_.location_of(call));
        for (Block block : body.blocks()) {
            Value exit = body.terminator(block);
            if (body[exit].op != Op::Return) continue;
            Value jump = copier.copy_of(exit);
            Value value = take_result(call, body, exit, copier, jump);
            function_[jump] = Inst::make(Op::Jump, Type::None);
            uint32_t arrival = function_.add_edge(copier.copy_of(block), tail);
            if (phi != none<Value>) function_.operands(phi)[arrival] = value;
        }
        return phi;
    }

    Function& function_;
    PassContext& context_;
    List<Site> sites_;
    List<Block> blocks_;
    Table<Value, bool> is_stack_pointer_{context_.scratch, 0};
    uint32_t size_ = 0;
    uint32_t recursive_calls_ = 0; ///< up to two
};

} // namespace

bool may_be_inlined(const Function& function, const FunctionSummary& summary, const Options& options) {
    constexpr uint64_t largest_frame = 1 << 16;
    if (function.inlined_depth >= deepest_inlining && summary.size > base_allowance) return false;
    uint32_t largest = summary.is_only_called_once  ? largest_moved
                       : options.level == Level::O2 ? largest_copied
                                                    : summary.parameters.size() + 2 + free_growth;
    return summary.size <= largest && summary.frame_size <= largest_frame;
}

bool inline_calls(Function& function, PassContext& context) {
    // A callee's slots and values would have to stay in memory there.
    if (function.calls_returning_twice) return false;
    return Inliner(function, context).run(false);
}

bool inline_recursion(Function& function, PassContext& context) {
    bool may_be_replaced =
        context.options.linking == Linking::SharedLibrary && context.module.symbols[function.symbol].is_exported;
    return !may_be_replaced && Inliner(function, context).run_on_itself();
}

bool inline_exposed_calls(Function& function, PassContext& context) {
    for (Value value : Indices<Value>{function.value_count()})
        if (function[value].op == Op::Call && function[value].detail == was_indirect && is_direct(function, value))
            return Inliner(function, context).run(true);
    return false;
}

} // namespace qbecc
