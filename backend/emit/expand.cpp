// Rewrites the operations that IL lacks in terms of those that it has.
#include "emit/il.hpp"

namespace qbecc {
namespace {

/// Inserts arithmetic, all of one type, before the instruction that it will replace.
class Expander {
public:
    Expander(Function& function, Value position)
        : function_(function), position_(position), inst_(function[position]), type_(inst_.type) {}

    Value rotate_right() {
        Value rest = function_.is_constant(inst_.args[1])
                         ? count(-function_[inst_.args[1]].bits() % bit_count(type_))
                         : function_.insert_before(position_, Inst::make(Op::Negate, Type::Word, inst_.args[1]));
        Value low = make(Op::ShiftRight, inst_.args[0], inst_.args[1]);
        return make(Op::Or, low, make(Op::ShiftLeft, inst_.args[0], rest));
    }

    /// Swaps neighbouring bytes, then pairs of bytes, and so on.
    Value swap_bytes() {
        Value value = inst_.args[0];
        for (unsigned bits = 8; bits < bit_count(type_); bits *= 2) {
            Value mask = function_.constant(type_, UINT64_MAX / ((uint64_t{1} << bits) + 1));
            Value raised = make(Op::ShiftLeft, make(Op::And, value, mask), count(bits));
            value = make(Op::Or, raised, make(Op::And, make(Op::ShiftRight, value, count(bits)), mask));
        }
        return value;
    }

    Value clear_sign() {
        Type bits = is_wide(type_) ? Type::Long : Type::Word;
        Value whole = function_.insert_before(position_, Inst::make(Op::Cast, bits, inst_.args[0]));
        Value mask = function_.constant(bits, ~uint64_t{0} >> (65 - bit_count(bits)));
        return make(Op::Cast, function_.insert_before(position_, Inst::make(Op::And, bits, whole, mask)), {});
    }

    Value call_square_root() {
        AbiType type{type_};
        std::array operands{function_.symbol_address(static_cast<Symbol>(inst_.number())), inst_.args[0]};
        Signature signature = function_.add_signature(type, {&type, 1}, Signature::not_variadic);
        return function_.insert_before(position_, function_.call(signature, operands));
    }

    /// Long multiplication with digits of half the width.
    Value multiply_high() {
        unsigned half = bit_count(type_) / 2;
        Op shift = inst_.op == Op::MultiplyHigh ? Op::ShiftRightSigned : Op::ShiftRight;
        auto low = [&](Value value) { return make(Op::And, value, function_.constant(type_, (1ULL << half) - 1)); };
        auto high = [&](Value value) { return make(shift, value, count(half)); };
        Value left_low = low(inst_.args[0]);
        Value left_high = high(inst_.args[0]);
        Value right_low = low(inst_.args[1]);
        Value right_high = high(inst_.args[1]);
        Value carry = make(Op::ShiftRight, make(Op::Multiply, left_low, right_low), count(half));
        Value middle = make(Op::Add, make(Op::Multiply, left_high, right_low), carry);
        Value middle_low = low(middle);
        Value cross = make(Op::Add, make(Op::Multiply, left_low, right_high), middle_low);
        Value top = make(Op::Multiply, left_high, right_high);
        top = make(Op::Add, top, high(middle));
        return make(Op::Add, top, high(cross));
    }

private:
    Value make(Op op, Value left, Value right) {
        return function_.insert_before(position_, Inst::make(op, type_, left, right));
    }
    Value count(uint64_t bits) { return function_.constant(Type::Word, bits); }

    Function& function_;
    Value position_;
    Inst inst_;
    Type type_;
};

/// A branch and a phi. Masks would be shorter, but would hide which object an address belongs to.
void expand_select(Function& function, Value select) {
    Inst inst = function[select];
    Block head = function.block_of(select);
    Block tail = function.split_with_jump(select);
    function.add_branch(head, Inst::make(Op::Branch, Type::None, inst.args[0]), tail);
    function.split_edge(head, 0);
    function[select] = function.listed(Op::Phi, inst.type, std::span(inst.args).subspan(1));
}

void expand_offset(Function& function, Value access) {
    Inst inst = function[access];
    if (inst.offset() == 0) return;
    Value offset = function.constant(Type::Long, inst.offset());
    Value address = function.insert_before(access, Inst::make(Op::Add, Type::Long, inst.args[0], offset));
    function[access].args[0] = address;
    function[access].set_offset(0);
}

/// A binary search over the runs of equal entries. Each successor is first given a block without phis.
void expand_switch(Function& function, Value jump) {
    struct Run {
        uint32_t first_index;
        Block target;
    };
    struct Search {
        Block block;
        std::span<const Run> runs;
    };
    Block head = function.block_of(jump);
    Value index = function[jump].args[0];
    Location location = function.location_of(jump);
    for (uint32_t i = 0; i < function.successors(head).size(); ++i) function.split_edge(head, i);
    std::vector<Run> runs;
    for (uint32_t i = 0; i < function.table_of(jump).size(); ++i) {
        Block target = function.successor(head, function.table_of(jump)[i]);
        if (runs.empty() || runs.back().target != target) runs.push_back({i, target});
    }
    while (!function.successors(head).empty()) function.remove_edge(head, 0);
    function.remove(jump);
    if (runs.size() == 1) {
        function.append(head, Inst::make(Op::Jump, Type::None), location);
        function.add_edge(head, runs[0].target);
        return;
    }
    for (std::vector<Search> pending{{head, runs}}; !pending.empty();) {
        auto [block, left] = pending.back();
        pending.pop_back();
        size_t middle = left.size() / 2;
        Value bound = function.constant(Type::Long, left[middle].first_index);
        Value is_below = function.append(block, Inst::compare(Condition::Below, index, bound), location);
        function.append(block, Inst::make(Op::Branch, Type::None, is_below), location);
        for (std::span<const Run> half : {left.first(middle), left.subspan(middle)}) {
            Block next = half.size() == 1 ? half[0].target : function.add_block();
            function.add_edge(block, next);
            if (half.size() > 1) pending.push_back({next, half});
        }
    }
}

} // namespace

// Each block is walked backwards, so that a split moves only the instructions since the last one.
void expand_to_il(Function& function, Flow& flow) {
    for (Block block : function.blocks()) {
        for (Value value = function.terminator(block), before{}; value != none<Value>; value = before) {
            before = function.previous(value);
            switch (function[value].op) {
            case Op::RotateRight: function.replace(value, Expander(function, value).rotate_right()); break;
            case Op::ByteSwap: function.replace(value, Expander(function, value).swap_bytes()); break;
            case Op::MultiplyHigh:
            case Op::MultiplyHighUnsigned: function.replace(value, Expander(function, value).multiply_high()); break;
            case Op::Absolute: function.replace(value, Expander(function, value).clear_sign()); break;
            case Op::SquareRoot: function.replace(value, Expander(function, value).call_square_root()); break;
            case Op::Select: expand_select(function, value); break;
            case Op::Load:
            case Op::Store: expand_offset(function, value); break;
            case Op::Switch: expand_switch(function, value); break;
            case Op::Branch:
                if (function.successor(block, 0) == function.successor(block, 1)) function.split_edge(block, 0);
                break;
            default: break;
            }
        }
    }
    remove_unreachable_blocks(function, flow);
    function.resolve_replacements();
}

} // namespace qbecc
