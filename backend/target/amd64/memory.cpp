// Selection of addresses, and of the instructions that are about memory.
#include <algorithm>
#include <utility>

#include "target/amd64/selector.hpp"

namespace qbecc::amd64 {

bool Amd64Selector::add_offset(Sum& sum, int64_t offset) const {
    if (!fits_signed(offset + sum.address.offset, 31)) return false;
    sum.address.offset += static_cast<int32_t>(offset);
    return true;
}

/// Takes `x + constant` apart, where the sum would serve nothing else or `x` is an anchor.
Value Amd64Selector::strip_offset(Sum& sum, Value value, unsigned shift) const {
    const Inst& inst = at(value);
    if (inst.op != Op::Add) return value;
    std::optional<int64_t> number = immediate(inst.args[1]);
    if (!number || !(is_anchor(inst.args[0], *number) || absorbs(value, Op::Add))) return value;
    if (!add_offset(sum, *number * (1 << shift))) return value;
    ++sum.absorbed;
    return inst.args[0];
}

bool Amd64Selector::is_scaled(Value value) const {
    const Inst& inst = at(value);
    return inst.op == Op::ShiftLeft && is_in_this_loop(value) && at(inst.args[1]).op == Op::Constant &&
           at(inst.args[1]).bits() <= 3;
}

/// Makes a base and an index of the two operands of an addition.
void Amd64Selector::split_sum(Sum& sum, Value value) const {
    Value base = at(value).args[0];
    Value index = at(value).args[1];
    auto is_slot = [&](Value operand) {
        return at(at(operand).op == Op::Add ? at(operand).args[0] : operand).op == Op::SlotAddress;
    };
    if (!is_scaled(index) && (is_scaled(base) || is_slot(index))) std::swap(base, index);
    if (is_scaled(index)) {
        sum.address.shift = static_cast<uint8_t>(at(at(index).args[1]).bits());
        index = at(index).args[0];
        ++sum.absorbed;
    }
    sum.index = strip_offset(sum, index, sum.address.shift);
    sum.base = strip_offset(sum, base, 0);
    if (at(sum.base).op == Op::SlotAddress && is_anchor(sum.base, sum.address.offset)) {
        sum.address.kind = Address::Kind::Slot;
        sum.address.anchor = raw(at(std::exchange(sum.base, none<Value>)).slot());
        ++sum.absorbed;
    }
}

Amd64Selector::Sum Amd64Selector::match_address(Value address, int32_t offset) const {
    Sum sum;
    sum.address.offset = offset;
    address = strip_offset(sum, address, 0);
    const Inst& inst = at(address);
    if (is_anchor(address, sum.address.offset)) {
        sum.address.kind = inst.op == Op::SlotAddress ? Address::Kind::Slot : Address::Kind::Symbol;
        sum.address.anchor = raw(inst.args[0]);
    } else if (inst.op == Op::Copy && native_.machine.format.kind == ObjectFormat::Kind::Elf &&
               native_.assembly.thread_model(at(inst.args[0]).symbol()) == ThreadModel::LocalExec &&
               fits_signed(sum.address.offset, anchored_offset_bits)) {
        sum.address = {Address::Kind::Symbol, 0, ThreadOffset, raw(at(inst.args[0]).symbol()), sum.address.offset};
    } else if (inst.op == Op::Add && !immediate(inst.args[1]) && is_in_this_loop(address) &&
               (is_only_an_address(address) || has_one_use(address))) {
        split_sum(sum, address);
    } else {
        sum.base = address;
    }
    return sum;
}

void Amd64Selector::set_address(MachineInst& inst, const Sum& sum) {
    inst.address = sum.address;
    if (sum.base != none<Value>) inst.inputs[1] = (*this)(sum.base);
    if (sum.index != none<Value>) inst.inputs[2] = (*this)(sum.index);
}

void Amd64Selector::set_source(MachineInst& inst, Value source) {
    if (std::optional<int64_t> number = immediate(source)) {
        inst.immediate = *number;
    } else if (absorbs_whole_load(source)) {
        address_like(inst, source);
        inst.flags &= ~MachineInst::FirstMayBeMemory;
    } else {
        inst.inputs[1] = (*this)(source);
        inst.flags |= MachineInst::SecondMayBeMemory;
    }
}

// store (load a) op x, a  =>  op x, (a)
bool Amd64Selector::select_update(Value store, uint32_t uses_of_result) {
    const Inst& inst = at(store);
    const Inst& operation = at(inst.args[1]);
    constexpr std::pair<Op, Opcode> updates[] = {
        {Op::Add, Add}, {Op::Subtract, Subtract}, {Op::And, And}, {Op::Or, Or}, {Op::Xor, Xor}};
    const auto* update = std::ranges::find(updates, operation.op, &std::pair<Op, Opcode>::first);
    if (update == std::end(updates) || is_float(inst.type) || use_count(inst.args[1]) != uses_of_result) return false;
    auto is_old_value = [&](Value value) {
        const Inst& load = at(value);
        return load.op == Op::Load && has_one_use(value) && see_same_memory(value, store) &&
               load.args[0] == inst.args[0] && load.offset() == inst.offset() &&
               load.access_size() == inst.access_size();
    };
    bool is_second = has(operation.op, OpInfo::Commutative) && is_old_value(operation.args[1]);
    if (!is_second && !is_old_value(operation.args[0])) return false;
    Value other = operation.args[is_second ? 0 : 1];
    MachineInst& made = emit(Update, inst.access_size(), no_register);
    made.detail = update->second;
    if (std::optional<int64_t> number = immediate(other))
        made.immediate = sign_extend(*number, 8 * inst.access_size());
    else
        made.inputs[0] = (*this)(other);
    address_like(made, store);
    return true;
}

/// Two adjacent stores of eight zero bytes are one of a vector.
bool Amd64Selector::select_zero_pair(Value store) {
    auto stores_zeros = [&](Value value) {
        const Inst& inst = at(value);
        return inst.op == Op::Store && inst.flags == 0 && inst.access_size() == 8 &&
               function().is_constant(inst.args[1]) && at(inst.args[1]).bits() == 0;
    };
    Value other = function().previous(store);
    if (!stores_zeros(store) || other == none<Value> || !stores_zeros(other) || at(other).args[0] != at(store).args[0])
        return false;
    int64_t distance = int64_t{at(store).offset()} - at(other).offset();
    if (distance != 8 && distance != -8) return false;
    cover(other);
    address_like(emit(StoreZeroVector, 16, no_register), distance > 0 ? other : store);
    return true;
}

void Amd64Selector::select_store(Value store) {
    if (select_update(store, 1) || select_zero_pair(store)) return;
    const Inst& inst = at(store);
    const Inst& stored = at(inst.args[1]);
    MachineInst& made = emit(Store, inst.access_size(), no_register);
    bool is_constant = stored.op == Op::Constant;
    int64_t number = is_constant ? sign_extend(stored.bits(), 8 * inst.access_size()) : 0;
    if (is_constant && fits_signed(number, 32))
        made.immediate = number;
    else
        made.inputs[0] = (*this)(inst.args[1]);
    address_like(made, store);
}

void Amd64Selector::select_blit(Value blit) {
    const Inst& inst = at(blit);
    for (int32_t done = 0; done < static_cast<int32_t>(inst.number()); done += 16) {
        set_address(emit(LoadVector, 16, no_register), match_address(inst.args[1], done));
        set_address(emit(StoreVector, 16, no_register), match_address(inst.args[0], done));
    }
}

void Amd64Selector::select_thread_address(Value value) {
    Symbol symbol = at(at(value).args[0]).symbol();
    ThreadModel model = native_.assembly.thread_model(symbol);
    Register result = (*this)(value);
    MachineInst& made = emit(ThreadAddress, 8, model == ThreadModel::GeneralDynamic ? no_register : result);
    made.detail = raw(model);
    made.address = Address::of(symbol);
    if (model != ThreadModel::GeneralDynamic) return;
    made.flags = MachineInst::Calls;
    constrain(made, {}, {{result, rax}}, caller_saved());
}

void Amd64Selector::select_switch(Value value) {
    Register table = with_recipe(Type::Long, {.opcode = LoadAddress, .address = jump_table()});
    Register distance = temporary();
    Register target = temporary();
    MachineInst& load = emit(Load, 8, distance, no_register, table, (*this)(at(value).args[0]));
    load.detail = raw(Width::Signed32);
    load.address = {.kind = Address::Kind::Registers, .shift = 2};
    emit_tied(Add, 8, target, distance, table);
    emit(JumpIndirect, 8, no_register, target);
}

} // namespace qbecc::amd64
