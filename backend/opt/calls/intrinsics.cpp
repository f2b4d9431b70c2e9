// Calls of the C library's absolute values and square roots become instructions.
//
// The root of a negative number sets `errno`. Unless the operand cannot be negative, the call stays for that case.
#include "ir/likelihood.hpp"
#include "opt/calls/summary.hpp"
#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr unsigned max_sign_depth = 5;

struct Intrinsic {
    std::string_view name;
    Op op;
    Type type;
};

constexpr Intrinsic intrinsics[] = {
    {"abs", Op::Absolute, Type::Word},       {"labs", Op::Absolute, Type::Long},
    {"llabs", Op::Absolute, Type::Long},     {"fabs", Op::Absolute, Type::Double},
    {"fabsf", Op::Absolute, Type::Single},   {"sqrt", Op::SquareRoot, Type::Double},
    {"sqrtf", Op::SquareRoot, Type::Single},
};

const Intrinsic* intrinsic_called_by(const Function& function, Value call, const Module& module) {
    if (function.operands(call).size() != 2) return nullptr;
    std::string_view name = external_callee(function, call, module);
    const Signature& signature = function.signature_of(call);
    if (name.empty() || signature.is_variadic() || function.parameters(signature).size() != 1) return nullptr;
    for (const Intrinsic& one : intrinsics)
        if (signature.result == AbiType{one.type} && function.parameters(signature)[0] == signature.result &&
            one.name == name)
            return &one;
    return nullptr;
}

/// A NaN is not negative either.
bool is_never_negative(const Function& function, Value value, unsigned depth = 0) {
    const Inst& inst = function[value];
    auto operand = [&](unsigned position) {
        return depth < max_sign_depth && is_never_negative(function, inst.args[position], depth + 1);
    };
    switch (inst.op) {
    case Op::Constant: return (inst.bits() & sign_bit_of(inst.type)) == 0;
    case Op::Absolute:
    case Op::UnsignedToFloat: return true;
    case Op::Copy:
    case Op::FloatExtend:
    case Op::FloatTruncate: return operand(0);
    case Op::Multiply: return inst.args[0] == inst.args[1] || (operand(0) && operand(1));
    case Op::Add:
    case Op::Divide: return operand(0) && operand(1);
    default: return false;
    }
}

Inst square_root_for(const Function& function, Value call) {
    auto operands = function.operands(call);
    return Inst::numbered(Op::SquareRoot, function.type_of(call), raw(function[operands[0]].symbol()), operands[1]);
}

Value absolute_value(Folder& build, Function& function, Value operand) {
    Type type = function.type_of(operand);
    if (is_float(type)) return build.make(Inst::make(Op::Absolute, type, operand));
    Value negated = build.make(Inst::make(Op::Negate, type, operand));
    return build.select(build.compare(Condition::Less, operand, function.constant(type, 0)), negated, operand);
}

void guard_square_root(Function& function, Value call) {
    Block head = function.block_of(call);
    Location where = function.location_of(call);
    Inst root = square_root_for(function, call);
    Block tail = function.split_block(call);
    Value zero = function.constant(root.type, 0);
    std::array<Value, 2> results{function.append(head, root, where)};
    Value is_valid = function.append(head, Inst::compare(Condition::FloatGreaterEqual, root.args[0], zero), where);
    function.append(head, hinted_branch(is_valid, BranchHint::Likely), where);
    function.add_edge(head, tail);
    function.add_edge(head, tail);
    results[1] = function.create(function[call], where);
    function.prepend(function.split_edge(head, 1), results[1]);
    Inst merged = function.listed(Op::Phi, root.type, results);
    function[call] = merged;
}

} // namespace

bool open_intrinsics(Function& function, PassContext& context) {
    bool changed = false;
    for (Value value : Indices<Value>{function.value_count()}) {
        if (function[value].op != Op::Call) continue;
        const Intrinsic* intrinsic = intrinsic_called_by(function, value, context.module);
        if (intrinsic == nullptr) continue;
        Value operand = function.resolve(function.operands(value)[1]);
        Folder build(function, context.target, value);
        if (intrinsic->op == Op::Absolute)
            function.replace(value, absolute_value(build, function, operand));
        else if (is_never_negative(function, operand))
            function[value] = square_root_for(function, value);
        else
            continue;
        changed = true;
    }
    return changed;
}

// Each block is walked backwards, so that a split moves only the instructions since the last one.
bool guard_square_roots(Function& function, PassContext& context) {
    auto is_root = [&](Value value) {
        if (function[value].op != Op::Call) return false;
        const Intrinsic* intrinsic = intrinsic_called_by(function, value, context.module);
        return intrinsic != nullptr && intrinsic->op == Op::SquareRoot;
    };
    List<Block> blocks(context.scratch);
    for (Value value : Indices<Value>{function.value_count()})
        if (is_root(value)) blocks.push(function.block_of(value));
    std::sort(blocks.begin(), blocks.end());
    blocks.resize(std::unique(blocks.begin(), blocks.end()) - blocks.begin());
    for (Block block : blocks) {
        for (Value value = function.terminator(block), before{}; value != none<Value>; value = before) {
            before = function.previous(value);
            if (is_root(value)) guard_square_root(function, value);
        }
    }
    return !blocks.empty();
}

} // namespace qbecc
