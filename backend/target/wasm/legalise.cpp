#include "target/wasm/legalise.hpp"

#include <bit>
#include <utility>

namespace qbecc::wasm {
namespace {

/// Engines call a library for `memory.copy`, which costs about as much as moving this many bytes in line.
constexpr uint32_t longest_opened_blit = 128;

Value add_list_parameter(Function& function, LoweredCalls& calls) {
    Extent named = std::exchange(calls.parameters, {static_cast<uint32_t>(calls.places.size()), 0});
    for (uint32_t i = 0; i < named.count; ++i) calls.places.push_back(calls.places[named.start + i]);
    calls.places.push_back({{register_for(Type::Long)}});
    calls.parameters.count = named.count + 1;
    Value list = function.create(Inst::numbered(Op::Parameter, Type::Long, named.count), function.location);
    function.prepend(Function::entry, list);
    return list;
}

/// A list is two words: the address of the next integer, and that of the next float.
void expand_argument(Function& function, Value argument) {
    const Inst inst = function[argument];
    int32_t field = is_float(inst.type) ? 4 : 0;
    Inserter at(function, argument);
    Value cell = at.add(Inst::load(Type::Long, Width::Unsigned32, inst.args[0], field));
    at.add(Inst::store(Type::Long, Width::Unsigned32, inst.args[0], at.plus(cell, 8), field));
    function[argument] = Inst::load(inst.type, Width::Full, cell);
}

void expand_blit(Function& function, Value blit) {
    const Inst inst = function[blit];
    if (inst.number() > longest_opened_blit) return;
    Inserter at(function, blit);
    for (uint32_t done = 0, part = 0; done < inst.number(); done += part) {
        part = std::min(8U, std::bit_floor(inst.number() - done));
        Width width = width_for(part, Type::Long);
        auto offset = static_cast<int32_t>(done);
        Value bytes = at.add(Inst::load(Type::Long, width, inst.args[1], offset));
        at.add(Inst::store(Type::Long, width, inst.args[0], bytes, offset));
    }
    function.remove(blit);
}

/// Only a NaN differs from itself.
void expand_order_test(Function& function, Value test) {
    const Inst inst = function[test];
    bool wants_order = inst.condition() == Condition::Ordered;
    if (!wants_order && inst.condition() != Condition::Unordered) return;
    Inserter at(function, test);
    Condition with_itself = wants_order ? Condition::FloatEqual : Condition::FloatNotEqual;
    Value left = at.add(Inst::compare(with_itself, inst.args[0], inst.args[0]));
    Value right = at.add(Inst::compare(with_itself, inst.args[1], inst.args[1]));
    function[test] = Inst::make(wants_order ? Op::And : Op::Or, Type::Word, left, right);
}

/// Whether the low half of the result follows from the low halves of the operands.
bool works_on_low_halves(const Function& function, const Inst& inst) {
    switch (inst.op) {
    case Op::Phi:
    case Op::Copy:
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::Negate:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Select:
    case Op::Extend:
    case Op::Load: return true;
    case Op::ShiftLeft: return function.is_constant(inst.args[1]) && function[inst.args[1]].bits() % 64 < 32;
    default: return false;
    }
}

/// For an instruction that stays as it is: its operands without those at the front of which it reads only 32 bits.
std::span<const Value> operands_read_whole(const Function& function, Value value) {
    const Inst& inst = function[value];
    std::span<const Value> operands = function.operands(value);
    switch (inst.op) {
    case Op::Load:
    case Op::Blit:
    case Op::Truncate:
    case Op::Switch: return {};
    case Op::Store: return operands.subspan(inst.width() == Width::Full ? 1 : 2);
    case Op::Call: return operands.subspan(1);
    default: return operands;
    }
}

// Addresses have 32 bits, so most of the arithmetic on pointers and indices needs no more.
void narrow_longs(Function& function, Arena& scratch) {
    Indices<Value> values{function.value_count()};
    Table<Value, bool> may_narrow(scratch, values.count);
    List<Value> pending(scratch, values.count);
    for (Value value : values) {
        if (function.block_of(value) == none<Block>) continue;
        may_narrow[value] = function.type_of(value) == Type::Long && works_on_low_halves(function, function[value]);
        if (!may_narrow[value]) pending.push(value);
    }
    while (!pending.empty())
        for (Value operand : operands_read_whole(function, pending.pop()))
            if (std::exchange(may_narrow[operand], false)) pending.push(operand);

    for (Value value : values) {
        Inst& inst = function[value];
        if (inst.op == Op::Truncate && may_narrow[inst.args[0]]) function.replace(value, inst.args[0]);
        if (!may_narrow[value]) continue;
        bool has_width = inst.op == Op::Load || inst.op == Op::Extend;
        if (has_width && inst.access_size() >= 4) inst.detail = raw(Width::Full);
        inst.type = Type::Word;
        if (inst.op == Op::Extend && inst.width() == Width::Full) function.replace(value, inst.args[0]);
    }
    function.resolve_replacements();
}

} // namespace

void legalise(Function& function, LoweredCalls& calls, Arena& scratch) {
    Value list = function.signature.is_variadic() ? add_list_parameter(function, calls) : none<Value>;
    for (Value value : Indices<Value>{function.value_count()}) {
        const Inst& inst = function[value];
        switch (inst.op) {
        case Op::VaStart: function[value] = Inst::store(Type::Long, Width::Full, inst.args[0], list); break;
        case Op::VaArg: expand_argument(function, value); break;
        case Op::Blit: expand_blit(function, value); break;
        case Op::Compare: expand_order_test(function, value); break;
        default: break;
        }
    }
    narrow_longs(function, scratch);
}

} // namespace qbecc::wasm
