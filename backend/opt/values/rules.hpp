// The folder's rewrites, for one instruction. Each rule is ordinary code under the equation that it implements.
//
// A rule returns the value that replaces the instruction, or `none` to keep it, perhaps changed by `become`. Rules see
// no use counts, so they apply only where the result is no worse even if the operands stay alive.
#pragma once

#include "opt/values/folder.hpp"

namespace qbecc {

class Rules {
public:
    Rules(Folder& folder, Inst& inst)
        : folder_(folder), function_(folder.function_), inst_(inst), type_(inst.type), x_(inst.args[0]),
          y_(inst.args[1]) {}

    /// Folds constants and puts operands in canonical form, then tries the operation's own rules.
    Value apply();

private:
    static constexpr Value keep = none<Value>;

    /// `operand op constant`.
    struct Match {
        Value operand = none<Value>;
        uint64_t constant = 0;
        explicit operator bool() const { return operand != none<Value>; }
    };

    // rules_arithmetic.cpp
    Value fold_constants();
    Value dispatch();
    Value add();
    Value subtract();
    Value negate();
    Value multiply();
    Value divide();
    Value float_arithmetic();
    Value convert();
    Value access();
    Match split_offset(Value address, unsigned depth);
    Value as_single(Value wide);

    // rules_bits.cpp
    Value bitwise_and();
    Value bitwise_or();
    Value rotation();
    Value shift();
    Value shift_by_constant(unsigned count);
    Value extend();
    Value truncate();
    Value compare();
    Value compare_with_constant();
    Value compare_extensions();
    Value compare_quotient();
    Value compare_three_way();
    Value select();
    Value stripped(Value value, uint64_t demanded);
    Match masked(Value value) const;
    Value inverted(Value boolean);

    /// A copy, because making an instruction may move them all.
    Inst at(Value value) const { return function_[value]; }
    bool is(Value value, Op op) const { return function_[value].op == op; }
    bool is_constant(Value value) const { return function_.is_constant(value); }
    bool equals(Value value, uint64_t bits) const { return is_constant(value) && bits_in(value) == bits; }
    uint64_t bits_in(Value value) const { return function_[value].bits(); }
    Value constant(uint64_t bits) { return function_.constant(type_, bits); }
    Range range(Value value) { return folder_.range_here(value); }
    Match with_constant(Value value, Op op) const {
        const Inst& inst = function_[value];
        return inst.op == op && is_constant(inst.args[1]) ? Match{inst.args[0], bits_in(inst.args[1])} : Match{};
    }
    /// The value as a sum with a constant, which may be zero.
    Match as_sum(Value value) const {
        Match sum = with_constant(value, Op::Add);
        return sum ? sum : Match{value, 0};
    }
    /// The other operand, if `value` is a commutative `op` of `known`.
    Value partner(Value value, Op op, Value known) const {
        const Inst& inst = function_[value];
        if (inst.op != op) return none<Value>;
        return inst.args[0] == known ? inst.args[1] : inst.args[1] == known ? inst.args[0] : none<Value>;
    }

    /// Must be a rule's last step.
    Value become(Inst other) { return folder_.simplify(inst_ = other); }
    Value become(Op op, Value left, Value right = {}) { return become(Inst::make(op, type_, left, right)); }
    Value become(Op op, Value left, uint64_t right) {
        return become(op, left, function_.constant(is_shift(op) ? Type::Word : type_, right));
    }
    Value become(Condition condition, Value left, Value right) { return become(Inst::compare(condition, left, right)); }

    Folder& folder_;
    Function& function_;
    Inst& inst_;
    const Type type_;
    Value& x_;
    Value& y_;
};

} // namespace qbecc
