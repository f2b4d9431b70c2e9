// Instructions as text.
#include <utility>

#include "support/bits.hpp"
#include "target/amd64/emitter.hpp"

namespace qbecc::amd64 {
namespace {

/// What an instruction does to the flags.
enum class Flags : uint8_t {
    Kept,
    Spoilt,
    ZeroAndSign, ///< those two describe the result
    FromResult,  ///< all are as if the result were compared with zero
    Compared,
};

struct OpcodeInfo {
    std::string_view name;
    Flags flags;
};

// clang-format off
constexpr OpcodeInfo opcodes[] = {
    {"add", Flags::ZeroAndSign}, {"sub", Flags::ZeroAndSign}, {"and", Flags::FromResult}, {"or", Flags::FromResult},
    {"xor", Flags::FromResult}, {"adc", Flags::Spoilt}, {"sbb", Flags::Spoilt}, {"imul", Flags::Spoilt},
    {"shl", Flags::Spoilt}, {"shr", Flags::Spoilt}, {"sar", Flags::Spoilt}, {"ror", Flags::Spoilt},
    {"neg", Flags::ZeroAndSign}, {"not", Flags::Kept}, {"bswap", Flags::Kept},
    {"idiv", Flags::Spoilt}, {"div", Flags::Spoilt}, {"imul", Flags::Spoilt}, {"mul", Flags::Spoilt},
    {"add", Flags::Kept}, {"sub", Flags::Kept}, {"mul", Flags::Kept}, {"div", Flags::Kept},
    {"min", Flags::Kept}, {"max", Flags::Kept}, {"mask", Flags::Kept}, {"xorps", Flags::Kept},
    {"andps", Flags::Kept},
    {"cmp", Flags::Compared}, {"test", Flags::Compared}, {"bt", Flags::Compared}, {"ucomi", Flags::Compared},
    {"set", Flags::Kept}, {"cmov", Flags::Kept}, {"jump-if", Flags::Kept},
    {"imul", Flags::Spoilt}, {"update", Flags::Spoilt}, {"constant", Flags::Kept}, {"lea", Flags::Kept},
    {"load", Flags::Kept}, {"store", Flags::Kept}, {"extend", Flags::Kept}, {"cast", Flags::Kept},
    {"sqrt", Flags::Kept}, {"resize", Flags::Kept}, {"to-integer", Flags::Kept}, {"to-float", Flags::Kept},
    {"load-vector", Flags::Kept}, {"store-vector", Flags::Kept}, {"store-zero-vector", Flags::Kept},
    {"packed", Flags::Kept}, {"shuffle", Flags::Kept},
    {"jump-indirect", Flags::Kept}, {"allocate", Flags::Spoilt}, {"thread-address", Flags::Spoilt},
};
static_assert(std::size(opcodes) == OpcodeCount - Add);

/// By the logarithm of the size.
constexpr std::string_view integer_names[4][16] = {
    {"%al", "%cl", "%dl", "%bl", "%spl", "%bpl", "%sil", "%dil",
     "%r8b", "%r9b", "%r10b", "%r11b", "%r12b", "%r13b", "%r14b", "%r15b"},
    {"%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di",
     "%r8w", "%r9w", "%r10w", "%r11w", "%r12w", "%r13w", "%r14w", "%r15w"},
    {"%eax", "%ecx", "%edx", "%ebx", "%esp", "%ebp", "%esi", "%edi",
     "%r8d", "%r9d", "%r10d", "%r11d", "%r12d", "%r13d", "%r14d", "%r15d"},
    {"%rax", "%rcx", "%rdx", "%rbx", "%rsp", "%rbp", "%rsi", "%rdi",
     "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15"},
};
constexpr std::string_view float_names[] = {
    "%xmm0", "%xmm1", "%xmm2", "%xmm3", "%xmm4", "%xmm5", "%xmm6", "%xmm7",
    "%xmm8", "%xmm9", "%xmm10", "%xmm11", "%xmm12", "%xmm13", "%xmm14", "%xmm15",
};
// clang-format on

/// Equality of floats also needs the parity flag.
std::string_view suffix_of(Condition condition) {
    constexpr std::string_view suffixes[] = {"e", "ne", "l", "ge", "g",  "le", "b", "ae",
                                             "a", "be", "e", "ne", "np", "p",  "s", "ns"};
    return suffixes[raw(condition)];
}

Flags flags_of(const MachineInst& inst) {
    // A shift by `cl` may be by nothing, which leaves the flags as they were.
    if (inst.opcode >= ShiftLeft && inst.opcode <= ShiftRightSigned && inst.immediate != 0) return Flags::ZeroAndSign;
    return inst.opcode >= Add            ? opcodes[inst.opcode - Add].flags
           : inst.opcode == Common::Move ? Flags::Kept
                                         : Flags::Spoilt;
}

std::string_view mask_name(Condition condition) {
    constexpr std::string_view names[] = {"cmpeq", "cmpneq", "cmpord", "cmpunord", "cmplt", "", "cmple"};
    return names[raw(condition) - raw(Condition::FloatEqual)];
}

char letter_for(unsigned size) { return "bwlq"[std::countr_zero(size)]; }
Condition condition_of(const MachineInst& inst) { return static_cast<Condition>(inst.detail); }
bool is_float_register(Register place) { return is_physical(place) && is_float(place); }
bool has_immediate(const MachineInst& inst) { return !inst.address && inst.inputs[1] == no_register; }

} // namespace

std::string_view opcode_name(uint8_t opcode) { return opcodes[opcode - Add].name; }

std::string_view register_name(Register physical) {
    return is_float(physical) ? float_names[number_of(physical)] : integer_names[3][raw(physical)];
}

std::unique_ptr<Emitter> make_emitter(const NativeModule& native) { return std::make_unique<Amd64Emitter>(native); }

// Operands.

void Amd64Emitter::mnemonic(std::string_view name, unsigned size) { text() << '\t' << name << letter_for(size) << ' '; }

void Amd64Emitter::float_mnemonic(std::string_view name, unsigned size) {
    text() << '\t' << name << (size == 4 ? "ss " : size == 8 ? "sd " : "ups ");
}

void Amd64Emitter::operand(Register place, unsigned size) {
    if (is_physical(place)) {
        text() << (is_float(place) ? float_names[number_of(place)] : integer_names[std::countr_zero(size)][raw(place)]);
    } else if (function().has_recipe(place)) {
        memory(function().recipe_of(place));
    } else {
        frame_place({FrameObject::Area::Local, function().spill_offsets[place]}, 0);
        text() << ')';
    }
}

void Amd64Emitter::memory(const MachineInst& inst) {
    const Address& address = inst.address;
    if (address.kind == Address::Kind::Slot) {
        frame_place(frame().objects[address.slot()], address.offset);
    } else if (address.kind == Address::Kind::Registers) {
        if (address.offset != 0) text() << address.offset;
        text() << '(';
        if (inst.base() != no_register) operand(inst.base(), 8);
    } else {
        if (address.mode == ThreadOffset) {
            text() << "%fs:";
            write_modified(address.symbol(), "@tpoff");
        } else {
            address.mode == GlobalOffsetTable ? write_address_cell(address) : write_anchor(address);
        }
        write_offset(address.offset);
        if (address.mode != ThreadOffset) text() << "(%rip)";
        return;
    }
    if (inst.index() != no_register) {
        text() << ',';
        operand(inst.index(), 8);
        if (address.shift != 0) text() << ',' << "1248"[address.shift];
    }
    text() << ')';
}

void Amd64Emitter::source(const MachineInst& inst, unsigned size) {
    if (inst.address) return memory(inst);
    if (inst.inputs[1] != no_register) return operand(inst.inputs[1], size);
    text() << '$' << inst.immediate;
}

void Amd64Emitter::finish(Register place, unsigned size) {
    text() << ',';
    operand(place, size);
    text() << '\n';
}

// The flags.

bool Amd64Emitter::flags_already_answer(const MachineInst& compare) const {
    const MachineInst& known = flags_source_;
    if (known.opcode == no_opcode || compare.address || known.size != compare.size) return false;
    if (known.result == no_register)
        return known.opcode == compare.opcode && known.inputs == compare.inputs &&
               known.immediate == compare.immediate && !known.address;
    return compare.opcode == Compare && compare.inputs[0] == known.result && has_immediate(compare) &&
           compare.immediate == 0 && (flags_of(known) == Flags::FromResult || compare.detail == reads_result_flags);
}

void Amd64Emitter::track_flags(const MachineInst& inst) {
    Flags effect = flags_of(inst);
    bool overwrites_source = inst.result != no_register &&
                             (inst.result == flags_source_.inputs[0] || inst.result == flags_source_.inputs[1]);
    if (effect > Flags::Spoilt) {
        flags_source_ = inst;
        if (effect != Flags::Compared) flags_source_.inputs = {inst.result, no_register, no_register};
    } else if (effect == Flags::Spoilt || is_virtual(inst.result) || overwrites_source) {
        flags_source_.opcode = no_opcode;
    }
    if (effect != Flags::Kept || inst.opcode == SetIf || inst.opcode == MoveIf)
        are_flags_awaited_ = effect == Flags::Compared;
}

// Instructions.

void Amd64Emitter::write_move(Register to, Register from) {
    if (to == from) return;
    if (is_float_register(to) && is_float_register(from))
        text() << "\tmovaps ";
    else if (is_float_register(to) || is_float_register(from))
        float_mnemonic("mov", function().spill_size(is_physical(to) ? from : to));
    else
        text() << "\tmovq ";
    operand(from, 8);
    finish(to, 8);
}

void Amd64Emitter::write_constant(const MachineInst& inst) {
    bool is_word = fits_unsigned(inst.immediate, 32);
    if (is_float(inst.result) || (inst.immediate == 0 && !are_flags_awaited_)) {
        text() << (is_float(inst.result) ? "\txorps " : "\txorl ");
        operand(inst.result, 4);
        if (!is_float(inst.result)) flags_source_.opcode = no_opcode;
    } else {
        text() << (is_word                           ? "\tmovl $"
                   : fits_signed(inst.immediate, 32) ? "\tmovq $"
                                                     : "\tmovabsq $")
               << inst.immediate;
    }
    finish(inst.result, is_word ? 4 : 8);
}

/// A sum or small shift into a third register needs no move.
bool Amd64Emitter::write_as_lea(const MachineInst& inst) {
    if (inst.result == inst.inputs[0] || inst.result == inst.inputs[1]) return false;
    if (!is_physical(inst.inputs[0]) || inst.address || is_virtual(inst.inputs[1])) return false;
    MachineInst sum{.inputs = {no_register, inst.inputs[0], inst.inputs[1]},
                    .address = {.kind = Address::Kind::Registers}};
    if (inst.opcode == Add)
        sum.address.offset = static_cast<int32_t>(inst.immediate);
    else if (inst.opcode == ShiftLeft && inst.immediate == 1)
        sum.inputs[2] = inst.inputs[0];
    else
        return false;
    mnemonic("lea", inst.size);
    memory(sum);
    finish(inst.result, inst.size);
    return true;
}

void Amd64Emitter::write_conditional_move(const MachineInst& inst) {
    Condition condition = condition_of(inst);
    if (is_float(inst.result)) {
        if (condition == Condition::FloatNotEqual) text() << "\tjp 2f\n";
        text() << "\tj" << suffix_of(opposite(condition)) << " 1f\n"
               << (condition == Condition::FloatNotEqual ? "2:\n" : "");
        write_move(inst.result, inst.inputs[1]);
        text() << "1:\n";
        return;
    }
    for (Condition part : {condition, Condition::Unordered}) {
        text() << "\tcmov" << suffix_of(part) << ' ';
        source(inst, inst.size);
        finish(inst.result, inst.size);
        if (condition != Condition::FloatNotEqual) break;
    }
}

void Amd64Emitter::write_tied(MachineInst inst) {
    if (inst.has(MachineInst::Commutative) && inst.result == inst.inputs[1]) {
        std::swap(inst.inputs[0], inst.inputs[1]);
        if (inst.opcode == MoveIf) inst.detail = raw(opposite(condition_of(inst)));
    }
    if (inst.result != inst.inputs[0]) {
        if (is_float(inst.result) || inst.size == 8) {
            write_move(inst.result, inst.inputs[0]);
        } else {
            text() << "\tmovl ";
            operand(inst.inputs[0], 4);
            finish(inst.result, 4);
        }
    }
    if (inst.opcode == MoveIf) return write_conditional_move(inst);
    bool is_step = inst.opcode == Add && has_immediate(inst) && (inst.immediate == 1 || inst.immediate == -1);
    if (inst.opcode == ShiftLeft && inst.immediate == 1) inst.opcode = Add, inst.inputs[1] = inst.result;
    if (is_step)
        mnemonic(inst.immediate == 1 ? "inc" : "dec", inst.size);
    else if (inst.opcode == FloatXor || inst.opcode == FloatAnd)
        text() << '\t' << opcode_name(inst.opcode) << ' ';
    else if (inst.opcode == FloatMask)
        float_mnemonic(mask_name(condition_of(inst)), inst.size);
    else if (inst.opcode >= FloatAdd)
        float_mnemonic(opcode_name(inst.opcode), inst.size);
    else
        mnemonic(opcode_name(inst.opcode), inst.size);
    if (is_step || (inst.opcode >= Negate && inst.opcode <= ByteSwap)) {
        operand(inst.result, inst.size);
        text() << '\n';
        return;
    }
    if (MachineFunction::is_constrained(inst))
        text() << "%cl";
    else
        source(inst, inst.size);
    finish(inst.result, inst.size);
}

void Amd64Emitter::write_to_memory(const MachineInst& inst, std::string_view name) {
    if (is_float_register(inst.inputs[0]))
        float_mnemonic(name, inst.size);
    else
        mnemonic(name, inst.size);
    if (inst.inputs[0] == no_register)
        text() << '$' << inst.immediate;
    else
        operand(inst.inputs[0], inst.size);
    text() << ',';
    memory(inst);
    text() << '\n';
}

void Amd64Emitter::write_compare(const MachineInst& inst) {
    if (inst.inputs[0] == no_register) return write_to_memory(inst, opcode_name(inst.opcode));
    if (inst.opcode == Compare && has_immediate(inst) && inst.immediate == 0 && is_physical(inst.inputs[0])) {
        mnemonic("test", inst.size);
        operand(inst.inputs[0], inst.size);
    } else {
        inst.opcode == FloatCompare ? float_mnemonic("ucomi", inst.size)
                                    : mnemonic(opcode_name(inst.opcode), inst.size);
        source(inst, inst.size);
    }
    finish(inst.inputs[0], inst.size);
}

void Amd64Emitter::write_set(const MachineInst& inst) {
    Condition condition = condition_of(inst);
    std::string_view low_byte = integer_names[0][raw(inst.result)];
    if (condition == Condition::FloatEqual || condition == Condition::FloatNotEqual) {
        // The parity flag is the answer when it is set, and the zero flag otherwise.
        text() << (condition == Condition::FloatEqual ? "\tsetnp " : "\tsetp ") << low_byte << "\n\tjp 1f\n";
        text() << "\tset" << suffix_of(condition) << ' ' << low_byte << "\n1:\n";
    } else {
        text() << "\tset" << suffix_of(condition) << ' ' << low_byte << '\n';
    }
    text() << "\tmovzbl " << low_byte;
    finish(inst.result, 4);
}

/// In a non-PIE, GNU ld turns an ordinary load from the GOT into a move of a 32-bit immediate, and gives up if the
/// address does not fit. With the older relocation it makes a `lea`, which reaches wherever code does.
void Amd64Emitter::write_unrelaxed_load(const MachineInst& inst) {
    text() << "\tmovq 0(%rip)";
    finish(inst.result, 8);
    text() << ".reloc .-4,R_X86_64_GOTPCREL,";
    write_anchor(inst.address);
    text() << "-4\n";
}

/// A load or an extension.
void Amd64Emitter::write_extension(const MachineInst& inst) {
    if (inst.address.kind == Address::Kind::Symbol && inst.address.mode == GlobalOffsetTable &&
        native_.options.linking == Linking::Unknown && native_.machine.format.kind == ObjectFormat::Kind::Elf)
        return write_unrelaxed_load(inst);
    auto width = static_cast<Width>(inst.detail);
    unsigned to = width == Width::Full || is_signed(width) ? inst.size : 4;
    unsigned from = width == Width::Full ? inst.size : size_of(width, Type::Long);
    if (is_float(inst.result))
        float_mnemonic("mov", to);
    else if (from == to)
        mnemonic("mov", to);
    else
        text() << (is_signed(width) ? "\tmovs" : "\tmovz") << letter_for(from) << letter_for(to) << ' ';
    source(inst, from);
    finish(inst.result, to);
}

void Amd64Emitter::write_conversion(const MachineInst& inst) {
    // A conversion merges into its destination, so clearing that first cuts a false dependence.
    if (inst.opcode != Cast && is_float(inst.result) && inst.result != inst.inputs[1])
        write_constant({.result = inst.result});
    switch (inst.opcode) {
    case Cast:
        if (inst.address || is_virtual(inst.inputs[1])) {
            MachineInst load = inst;
            load.detail = raw(Width::Full);
            return write_extension(load);
        }
        text() << (inst.size == 4 ? "\tmovd " : "\tmovq ");
        break;
    case SquareRoot: float_mnemonic("sqrt", inst.size); break;
    case FloatResize: text() << (inst.size == 4 ? "\tcvtsd2ss " : "\tcvtss2sd "); break;
    case FloatToInteger: text() << (inst.detail == 4 ? "\tcvttss2si " : "\tcvttsd2si "); break;
    default: mnemonic(inst.size == 4 ? "cvtsi2ss" : "cvtsi2sd", inst.detail);
    }
    source(inst, inst.detail);
    finish(inst.result, inst.size);
}

void Amd64Emitter::write(const MachineInst& inst) {
    if (inst.opcode == LoadVector || inst.has(MachineInst::Calls)) is_scratch_zero_ = false;
    switch (inst.opcode) {
    case Common::Move: write_move(inst.result, inst.inputs[0]); break;
    case Common::Call:
    case Common::TailCall: write_call(inst); break;
    case Common::Return: text() << "\tret\n"; break;
    case Common::Halt: text() << "\tud2\n"; break;
    case Divide:
    case DivideUnsigned:
        text() << (inst.opcode == DivideUnsigned ? "\txorl %edx,%edx\n" : inst.size == 4 ? "\tcltd\n" : "\tcqto\n");
        [[fallthrough]];
    case MultiplyWide:
    case MultiplyWideUnsigned:
        mnemonic(opcode_name(inst.opcode), inst.size);
        operand(inst.inputs[0], inst.size);
        text() << '\n';
        break;
    case Compare:
    case Test:
    case BitTest:
    case FloatCompare:
        are_flags_awaited_ = true;
        if (flags_already_answer(inst)) return;
        write_compare(inst);
        break;
    case SetIf: write_set(inst); break;
    case MultiplyImmediate:
    case LoadAddress:
        mnemonic(opcode_name(inst.opcode), inst.size);
        if (inst.opcode == MultiplyImmediate) text() << '$' << inst.immediate << ',';
        source(inst, inst.size);
        finish(inst.result, inst.size);
        break;
    case Update: write_to_memory(inst, opcode_name(inst.detail)); break;
    case Store: write_to_memory(inst, "mov"); break;
    case Constant: write_constant(inst); break;
    case Load:
    case Extend: write_extension(inst); break;
    case Cast:
    case SquareRoot:
    case FloatResize:
    case FloatToInteger:
    case IntegerToFloat: write_conversion(inst); break;
    case LoadVector:
        text() << "\tmovups ";
        memory(inst);
        finish(vector_scratch_, 8);
        break;
    case StoreZeroVector:
        if (!std::exchange(is_scratch_zero_, true)) write_constant({.result = vector_scratch_});
        [[fallthrough]];
    case StoreVector:
        text() << "\tmovups " << register_name(vector_scratch_) << ',';
        memory(inst);
        text() << '\n';
        break;
    case Packed:
    case Shuffle: write_packed(inst); break;
    case JumpIndirect: text() << "\tjmp *" << register_name(inst.inputs[0]) << '\n'; break;
    case Allocate: write_allocate(inst); break;
    case ThreadAddress: write_thread_address(inst); break;
    default:
        if (write_as_lea(inst)) return track_flags({.opcode = LoadAddress, .result = inst.result});
        write_tied(inst);
    }
    track_flags(inst);
}

// A prefix, an opcode and a byte for the operands, then the index, offset and immediate.
uint32_t Amd64Emitter::estimate_size(const MachineInst& inst) const {
    auto size_of_number = [](int64_t number) { return number == 0 ? 0 : fits_signed(number, 8) ? 1 : 4; };
    if (inst.opcode == Common::Remake || inst.opcode == SetIf) return 6;
    bool is_near = inst.address.kind <= Address::Kind::Registers;
    bool is_on_floats = is_float_register(inst.result) || is_float_register(inst.inputs[0]);
    return 3 + (is_on_floats ? 1 : 0) + (inst.index() != no_register ? 1 : 0) +
           (is_near ? size_of_number(inst.address.offset) : 4) +
           size_of_number(inst.opcode == Common::Move ? 0 : inst.immediate);
}

void Amd64Emitter::write_branch(const MachineInst& inst, bool inverted, MachineBlock target) {
    Condition condition = inverted ? opposite(condition_of(inst)) : condition_of(inst);
    auto jump = [&](std::string_view suffix) {
        text() << "\tj" << suffix << ' ';
        write_label(target);
        text() << '\n';
    };
    if (condition == Condition::FloatEqual) text() << "\tjp 1f\n";
    jump(suffix_of(condition));
    if (condition == Condition::FloatEqual) text() << "1:\n";
    if (condition == Condition::FloatNotEqual) jump("p");
    are_flags_awaited_ = false;
}

void Amd64Emitter::write_jump(MachineBlock target) {
    text() << "\tjmp ";
    write_label(target);
    text() << '\n';
}

} // namespace qbecc::amd64
