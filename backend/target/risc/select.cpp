// Selection of arithmetic and of accesses to memory.
#include <utility>

#include "analysis/known_bits.hpp"
#include "target/risc/selector.hpp"

namespace qbecc::risc {
namespace {

constexpr unsigned longest_shift_in_add = 4;

} // namespace

std::unique_ptr<Selector> make_selector(const Processor& processor, const NativeModule& native) {
    return std::make_unique<RiscSelector>(processor, native);
}

void RiscSelector::begin_function(Arena& scratch) {
    runs_ = {};
    constants_ = {};
    notes_ = {scratch, function().value_count()};
    has_call_ = {scratch, loops().loops.size()};
    List<Value> pending(scratch);
    uint32_t stretch = 0;
    for (Block block : loops().nested_order) {
        Loop loop = loops().innermost[block];
        ++stretch;
        for (Value value : function().instructions(block)) {
            survey_word_uses(value, pending);
            Op op = at(value).op;
            if (op == Op::Load || op == Op::Store) note_symbol_access(value, stretch);
            if (op != Op::Call) continue;
            ++stretch;
            if (loop != none<Loop>) has_call_[loop] = true;
        }
    }
    spread_demands(pending);
}

// Operands.

/// A constant that would take more than three instructions is loaded instead.
MachineInst RiscSelector::integer_recipe(int64_t number) {
    if (fits_signed(number, 32)) return {.opcode = Constant, .size = 4, .immediate = number};
    if (processor_.has(Constant)) return {.opcode = Constant, .immediate = number};
    auto bits = static_cast<uint64_t>(number);
    auto trailing = static_cast<uint8_t>(std::countr_zero(bits));
    if (int64_t rest = number >> trailing; fits_signed(rest, 32))
        return {.opcode = ConstantShiftedLeft, .detail = trailing, .immediate = rest};
    auto leading = static_cast<uint8_t>(std::countl_zero(bits));
    if (auto rest = static_cast<int64_t>(bits << leading | low_mask(leading)); fits_signed(rest, 32))
        return {.opcode = ConstantShiftedRight, .detail = leading, .immediate = rest};
    return {.opcode = Access, .detail = LoadLong, .address = literal(bits)};
}

MachineInst RiscSelector::recipe_for(const Inst& floating) {
    if (floating.op == Op::SlotAddress) return {.opcode = LoadAddress, .address = Address::of(floating.slot())};
    if (floating.op == Op::SymbolAddress)
        return {.opcode = native_.assembly.is_direct(floating.symbol()) ? LoadAddress : LoadFromOffsetTable,
                .address = Address::of(floating.symbol())};
    if (!is_float(floating.type)) return integer_recipe(floating.integer());
    auto size = static_cast<uint8_t>(size_of(floating.type));
    uint64_t bits = floating.bits();
    if (bits == 0) return {.opcode = BitsToFloat, .size = size, .inputs = {zero, no_register, no_register}};
    constexpr unsigned fraction_bits = 52;
    if (size == 4 || (processor_.has(FloatConstant) && (bits & low_mask(fraction_bits)) == 0))
        return {.opcode = FloatConstant, .size = size, .immediate = sign_extend(bits, 8 * size)};
    return {.opcode = Access, .detail = LoadDouble, .address = literal(bits)};
}

/// Equal numbers usually share a register, so that a loop keeps one copy.
Register RiscSelector::input(int64_t number) {
    if (number == 0) return zero;
    KnownConstant& known = constants_[(static_cast<uint64_t>(number) * 0x9e3779b97f4a7c15 >> 32) % constants_.size()];
    if (known.number != number) known = {number, constant(Type::Long, number)};
    return known.name;
}

Register RiscSelector::compute(Opcode opcode, unsigned size, Register result, Register first, Register second) {
    return emit(opcode, size, result == fresh ? temporary() : result, first, second).result;
}

Register RiscSelector::compute(Opcode opcode, unsigned size, Register result, Register first, int64_t immediate) {
    result = compute(opcode, size, result, first);
    out().code.back().immediate = immediate;
    return result;
}

Register RiscSelector::add_number(unsigned size, Register result, Register operand, int64_t number) {
    if (fits_signed(number, immediate_bits)) return compute(AddImmediate, size, result, operand, number);
    return compute(Add, size, result, operand, input(number));
}

/// (shifted << count) + other
Register RiscSelector::add_shifted(unsigned size, Register result, Register shifted, unsigned count, Register other) {
    if (!processor_.has(ShiftAdd) || count > longest_shift_in_add)
        return compute(Add, size, result, compute(ShiftLeftImmediate, 8, fresh, shifted, count), other);
    result = compute(ShiftAdd, size, result, shifted, other);
    out().code.back().immediate = count;
    return result;
}

// Arithmetic.

void RiscSelector::select(Value value) {
    const Inst& inst = at(value);
    bool on_floats = is_float(inst.type);
    unsigned size = size_of(inst.type);
    switch (inst.op) {
    case Op::Add:
        return on_floats ? select_plain(value, FloatAdd, size) : select_add(value, size_for(value), (*this)(value));
    case Op::Subtract:
        return select_plain(value, on_floats ? FloatSubtract : Subtract, on_floats ? size : size_for(value));
    case Op::Multiply: return on_floats ? select_plain(value, FloatMultiply, size) : select_multiply(value);
    case Op::Divide: return select_plain(value, on_floats ? FloatDivide : Divide, size);
    case Op::DivideUnsigned: return select_plain(value, DivideUnsigned, size);
    case Op::Remainder: return select_plain(value, Remainder, size);
    case Op::RemainderUnsigned: return select_plain(value, RemainderUnsigned, size);
    case Op::MultiplyHigh: return select_plain(value, MultiplyHigh, size);
    case Op::MultiplyHighUnsigned: return select_plain(value, MultiplyHighUnsigned, size);
    case Op::Negate:
        if (on_floats) return select_plain(value, FloatNegate, size);
        compute(Subtract, size_for(value), (*this)(value), zero, input(inst.args[0]));
        return;
    case Op::And: return select_logical(value, And, AndImmediate);
    case Op::Or: return select_logical(value, Or, OrImmediate);
    case Op::Xor: return select_logical(value, Xor, XorImmediate);
    case Op::ShiftLeft: return select_shift(value, ShiftLeft, ShiftLeftImmediate);
    case Op::ShiftRight: return select_shift(value, ShiftRight, ShiftRightImmediate);
    case Op::ShiftRightSigned: return select_shift(value, ShiftRightSigned, ShiftRightSignedImmediate);
    case Op::RotateRight: return select_shift(value, RotateRight, RotateRightImmediate);
    case Op::ByteSwap: return select_plain(value, ByteSwap, size);
    case Op::Compare: return define_as_last(value, exact_bit(compare(inst)));
    case Op::Select: return on_floats ? select_float_choice(value) : select_choice(value);
    case Op::Extend: return select_extend(value);
    case Op::Truncate:
        return absorbs(inst.args[0], Op::Add) ? select_add(inst.args[0], 4, (*this)(value))
                                              : select_plain(value, ExtendWord, 8);
    case Op::Cast: return select_plain(value, on_floats ? BitsToFloat : FloatToBits, size);
    case Op::Absolute: return select_plain(value, FloatAbsolute, size);
    case Op::SquareRoot: return select_plain(value, FloatSquareRoot, size);
    case Op::FloatExtend:
    case Op::FloatTruncate: return select_plain(value, FloatResize, size);
    case Op::FloatToSigned:
    case Op::FloatToUnsigned:
    case Op::SignedToFloat:
    case Op::UnsignedToFloat: return select_conversion(value);
    case Op::Load:
    case Op::Store: return select_access(value);
    case Op::Allocate: return select_allocate(value);
    case Op::Copy: return select_thread_address(value);
    case Op::Branch: return select_branch(inst.args[0]);
    case Op::Switch: return select_switch(value);
    default: internal_error("this operation cannot be selected");
    }
}

void RiscSelector::select_plain(Value value, Opcode opcode, unsigned size) {
    const Inst& inst = at(value);
    Register first = input(inst.args[0]);
    Register second = info(inst.op).operand_count == 2 ? input(inst.args[1]) : no_register;
    compute(opcode, size, (*this)(value), first, second);
}

void RiscSelector::select_add(Value sum, unsigned size, Register result) {
    auto [left, right, unused] = at(sum).args;
    if (std::optional<int64_t> number = number_in(right); number && fits_signed(*number, immediate_bits)) {
        compute(AddImmediate, size, result, input(left), *number);
        return;
    }
    // A shift with other users is taken too: the sum then need not wait for it.
    auto small_shift = [&](Value operand) -> unsigned {
        if (!processor_.has(ShiftAdd) || at(operand).op != Op::ShiftLeft || !is_in_this_loop(operand)) return 0;
        auto count = static_cast<uint64_t>(number_in(at(operand).args[1]).value_or(0));
        return count <= longest_shift_in_add ? count : 0;
    };
    if (small_shift(right) != 0) std::swap(left, right);
    unsigned count = small_shift(left);
    Register first = input(count != 0 ? at(left).args[0] : left);
    if (count != 0)
        add_shifted(size, result, first, count, input(right));
    else
        compute(Add, size, result, first, input(right));
}

/// In two instructions at most, which beats making the constant and waiting for the multiplier.
bool RiscSelector::multiply_by_shifts(Value value, uint64_t factor) {
    if (factor < 3 || !fits_unsigned(static_cast<int64_t>(factor), 31)) return false;
    unsigned size = size_for(value);
    Value operand = at(value).args[0];
    unsigned zeros = std::countr_zero(factor);
    uint64_t odd = factor >> zeros;
    unsigned count = std::countr_zero(odd - 1);
    if (std::has_single_bit(odd - 1) && (zeros == 0 || (processor_.has(ShiftAdd) && count <= longest_shift_in_add))) {
        Register name = input(operand);
        Register sum = add_shifted(size, zeros == 0 ? (*this)(value) : fresh, name, count, name);
        if (zeros != 0) compute(ShiftLeftImmediate, size, (*this)(value), sum, zeros);
        return true;
    }
    if (!std::has_single_bit(factor + 1)) return false;
    Register shifted = compute(ShiftLeftImmediate, 8, fresh, input(operand), std::countr_zero(factor + 1));
    compute(Subtract, size, (*this)(value), shifted, input(operand));
    return true;
}

void RiscSelector::select_multiply(Value value) {
    auto [left, right, unused] = at(value).args;
    std::optional<int64_t> factor = number_in(right);
    if (factor && multiply_by_shifts(value, *factor)) return;
    auto is_widened = [&](Value operand) {
        return absorbs(operand, Op::Extend) && at(operand).width() == Width::Unsigned32 && !is_free(operand);
    };
    bool is_narrow = factor ? fits_unsigned(*factor, 32) : is_widened(right);
    if (!processor_.has(MultiplyWordsUnsigned) || !is_widened(left) || !is_narrow)
        return select_plain(value, Multiply, size_for(value));
    Register first = input(at(left).args[0]);
    Register second = factor ? input(sign_extend(*factor, 32)) : input(at(right).args[0]);
    compute(MultiplyWordsUnsigned, 8, (*this)(value), first, second);
}

/// If the value is another with one run of bits cleared, and the processor can fill such a hole: that run.
uint64_t RiscSelector::cleared_bits(Value value) const {
    const Inst& inst = at(value);
    if (!processor_.has(InsertBits)) return 0;
    uint64_t hole = 0;
    if (inst.op == Op::And && number_in(inst.args[1])) hole = ~at(inst.args[1]).bits();
    if (inst.op == Op::Extend && !is_signed(inst.width())) hole = ~low_mask(8 * size_of(inst.width(), Type::Long));
    hole &= low_mask(bit_count(inst.type));
    return hole != 0 && hole >> std::countr_zero(hole) == low_mask(std::popcount(hole)) ? hole : 0;
}

void RiscSelector::insert(Value value, Value target, Register source, uint64_t hole) {
    Register first = (*this)(target);
    MachineInst& made = emit(InsertBits, size_of(at(value).type), (*this)(value), first, source);
    made.immediate = std::bit_width(hole) - 1;
    made.detail = static_cast<uint8_t>(std::countr_zero(hole));
    made.flags = MachineInst::Tied;
}

// a & ~hole | (b << n) & hole, where the hole starts at bit n
bool RiscSelector::select_insertion(Value value, Value kept, Value placed) {
    uint64_t hole = cleared_bits(kept);
    if (hole == 0 || !absorbs(kept, at(kept).op)) return false;
    if (absorbs(placed, Op::And) && number_in(at(placed).args[1]) && at(at(placed).args[1]).bits() == hole)
        placed = at(placed).args[0];
    else if ((possible_bits(function(), placed) & ~hole) != 0)
        return false;
    unsigned low = std::countr_zero(hole);
    if (low != 0 && absorbed_shift(placed, Op::ShiftLeft) != low) return false;
    if (low != 0) placed = at(placed).args[0];
    if (absorbs(placed, Op::Extend) &&
        std::cmp_greater_equal(8 * size_of(at(placed).width(), Type::Long), std::popcount(hole)))
        placed = at(placed).args[0];
    insert(value, at(kept).args[0], input(placed), hole);
    return true;
}

void RiscSelector::select_logical(Value value, Opcode opcode, Opcode immediate_form) {
    auto [left, right, unused] = at(value).args;
    Register result = (*this)(value);
    if (std::optional<int64_t> number = number_in(right)) {
        if (opcode == And && *number > 0 && std::has_single_bit(static_cast<uint64_t>(*number) + 1))
            return extract(result, low_bits(left, std::bit_width(static_cast<uint64_t>(*number))));
        if (processor_.fits_logical(*number))
            compute(immediate_form, 8, result, input(left), *number);
        else if (uint64_t hole = cleared_bits(value); hole != 0 && !fits_signed(*number, immediate_bits))
            insert(value, left, zero, hole);
        else if (opcode == Xor && *number == -1)
            compute(Nor, 8, result, input(left), zero);
        else
            select_plain(value, opcode, 8);
        return;
    }
    if (opcode == Or && (select_insertion(value, left, right) || select_insertion(value, right, left))) return;
    auto is_complement = [&](Value operand) {
        return absorbs(operand, Op::Xor) && number_in(at(operand).args[1]) == -1;
    };
    if (is_complement(left)) std::swap(left, right);
    if (opcode == Xor || !processor_.has(AndNot) || !is_complement(right)) return select_plain(value, opcode, 8);
    Register first = input(left);
    compute(opcode == And ? AndNot : OrNot, 8, result, first, input(at(right).args[0]));
}

void RiscSelector::select_shift(Value value, Opcode opcode, Opcode immediate_form) {
    const Inst& inst = at(value);
    std::optional<int64_t> number = number_in(inst.args[1]);
    if (!number) return select_plain(value, opcode, size_of(inst.type));
    unsigned count = *number & (bit_count(inst.type) - 1);
    if (select_shifted_bits(value, count)) return;
    unsigned size = opcode == ShiftLeft ? size_for(value) : size_of(inst.type);
    compute(immediate_form, size, (*this)(value), input(inst.args[0]), count);
}

/// A shift of a zero extension costs no more than the extension alone, except leftwards where that is one instruction.
bool RiscSelector::select_shifted_bits(Value value, unsigned count) {
    const Inst& inst = at(value);
    Value operand = inst.args[0];
    if (!absorbs(operand, Op::Extend) || is_signed(at(operand).width()) || is_free(operand)) return false;
    unsigned width = 8 * size_of(at(operand).width(), Type::Long);
    Value source = at(operand).args[0];
    if (inst.op == Op::ShiftRight && count < width) {
        extract((*this)(value), {source, count, width - count});
        return true;
    }
    if (inst.op != Op::ShiftLeft) return false;
    if (width + count >= bit_count(inst.type)) {
        compute(ShiftLeftImmediate, size_for(value), (*this)(value), input(source), count);
        return true;
    }
    if (processor_.has(ExtractBits)) return false;
    Register raised = compute(ShiftLeftImmediate, 8, fresh, input(source), 64 - width);
    compute(ShiftRightImmediate, 8, (*this)(value), raised, 64 - width - count);
    return true;
}

/// The lowest bits of a value, seen through a shift.
RiscSelector::Bits RiscSelector::low_bits(Value value, unsigned count) const {
    if (absorbs(value, Op::Truncate)) value = at(value).args[0];
    unsigned width = bit_count(at(value).type);
    if (unsigned low = absorbed_shift(value, Op::ShiftRight))
        return {at(value).args[0], low, std::min(count, width - low)};
    if (unsigned low = absorbed_shift(value, Op::ShiftRightSigned); low != 0 && low + count <= width)
        return {at(value).args[0], low, count};
    return {value, 0, count};
}

void RiscSelector::extract(Register result, Bits bits) {
    Register source = input(bits.source);
    unsigned end = bits.low + bits.count;
    if (auto mask = static_cast<int64_t>(low_mask(bits.count)); bits.low == 0 && processor_.fits_logical(mask)) {
        compute(AndImmediate, 8, result, source, mask);
    } else if (bits.low != 0 && (end == 32 || end == 64)) {
        compute(ShiftRightImmediate, end / 8, result, source, bits.low);
    } else if (processor_.has(ExtractBits)) {
        compute(ExtractBits, 8, result, source, end - 1);
        out().code.back().detail = static_cast<uint8_t>(bits.low);
    } else {
        compute(ShiftRightImmediate, 8, result, compute(ShiftLeftImmediate, 8, fresh, source, 64 - end),
                64 - bits.count);
    }
}

void RiscSelector::select_extend(Value value) {
    const Inst& inst = at(value);
    unsigned size = size_of(inst.width(), Type::Long);
    if (is_signed(inst.width())) return select_plain(value, size == 1 ? ExtendByte : ExtendHalf, 8);
    extract((*this)(value), low_bits(inst.args[0], 8 * size));
}

void RiscSelector::select_conversion(Value value) {
    const Inst& inst = at(value);
    bool to_float = is_float(inst.type);
    Type operand = at(inst.args[0]).type;
    bool is_unsigned = inst.op == Op::FloatToUnsigned || inst.op == Op::UnsignedToFloat;
    int opcode = (to_float ? WordToFloat : FloatToWord) + 2 * is_unsigned + is_wide(to_float ? operand : inst.type);
    select_plain(value, static_cast<Opcode>(opcode), size_of(to_float ? inst.type : operand));
}

// Memory.

/// Finds three or more accesses in a row, for which it pays to have the symbol's address in a register.
void RiscSelector::note_symbol_access(Value access, uint32_t stretch) {
    Value symbol = at(access).args[0];
    if (at(symbol).op != Op::SymbolAddress || !fits_signed(at(access).offset(), immediate_bits)) return;
    SymbolRun& run = runs_[raw(at(symbol).symbol()) % runs_.size()];
    if (run.symbol != symbol || run.stretch != stretch) run = {symbol, stretch};
    if (run.accesses[0] != none<Value>)
        for (Value member : {run.accesses[0], run.accesses[1], access}) notes_[member].shares_address = true;
    run.accesses = {run.accesses[1], access};
}

/// Naming a symbol costs an instruction at each access. A loop is better off with its address in a register, unless
/// calls would push it out.
bool RiscSelector::names_anchor(Value access, Value address, int64_t offset) const {
    if (!is_anchor(address, offset)) return false;
    if (at(address).op == Op::SlotAddress || !fits_signed(offset, immediate_bits)) return true;
    Loop loop = loops().innermost[current_block()];
    return !notes_[access].shares_address && (loop == none<Loop> || has_call_[loop]);
}

void RiscSelector::select_access(Value value) {
    const Inst& inst = at(value);
    AccessKind kind = access_kind(inst);
    Register stored = no_register;
    if (inst.op == Op::Store) {
        bool is_zero = at(inst.args[1]).op == Op::Constant && at(inst.args[1]).bits() == 0;
        if (is_zero && is_float(inst.type)) kind = is_wide(inst.type) ? StoreLong : StoreWord;
        stored = is_zero ? zero : (*this)(inst.args[1]);
    }
    Value pointer = inst.args[0];
    int64_t offset = inst.offset();
    if (absorbs(pointer, Op::Add)) {
        std::optional<int64_t> step = number_in(at(pointer).args[1]);
        if (step && fits_signed(*step, immediate_bits)) pointer = at(pointer).args[0], offset += *step;
    }

    const Inst& sum = at(pointer);
    Address address{.kind = Address::Kind::Registers};
    Register base = no_register;
    Register index = no_register;
    if (names_anchor(value, pointer, offset)) {
        address = sum.op == Op::SlotAddress ? Address::of(sum.slot()) : Address::of(sum.symbol());
    } else if (processor_.has(AccessIndexed) && offset == 0 && sum.op == Op::Add && !number_in(sum.args[1]) &&
               is_only_an_address(pointer) && is_in_this_loop(pointer)) {
        base = input(sum.args[0]);
        index = input(sum.args[1]);
    } else {
        base = input(pointer);
        if (processor_.mnemonic_for(kind, offset).empty()) {
            base = add_number(8, fresh, base, offset - low_part(offset));
            offset = low_part(offset);
        }
    }
    address.offset = static_cast<int32_t>(offset);
    MachineInst& made =
        emit(Access, inst.access_size(), inst.op == Op::Load ? (*this)(value) : no_register, stored, base, index);
    made.detail = kind;
    made.address = address;
}

void RiscSelector::select_allocate(Value value) {
    Register padded = compute(AddImmediate, 8, fresh, input(at(value).args[0]), 15);
    Register size = processor_.fits_logical(-16) ? compute(AndImmediate, 8, fresh, padded, -16)
                                                 : compute(And, 8, fresh, padded, input(-16));
    emit(Allocate, 8, (*this)(value), size).flags = MachineInst::MovesStack;
}

void RiscSelector::select_thread_address(Value value) {
    Symbol symbol = at(at(value).args[0]).symbol();
    ThreadModel model = native_.assembly.thread_model(symbol);
    Register result = (*this)(value);
    bool is_call = model == ThreadModel::GeneralDynamic;
    MachineInst& made = emit(ThreadLocalExec + raw(model), 8, is_call ? no_register : result);
    made.address = Address::of(symbol);
    if (!is_call) return;
    made.flags = MachineInst::Calls;
    constrain(made, {}, {{result, processor_.integer_arguments[0]}}, caller_saved());
}

void RiscSelector::select_switch(Value value) {
    Register table = with_recipe(Type::Long, {.opcode = LoadAddress, .address = jump_table()});
    Register entry = add_shifted(8, fresh, input(at(value).args[0]), 2, table);
    Register distance = temporary();
    MachineInst& load = emit(Access, 4, distance, no_register, entry);
    load.detail = LoadWord;
    load.address = {.kind = Address::Kind::Registers};
    emit(JumpIndirect, 8, no_register, compute(Add, 8, fresh, distance, table));
}

} // namespace qbecc::risc
