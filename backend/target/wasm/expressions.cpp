// The instructions for each operation. Recursion follows nested values only, whose depth is limited.
#include <optional>

#include "support/bits.hpp"
#include "target/wasm/select.hpp"

namespace qbecc::wasm {
namespace {

/// For 32 bits, and for 64.
struct BySize {
    Opcode narrow, wide;
    constexpr Opcode operator[](Type type) const { return is_wide(type) ? wide : narrow; }
};

constexpr BySize integer_opcode(Op op) {
    switch (op) {
    case Op::Add: return {"i32.add", "i64.add"};
    case Op::Subtract: return {"i32.sub", "i64.sub"};
    case Op::Multiply: return {"i32.mul", "i64.mul"};
    case Op::Divide: return {"i32.div_s", "i64.div_s"};
    case Op::DivideUnsigned: return {"i32.div_u", "i64.div_u"};
    case Op::Remainder: return {"i32.rem_s", "i64.rem_s"};
    case Op::RemainderUnsigned: return {"i32.rem_u", "i64.rem_u"};
    case Op::And: return {"i32.and", "i64.and"};
    case Op::Or: return {"i32.or", "i64.or"};
    case Op::Xor: return {"i32.xor", "i64.xor"};
    case Op::ShiftLeft: return {"i32.shl", "i64.shl"};
    case Op::ShiftRight: return {"i32.shr_u", "i64.shr_u"};
    case Op::ShiftRightSigned: return {"i32.shr_s", "i64.shr_s"};
    case Op::RotateRight: return {"i32.rotr", "i64.rotr"};
    default: internal_error("WebAssembly has no instruction for this operation");
    }
}

constexpr BySize float_opcode(Op op) {
    switch (op) {
    case Op::Add: return {"f32.add", "f64.add"};
    case Op::Subtract: return {"f32.sub", "f64.sub"};
    case Op::Multiply: return {"f32.mul", "f64.mul"};
    default: return {"f32.div", "f64.div"};
    }
}

/// By `Condition`. Legalising has removed the tests for order.
constexpr BySize comparisons[] = {
    {"i32.eq", "i64.eq"},     {"i32.ne", "i64.ne"},     {"i32.lt_s", "i64.lt_s"}, {"i32.ge_s", "i64.ge_s"},
    {"i32.gt_s", "i64.gt_s"}, {"i32.le_s", "i64.le_s"}, {"i32.lt_u", "i64.lt_u"}, {"i32.ge_u", "i64.ge_u"},
    {"i32.gt_u", "i64.gt_u"}, {"i32.le_u", "i64.le_u"}, {"f32.eq", "f64.eq"},     {"f32.ne", "f64.ne"},
    {"end", "end"},           {"end", "end"},           {"f32.lt", "f64.lt"},     {"f32.gt", "f64.gt"},
    {"f32.le", "f64.le"},     {"f32.ge", "f64.ge"},
};

/// By `Width`, after `Full`.
constexpr BySize narrow_loads[] = {
    {"i32.load8_s", "i64.load8_s"},   {"i32.load8_u", "i64.load8_u"}, {"i32.load16_s", "i64.load16_s"},
    {"i32.load16_u", "i64.load16_u"}, {"i32.load", "i64.load32_s"},   {"i32.load", "i64.load32_u"},
};
/// By half the size.
constexpr Opcode narrow_stores[] = {"i32.store8", "i32.store16", "i32.store"};

/// From `FloatToSigned` to `UnsignedToFloat`; then by the size of the result, and by that of the operand.
constexpr BySize conversions[][2] = {
    {{"i32.trunc_sat_f32_s", "i32.trunc_sat_f64_s"}, {"i64.trunc_sat_f32_s", "i64.trunc_sat_f64_s"}},
    {{"i32.trunc_sat_f32_u", "i32.trunc_sat_f64_u"}, {"i64.trunc_sat_f32_u", "i64.trunc_sat_f64_u"}},
    {{"f32.convert_i32_s", "f32.convert_i64_s"}, {"f64.convert_i32_s", "f64.convert_i64_s"}},
    {{"f32.convert_i32_u", "f32.convert_i64_u"}, {"f64.convert_i32_u", "f64.convert_i64_u"}},
};
constexpr ByType<Opcode> casts{"i32.reinterpret_f32", "i64.reinterpret_f64", "f32.reinterpret_i32",
                               "f64.reinterpret_i64"};

bool is_zero(const Inst& inst) { return inst.op == Op::Constant && inst.bits() == 0; }

/// The instruction that a call of an undefined symbol stands for, if any.
std::optional<Opcode> instruction_named(std::string_view name, const FunctionType& type) {
    if (!name.starts_with("wasm.") || type.results != std::vector{Type::Word}) return std::nullopt;
    if (name == "wasm.memory.size" && type.parameters.empty()) return Opcode("memory.size");
    if (name == "wasm.memory.grow" && type.parameters == type.results) return Opcode("memory.grow");
    return std::nullopt;
}

} // namespace

/// Leaves the value on the operand stack. An integer is cut, or extended with zeros, to `type`.
void Selector::push(Value value, Type type) {
    const Inst& inst = function_[value];
    if (has(inst.op, OpInfo::Floating)) return push_floating(inst, type);
    if (values_.is_nested(value))
        compute(value);
    else
        get_local(values_.local_of(value));
    if (inst.type != type) body_.add(is_wide(type) ? Opcode("i64.extend_i32_u") : Opcode("i32.wrap_i64"));
}

/// `distance` is added to an address. It does not wrap, unless `type` is a word.
void Selector::push_floating(const Inst& inst, Type type, int64_t distance) {
    if (inst.op == Op::SymbolAddress)
        return body_.add(is_wide(type) ? Opcode("i64.address") : Opcode("i32.address"), raw(inst.symbol()), distance);
    if (inst.op != Op::SlotAddress)
        return body_.add(constants[type], 0, inst.op == Op::Constant ? sign_extend(inst.bits(), bit_count(type)) : 0);
    body_.add("local.get", frame_local_);
    if (uint64_t offset = slot_offsets_[inst.slot()] + static_cast<uint64_t>(distance); offset != 0) {
        body_.word(static_cast<int64_t>(offset));
        body_.add("i32.add");
    }
    if (is_wide(type)) body_.add("i64.extend_i32_u");
}

/// Leaves a word that is not zero if the value is not zero, or the reverse.
void Selector::push_condition(Value value, bool is_negated) {
    const Inst& inst = function_[value];
    if (inst.op == Op::Compare && values_.is_nested(value) && has_opposite(inst.condition())) {
        Condition condition = is_negated ? opposite(inst.condition()) : inst.condition();
        bool tests_word = function_.type_of(inst.args[0]) == Type::Word && is_zero(function_[inst.args[1]]);
        if (condition == Condition::NotEqual && tests_word) return push(inst.args[0], Type::Word);
        return compute_comparison(condition, inst.args[0], inst.args[1]);
    }
    push(value, Type::Word);
    if (is_negated) body_.add("i32.eqz");
}

/// Returns the offset that is left for the access itself.
uint32_t Selector::push_address(Value address, int32_t offset) {
    const Inst& base = function_[address];
    if (base.op == Op::SlotAddress && offset >= 0) {
        body_.add("local.get", frame_local_);
        return slot_offsets_[base.slot()] + offset;
    }
    if (base.op == Op::SymbolAddress) {
        push_floating(base, Type::Word, offset);
        return 0;
    }
    push(address, Type::Word);
    if (static_cast<uint32_t>(offset) < first_address) return offset;
    body_.word(offset);
    body_.add("i32.add");
    return 0;
}

void Selector::compute(Value value) {
    const Inst& inst = function_[value];
    switch (inst.op) {
    case Op::Copy:
    case Op::Truncate: return push(inst.args[0], inst.type);
    case Op::Compare: return compute_comparison(inst.condition(), inst.args[0], inst.args[1]);
    case Op::Extend: return compute_extension(inst);
    case Op::Allocate: return allocate(inst.args[0]);
    case Op::Call: return compute_call(value);
    case Op::Select:
        push(inst.args[1], inst.type);
        push(inst.args[2], inst.type);
        push_condition(inst.args[0], false);
        return body_.add("select");
    case Op::Load: {
        Opcode opcode = inst.width() == Width::Full ? loads[inst.type] : narrow_loads[raw(inst.width()) - 1][inst.type];
        return body_.access(opcode, push_address(inst.args[0], inst.offset()));
    }
    case Op::Store: {
        bool is_whole = inst.width() == Width::Full;
        uint32_t offset = push_address(inst.args[0], inst.offset());
        push(inst.args[1], is_whole ? inst.type : Type::Word);
        return body_.access(is_whole ? stores[inst.type] : narrow_stores[inst.access_size() / 2], offset);
    }
    case Op::Blit:
        push(inst.args[0], Type::Word);
        push(inst.args[1], Type::Word);
        body_.word(inst.number());
        return body_.add("memory.copy");
    default: return inst.op >= Op::Cast ? compute_conversion(inst) : compute_arithmetic(inst);
    }
}

void Selector::compute_arithmetic(const Inst& inst) {
    Type type = inst.type;
    if (inst.op == Op::Negate) {
        if (is_integer(type)) body_.add(constants[type]);
        push(inst.args[0], type);
        return body_.add(is_integer(type) ? integer_opcode(Op::Subtract)[type] : BySize{"f32.neg", "f64.neg"}[type]);
    }
    const Inst& left = function_[inst.args[0]];
    bool is_fixed_address = left.op == Op::SymbolAddress || (left.op == Op::SlotAddress && type == Type::Word);
    if (inst.op == Op::Add && is_fixed_address && function_.is_constant(inst.args[1]))
        return push_floating(left, type, function_[inst.args[1]].integer());
    push(inst.args[0], type);
    push(inst.args[1], type);
    body_.add(is_float(type) ? float_opcode(inst.op)[type] : integer_opcode(inst.op)[type]);
}

void Selector::compute_comparison(Condition condition, Value left, Value right) {
    Type type = function_.type_of(left);
    push(left, type);
    if (condition == Condition::Equal && is_zero(function_[right]))
        return body_.add(BySize{"i32.eqz", "i64.eqz"}[type]);
    push(right, type);
    body_.add(comparisons[raw(condition)][type]);
}

void Selector::compute_extension(const Inst& inst) {
    push(inst.args[0], Type::Word);
    unsigned size = inst.access_size();
    if (size < 4 && is_signed(inst.width())) {
        body_.add(size == 1 ? Opcode("i32.extend8_s") : Opcode("i32.extend16_s"));
    } else if (size < 4) {
        body_.word(static_cast<int64_t>(low_mask(8 * size)));
        body_.add("i32.and");
    }
    if (is_wide(inst.type))
        body_.add(is_signed(inst.width()) ? Opcode("i64.extend_i32_s") : Opcode("i64.extend_i32_u"));
}

void Selector::compute_conversion(const Inst& inst) {
    Type from = function_.type_of(inst.args[0]);
    push(inst.args[0], from);
    switch (inst.op) {
    case Op::Cast: return body_.add(casts[inst.type]);
    case Op::Absolute: return body_.add(BySize{"f32.abs", "f64.abs"}[from]);
    case Op::SquareRoot: return body_.add(BySize{"f32.sqrt", "f64.sqrt"}[from]);
    case Op::FloatExtend: return body_.add("f64.promote_f32");
    case Op::FloatTruncate: return body_.add("f32.demote_f64");
    default: return body_.add(conversions[raw(inst.op) - raw(Op::FloatToSigned)][is_wide(inst.type)][from]);
    }
}

// The environment is set last, as a call among the other operands may change it.
void Selector::compute_call(Value call) {
    const LoweredCalls::Site& site = calls_.site_of(call);
    std::span<const Value> operands = function_.operands(call);
    Value environment = none<Value>;
    const Value* argument = &operands[0];
    for (const LoweredPlace& place : calls_.at(site.arguments)) {
        if (++argument; place.physical == environment_register)
            environment = *argument;
        else
            push(*argument, type_at(place));
    }
    const Inst& callee = function_[operands[0]];
    const SymbolInfo* symbol = callee.op == Op::SymbolAddress ? &module_.symbols[callee.symbol()] : nullptr;
    bool is_direct = symbol != nullptr && symbol->kind != SymbolKind::Data;
    if (!is_direct) push(operands[0], Type::Word);
    if (environment != none<Value>) {
        push(environment, Type::Long);
        body_.add("global.set", Environment);
    }

    FunctionType type = type_for(site.arguments, site.results, function_.location_of(call));
    if (is_direct && symbol->kind == SymbolKind::Undefined)
        if (std::optional<Opcode> instruction = instruction_named(symbol->name, type)) return body_.add(*instruction);
    if (body_.call_types.empty() || body_.call_types.back() != type) body_.call_types.push_back(std::move(type));
    auto type_number = static_cast<int64_t>(body_.call_types.size() - 1);
    if (is_direct)
        body_.add("call_symbol", raw(callee.symbol()), type_number);
    else
        body_.add("call_pointer", spare(Type::Word), type_number);
}

/// Takes the pieces of an aggregate off the operand stack, the last one first.
void Selector::receive_results(Value call) {
    std::array<uint32_t, most_results> locals;
    locals.fill(Values::nothing);
    for (Value result = function_.next(call); function_[result].op == Op::CallResult; result = function_.next(result))
        if (values_.is_used(result)) locals[function_[result].number()] = values_.local_of(result);
    for (uint32_t number = calls_.site_of(call).results.count; number-- > 0;) {
        if (locals[number] == Values::nothing)
            body_.add("drop");
        else
            set_local(locals[number]);
    }
}

} // namespace qbecc::wasm
