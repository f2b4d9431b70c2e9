// Selection of addresses, and of the instructions that are about memory. An address has an offset or an index, never
// both. Any offset will do here: the emitter takes a longer way to one that does not fit.
#include "target/arm64/selector.hpp"

namespace qbecc::arm64 {

/// The register for `LoadAddress` or `LoadPage` of a slot or symbol, plus an offset. Nearby accesses share it.
Register Arm64Selector::anchored(uint8_t opcode, Value anchor, int64_t offset) {
    if (opcode == LoadAddress && offset == 0) return (*this)(anchor);
    MachineInst recipe = recipe_for(at(anchor));
    recipe.opcode = opcode;
    recipe.address.offset = static_cast<int32_t>(offset);
    for (Register name : std::span(anchors_).first(std::min(anchor_count_, anchors_.size()))) {
        const MachineInst& known = out().recipe_of(name);
        if (known.opcode == opcode && known.address.offset == offset && known.address.anchor == recipe.address.anchor &&
            known.address.kind == recipe.address.kind)
            return name;
    }
    return anchors_[anchor_count_++ % anchors_.size()] = with_recipe(Type::Long, recipe);
}

/// An access can add the low bits of a symbol's address to its page, if they count in the size of the access. That
/// pays where one page serves for the whole datum, or nothing else wants its address.
bool Arm64Selector::set_paged_address(MachineInst& inst, Value symbol, int64_t offset, unsigned size) {
    const SymbolInfo& info = native_.module.symbols[at(symbol).symbol()];
    if (info.kind != SymbolKind::Data || offset < 0 || offset % size != 0 || size > 8) return false;
    const Data& datum = native_.module.data[info.definition];
    bool is_on_first_page = std::max<uint64_t>(datum.size, offset + size) <= std::min(datum.alignment, page_size);
    if (datum.alignment < size || !(is_on_first_page || has_one_use(symbol))) return false;
    inst.address = Address::of(at(symbol).symbol());
    inst.address.offset = static_cast<int32_t>(offset);
    inst.inputs[1] = anchored(LoadPage, symbol, is_on_first_page ? 0 : offset);
    return true;
}

/// An index may be an extended word, and may be scaled by the size of the access.
Arm64Selector::Source Arm64Selector::match_index(Value value, unsigned size) const {
    Source index{value};
    auto scale = static_cast<unsigned>(std::countr_zero(size));
    if (shift_count(value, Op::ShiftLeft) == scale && is_in_this_loop(value))
        index = {at(value).args[0], Modifier::Left, scale};
    Source inner = match_extension(index.value);
    bool is_word = inner.modifier == Modifier::Signed32 || inner.modifier == Modifier::Unsigned32;
    return is_word ? Source{inner.value, inner.modifier, index.amount} : index;
}

bool Arm64Selector::set_indexed_address(MachineInst& inst, Value sum, int64_t offset, unsigned size) {
    const Inst& add = at(sum);
    if (add.op != Op::Add || is_constant(add.args[1]) || !is_in_this_loop(sum) || !is_only_an_address(sum))
        return false;
    Value base = add.args[0];
    Source index = match_index(add.args[1], size);
    if (!index.is_modified()) {
        Source other = match_index(base, size);
        if (other.is_modified() || at(add.args[1]).op == Op::SlotAddress) {
            base = add.args[1];
            index = other;
        } else if (match_source(base, Takes::Extensions).is_modified() ||
                   match_source(add.args[1], Takes::Extensions).is_modified() || absorbs_product(base) ||
                   absorbs_product(add.args[1])) {
            return false; // the addition absorbs an instruction, and costs no more than that one would
        }
    }
    // An anchor takes in the offset where that is free, or is done once for a whole loop.
    bool is_cheap =
        at(base).op == Op::SlotAddress || has_one_use(base) || loops().innermost[current_block()] != none<Loop>;
    if (offset != 0 && !(is_anchor(base, offset) && is_cheap && (has_one_use(sum) || index.is_modified())))
        return false;
    inst.inputs[1] = anchored(LoadAddress, base, offset);
    inst.inputs[2] = (*this)(index.value);
    inst.address = {Address::Kind::Registers, static_cast<uint8_t>(index.amount), static_cast<uint8_t>(index.modifier)};
    return true;
}

void Arm64Selector::set_address(MachineInst& inst, Value address, int64_t offset, unsigned size) {
    if (const Inst& add = at(address);
        add.op == Op::Add && is_constant(add.args[1]) && fits_signed(at(add.args[1]).integer(), 30)) {
        int64_t total = offset + at(add.args[1]).integer();
        bool is_slot = at(add.args[0]).op == Op::SlotAddress && is_anchor(add.args[0], total);
        if (is_slot ||
            (is_access_offset(total, size) && (is_anchor(add.args[0], total) || absorbs(address, Op::Add)))) {
            address = add.args[0];
            offset = total;
        }
    }
    if (set_indexed_address(inst, address, offset, size)) return;
    if (at(address).op == Op::SlotAddress) {
        inst.address = Address::of(at(address).slot());
    } else {
        bool is_symbol = is_anchor(address, offset);
        if (is_symbol && set_paged_address(inst, address, offset, size)) return;
        int64_t pages = is_symbol && !is_access_offset(offset, size) ? offset - (offset & (page_size - 1)) : 0;
        inst.address = {.kind = Address::Kind::Registers};
        inst.inputs[1] = anchored(LoadAddress, address, pages);
        offset -= pages;
    }
    inst.address.offset = static_cast<int32_t>(offset);
}

void Arm64Selector::address_like(MachineInst& inst, Value access, unsigned size) {
    set_address(inst, at(access).args[0], at(access).offset(), size);
    if ((at(access).flags & Inst::Volatile) != 0 && inst.index() == no_register) inst.address.mode = volatile_mode;
}

/// Gives the value by reading `width` at the address of `load`.
void Arm64Selector::select_load(Value value, Value load, Width width) {
    MachineInst& made = define(Load, value);
    unsigned size = size_of(width, at(value).type);
    if (at(value).type == Type::Vector)
        made.size = size;
    else
        made.detail = raw(width);
    address_like(made, load, size);
}

void Arm64Selector::select_store(Value store) {
    const Inst& inst = at(store);
    Value stored = inst.args[1];
    if (absorbs(stored, Op::Cast) && inst.width() == Width::Full) stored = at(stored).args[0];
    Register data = equals(stored, 0)                                  ? zero_register
                    : is_constant(stored) && inst.type == Type::Single ? constant(Type::Word, at(stored).bits())
                                                                       : (*this)(stored);
    address_like(emit(Store, inst.access_size(), no_register, data), store, inst.access_size());
}

// Two loads and then two stores, so that the emitter can pair them.
void Arm64Selector::select_blit(Value blit) {
    constexpr unsigned step = 16;
    const Inst& inst = at(blit);
    for (uint32_t done = 0; done < inst.number(); done += 2 * step) {
        unsigned count = std::min(2U, (inst.number() - done) / step);
        for (unsigned i = 0; i < count; ++i)
            set_address(emit(Load, step, copy_registers[i]), inst.args[1], done + i * step, step);
        for (unsigned i = 0; i < count; ++i)
            set_address(emit(Store, step, no_register, copy_registers[i]), inst.args[0], done + i * step, step);
    }
}

// An ELF descriptor's function changes only x0. Apple's is treated as any other call.
void Arm64Selector::select_thread_address(Value value) {
    Symbol symbol = at(at(value).args[0]).symbol();
    bool is_apple = native_.machine.format.kind == ObjectFormat::Kind::MachO;
    bool calls = native_.assembly.thread_model(symbol) == ThreadModel::GeneralDynamic;
    Register result = (*this)(value);
    MachineInst& made = emit(ThreadAddress, 8, calls ? no_register : result);
    made.address = Address::of(symbol);
    if (!calls) return;
    made.flags = MachineInst::Calls;
    constrain(made, {}, {{result, x(0)}}, is_apple ? caller_saved() : set_of(x(1)));
}

void Arm64Selector::select_switch(Value value) {
    Register table = with_recipe(Type::Long, {.opcode = LoadAddress, .address = jump_table()});
    Register distance = temporary();
    Register target = temporary();
    Source index = match_extension(at(value).args[0]);
    if (index.modifier != Modifier::Signed32 && index.modifier != Modifier::Unsigned32)
        index = {at(value).args[0], Modifier::Left};
    MachineInst& load = emit(Load, 8, distance, no_register, table, (*this)(index.value));
    load.detail = raw(Width::Signed32);
    load.address = {Address::Kind::Registers, 2, static_cast<uint8_t>(index.modifier)};
    emit(Add, 8, target, table, distance);
    emit(JumpIndirect, 8, no_register, target);
}

} // namespace qbecc::arm64
