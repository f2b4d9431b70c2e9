// Instructions as text.
#include "target/arm64/emitter.hpp"

namespace qbecc::arm64 {
namespace {

/// A form has a letter for each operand: `r` the result; `0`, `1` and `2` the inputs; `a` and `b` the first two as
/// words; `d` the first at the size in `detail`; `s` the source; `p` the second input, or else the immediate; `i` the
/// immediate; `w` a field's width; `c` the condition code; `f` the flags of a conditional comparison.
struct OpcodeInfo {
    std::string_view name;
    std::string_view form{};
};

// clang-format off
constexpr OpcodeInfo opcodes[] = {
    {"add", "r0s"}, {"sub", "r0s"}, {"and", "r0s"}, {"orr", "r0s"}, {"eor", "r0s"},
    {"bic", "r0s"}, {"orn", "r0s"}, {"eon", "r0s"},
    {"lsl", "r0p"}, {"lsr", "r0p"}, {"asr", "r0p"}, {"ror", "r0p"},
    {"sdiv", "r01"}, {"udiv", "r01"}, {"smulh", "r01"}, {"umulh", "r01"},
    {"fadd", "r01"}, {"fsub", "r01"}, {"fmul", "r01"}, {"fdiv", "r01"},
    {"neg", "rs"}, {"mvn", "rs"}, {"rev", "r1"}, {"fneg", "r1"}, {"fabs", "r1"}, {"fsqrt", "r1"},
    {"mul", "r01"}, {"madd", "r012"}, {"msub", "r012"},
    {"smull", "rab"}, {"smaddl", "rab2"}, {"smsubl", "rab2"},
    {"umull", "rab"}, {"umaddl", "rab2"}, {"umsubl", "rab2"},
    {"ubfx", "r1iw"}, {"sbfx", "r1iw"}, {"ubfiz", "r1iw"}, {"sbfiz", "r1iw"}, {"bfi", "r1iw"}, {"extr", "r01i"},
    {"fmov", "rd"}, {"fcvt", "rd"}, {"fcvtzs", "rd"}, {"fcvtzu", "rd"}, {"scvtf", "rd"}, {"ucvtf", "rd"},
    {"cmp", "0s"}, {"cmn", "0s"}, {"tst", "0s"}, {"fcmp", "0p"},
    {"ccmp", "0pfc"}, {"ccmn", "0pfc"}, {"fccmp", "01fc"},
    {"cset", "rc"}, {"csel", "r01c"}, {"csinc", "r01c"}, {"csinv", "r01c"}, {"csneg", "r01c"}, {"fcsel", "r01c"},
    {"jump-if"}, {"jump-on-zero"}, {"jump-on-bit"},
    {"br", "0"}, {"extend"}, {"constant"}, {"address"}, {"page"}, {"load"}, {"store"},
    {"packed"}, {"allocate"}, {"thread-address"},
};
static_assert(std::size(opcodes) == OpcodeCount - Add);

constexpr std::string_view code_names[] = {
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
};
constexpr std::string_view modifier_names[] = {
    "", "sxtb", "uxtb", "sxth", "uxth", "sxtw", "uxtw", "lsl", "lsr", "asr", "ror",
};
// clang-format on

/// A register's name without its first letter, which gives the size.
struct Numeral {
    std::array<char, 2> letters;
    uint8_t length;
};
constexpr auto numerals = [] {
    std::array<Numeral, physical_count> all{};
    for (unsigned i = 0; i < physical_count; ++i) {
        auto digit = [](unsigned number) { return static_cast<char>('0' + number % 10); };
        unsigned number = i % 32;
        all[i] = number < 10 ? Numeral{{digit(number)}, 1} : Numeral{{digit(number / 10), digit(number)}, 2};
    }
    all[raw(zero_register)] = {{'z', 'r'}, 2};
    return all;
}();

/// llvm-mc takes a callee such as `x1`, `fp`, `v0.4s` or `wzr` for a register. This errs towards yes.
bool may_name_register(std::string_view name) {
    if (name[0] == '_') return false;
    std::string_view stem = name.substr(0, name.find_first_of(".0123456789"));
    auto lower = [&](size_t position) { return stem[position] | 0x20; };
    if (stem.size() == 3) return lower(2) == 'r' || (lower(1) == 's' && lower(2) == 'p');
    return stem.size() == 2 || (stem.size() == 1 && name.size() > 1);
}

// No instruction is longer than this, and no prologue or epilogue more than twice as long.
constexpr uint32_t longest_instruction = 32;
constexpr uint32_t bit_branch_reach = 1 << 15;
constexpr uint32_t branch_reach = 1 << 20;

} // namespace

std::string_view opcode_name(uint8_t opcode) { return opcodes[opcode - Add].name; }

std::string_view register_name(Register physical) {
    static constexpr auto names = [] {
        std::array<std::array<char, 4>, physical_count> all{};
        for (unsigned i = 0; i < physical_count; ++i)
            all[i] = {i < 32 ? 'x' : 'v', numerals[i].letters[0], numerals[i].letters[1]};
        return all;
    }();
    return names[raw(physical)].data();
}

std::unique_ptr<Emitter> make_emitter(const NativeModule& native) { return std::make_unique<Arm64Emitter>(native); }

// Operands.

void Arm64Emitter::operand(Register physical, unsigned size) {
    const Numeral& numeral = numerals[raw(physical)];
    char* start = text().claim(3);
    start[0] = is_float(physical) ? "sdq"[size / 8] : "wx"[size / 8];
    std::memcpy(start + 1, numeral.letters.data(), 2);
    text().advance(1 + numeral.length);
}

void Arm64Emitter::base(Register physical) {
    if (physical == stack_pointer)
        text() << "sp";
    else
        operand(physical, 8);
}

void Arm64Emitter::modifier(Modifier which, int64_t amount) {
    if (amount == 0 && !is_extension(which)) return;
    text() << ',' << modifier_names[raw(which)];
    if (amount != 0) text() << " #" << amount;
}

void Arm64Emitter::source(const MachineInst& inst) {
    if (inst.inputs[1] == no_register) {
        text() << '#' << inst.immediate;
        return;
    }
    auto which = static_cast<Modifier>(inst.detail);
    operand(inst.inputs[1], is_extension(which) ? 4 : inst.size);
    modifier(which, inst.immediate);
}

// Instructions.

void Arm64Emitter::write_by_form(const MachineInst& inst) {
    const OpcodeInfo& row = opcodes[inst.opcode - Add];
    Text& out = text();
    out << '\t' << row.name;
    char separator = ' ';
    for (char letter : row.form) {
        out << separator;
        separator = ',';
        switch (letter) {
        case 'r': operand(inst.result, inst.size); break;
        case 'a':
        case 'b': operand(inst.inputs[letter - 'a'], 4); break;
        case 'd': operand(inst.inputs[0], inst.detail); break;
        case 's': source(inst); break;
        case 'p':
            if (inst.inputs[1] != no_register)
                operand(inst.inputs[1], inst.size);
            else
                out << '#' << inst.immediate << (inst.opcode == FloatCompare ? ".0" : "");
            break;
        case 'i': out << '#' << inst.immediate; break;
        case 'w': out << '#' << unsigned{inst.detail}; break;
        case 'c': out << code_names[inst.detail & 15]; break;
        case 'f': out << '#' << (inst.detail >> 4); break;
        default: operand(inst.inputs[letter - '0'], inst.size);
        }
    }
    out << '\n';
}

void Arm64Emitter::write_move(Register to, Register from) {
    if (to == from) return;
    if (!is_physical(to))
        return write_access({true, from, is_float(from) ? function().spill_size(to) : 8}, place_of_spill(to));
    if (!is_physical(from))
        return write_access({false, to, is_float(to) ? function().spill_size(from) : 8}, place_of_spill(from));
    if (function().has_vectors && is_float(to) && is_float(from)) {
        text() << "\tmov " << register_name(to) << ".16b," << register_name(from) << ".16b\n";
        return;
    }
    text() << (is_float(to) || is_float(from) ? "\tfmov " : "\tmov ");
    operand(to, 8);
    text() << ',';
    operand(from, 8);
    text() << '\n';
}

// One `mov` makes a logical immediate, or any 16-bit part among zeros or among ones. `movk` adds each other part.
void Arm64Emitter::write_integer(Register result, uint64_t bits) {
    if (result == scratch_register) in_scratch_ = {no_register};
    unsigned size = bits <= low_mask(32) ? 4 : 8;
    uint64_t all = low_mask(8 * size);
    uint64_t difference = count_parts(bits ^ all) < count_parts(bits) ? bits ^ all : bits;
    auto lowest_part = [&] { return static_cast<unsigned>(std::countr_zero(difference)) & 48; };
    difference &= ~(uint64_t{0xffff} << lowest_part());
    if (difference != 0 && is_logical_immediate(bits, size)) difference = 0;
    text() << "\tmov ";
    operand(result, size);
    text() << ",#" << sign_extend(bits ^ difference, 8 * size) << '\n';
    for (; difference != 0; difference &= ~(uint64_t{0xffff} << lowest_part())) {
        text() << "\tmovk ";
        operand(result, size);
        text() << ",#" << (bits >> lowest_part() & 0xffff) << ",lsl #" << lowest_part() << '\n';
    }
}

void Arm64Emitter::write_float(const MachineInst& inst) {
    auto bits = static_cast<uint64_t>(inst.immediate);
    if (bits != 0 && !is_float_immediate(bits, inst.size)) {
        write_integer(scratch_register, bits);
        return write_by_form({.opcode = Cast,
                              .size = inst.size,
                              .detail = inst.size,
                              .result = inst.result,
                              .inputs = {scratch_register}});
    }
    text() << (bits == 0 ? "\tmovi " : "\tfmov ");
    operand(inst.result, bits == 0 ? 8 : inst.size);
    if (bits == 0) {
        text() << ",#0\n";
        return;
    }
    // Such a number is a whole count of 128ths, and so exact in seven decimal places.
    constexpr int places = 7;
    std::array<char, 16> digits{};
    std::to_chars(digits.begin(), digits.end(), float_value(bits, inst.size), std::chars_format::fixed, places);
    text() << ",#" << std::string_view(digits.data()) << '\n';
}

void Arm64Emitter::write_extension(const MachineInst& inst) {
    auto width = static_cast<Width>(inst.detail);
    text() << '\t' << (width == Width::Unsigned32 ? "mov" : modifier_names[inst.detail]) << ' ';
    operand(inst.result, is_signed(width) ? inst.size : 4);
    text() << ',';
    operand(inst.inputs[0], 4);
    text() << '\n';
}

void Arm64Emitter::write_call(const MachineInst& inst) {
    text() << (inst.opcode == Common::Call ? "\tbl" : "\tb") << (inst.address ? " " : "r ");
    std::string_view callee =
        inst.address ? native_.assembly.name_of(inst.address.symbol()) : register_name(native_.machine.call_target);
    if (inst.address && may_name_register(callee))
        text() << '(' << callee << ")\n";
    else
        text() << callee << '\n';
}

/// Follows what the flags hold, and says if the instruction would only set them to that again.
bool Arm64Emitter::repeats_compare(const MachineInst& inst) {
    MachineInst& known = last_compare_;
    if (inst.opcode >= Compare && inst.opcode <= FloatCompare) {
        bool is_same = known.opcode == inst.opcode && known.size == inst.size && known.detail == inst.detail &&
                       known.inputs == inst.inputs && known.immediate == inst.immediate;
        known = inst;
        return is_same;
    }
    bool sets_flags = inst.has(MachineInst::Calls) || (inst.opcode >= CompareIf && inst.opcode <= FloatCompareIf);
    if (sets_flags ||
        (inst.result != no_register && (inst.result == known.inputs[0] || inst.result == known.inputs[1])))
        known.opcode = Common::Halt;
    return false;
}

void Arm64Emitter::write(const MachineInst& inst) {
    if (!repeats_compare(inst) && !step_open_access(inst)) write_instruction(inst);
    if (inst.result == in_scratch_.base || inst.opcode == ThreadAddress ||
        inst.has(MachineInst::Calls | MachineInst::MovesStack))
        in_scratch_ = {no_register};
}

void Arm64Emitter::write_instruction(const MachineInst& inst) {
    if (inst.opcode == Load || inst.opcode == Store) return write_access(inst);
    if (inst.opcode != Common::Move || (is_physical(inst.result) && is_physical(inst.inputs[0])))
        is_access_open_ = false;
    switch (inst.opcode) {
    case Common::Move: return write_move(inst.result, inst.inputs[0]);
    case Common::Call:
    case Common::TailCall: return write_call(inst);
    case Common::Return: text() << "\tret\n"; return;
    case Common::Halt: text() << "\tbrk #1\n"; return;
    case Insert: write_move(inst.result, inst.inputs[0]); return write_by_form(inst);
    case Extend: return write_extension(inst);
    case Constant: return is_float(inst.result) ? write_float(inst) : write_integer(inst.result, inst.immediate);
    case LoadAddress: return write_address(inst);
    case LoadPage: return write_page(inst.result, Part::Page, inst.address);
    case Packed: return write_packed(inst);
    case Allocate: return write_allocate(inst);
    case ThreadAddress: return write_thread_address(inst);
    default: return write_by_form(inst);
    }
}

// A branch that may not reach is the opposite one, over a jump.
void Arm64Emitter::write_branch(const MachineInst& inst, bool inverted, MachineBlock target) {
    is_access_open_ = false;
    bool is_far =
        distance_to(target) >= (inst.opcode == JumpOnBit ? bit_branch_reach : branch_reach) / longest_instruction;
    auto code = static_cast<Code>(inst.detail);
    if (inverted != is_far) code = opposite(code);
    if (inst.opcode == JumpIf) {
        text() << "\tb." << code_names[raw(code)] << ' ';
    } else {
        text() << (inst.opcode == JumpOnBit ? "\ttb" : "\tcb") << (code == Code::Equal ? "z " : "nz ");
        operand(inst.inputs[0], inst.size);
        text() << ',';
        if (inst.opcode == JumpOnBit) text() << '#' << inst.immediate << ',';
    }
    if (is_far) text() << ".+8\n\tb ";
    write_label(target);
    text() << '\n';
}

void Arm64Emitter::write_jump(MachineBlock target) {
    text() << "\tb ";
    write_label(target);
    text() << '\n';
}

} // namespace qbecc::arm64
