// The WebAssembly instructions that we use, each described once. Code names an instruction by its text, as in
// `code.add("i32.add")`, and the name is looked up while qbecc is compiled.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qbecc::wasm {

/// What an `Instruction` holds beside its opcode.
enum class Immediate : uint8_t {
    None,
    Scope,    ///< opens a scope that takes and gives no values
    End,      ///< closes one
    Label,    ///< `index` counts scopes outwards
    Labels,   ///< `number` labels from `index` in `Body::labels`; the last is the default
    Function, ///< `index`
    Type,     ///< `index`
    Local,    ///< `index`
    Global,   ///< `index`
    Access,   ///< `number` is the offset
    Memories, ///< names memory zero, `size` times
    Integer,  ///< `number`; `index` is one more than the symbol that it is an address in, or zero
    Float,    ///< `number` holds the bits
    // The linker replaces the rest.
    Address,     ///< symbol `index`, plus `number`
    StackLimit,  ///< the lowest address of the stack
    CallSymbol,  ///< symbol `index`, with `Body::call_types[number]`
    CallPointer, ///< the address on top of the arguments, with `Body::call_types[number]`; `index` is a spare local
};

struct OpcodeInfo {
    static constexpr uint16_t prefix = 0xfc00;
    std::string_view name;
    uint16_t code = 0;
    uint8_t inputs = 0; ///< not counting the arguments of a call, or what a function returns
    uint8_t outputs = 0;
    Immediate immediate = Immediate::None;
    uint8_t size = 0; ///< in bytes, of an access or a constant
};

/// Each row names instructions whose codes are consecutive.
inline constexpr OpcodeInfo opcode_runs[] = {
    {"unreachable", 0x00},
    {"block loop", 0x02, 0, 0, Immediate::Scope},
    {"if", 0x04, 1, 0, Immediate::Scope},
    {"end", 0x0b, 0, 0, Immediate::End},
    {"br", 0x0c, 0, 0, Immediate::Label},
    {"br_if", 0x0d, 1, 0, Immediate::Label},
    {"br_table", 0x0e, 1, 0, Immediate::Labels},
    {"return", 0x0f},
    {"call", 0x10, 0, 0, Immediate::Function},
    {"call_indirect", 0x11, 1, 0, Immediate::Type},
    {"drop", 0x1a, 1, 0},
    {"select", 0x1b, 3, 1},
    {"local.get", 0x20, 0, 1, Immediate::Local},
    {"local.set", 0x21, 1, 0, Immediate::Local},
    {"local.tee", 0x22, 1, 1, Immediate::Local},
    {"global.get", 0x23, 0, 1, Immediate::Global},
    {"global.set", 0x24, 1, 0, Immediate::Global},
    {"i32.load", 0x28, 1, 1, Immediate::Access, 4},
    {"i64.load", 0x29, 1, 1, Immediate::Access, 8},
    {"f32.load", 0x2a, 1, 1, Immediate::Access, 4},
    {"f64.load", 0x2b, 1, 1, Immediate::Access, 8},
    {"i32.load8_s i32.load8_u", 0x2c, 1, 1, Immediate::Access, 1},
    {"i32.load16_s i32.load16_u", 0x2e, 1, 1, Immediate::Access, 2},
    {"i64.load8_s i64.load8_u", 0x30, 1, 1, Immediate::Access, 1},
    {"i64.load16_s i64.load16_u", 0x32, 1, 1, Immediate::Access, 2},
    {"i64.load32_s i64.load32_u", 0x34, 1, 1, Immediate::Access, 4},
    {"i32.store", 0x36, 2, 0, Immediate::Access, 4},
    {"i64.store", 0x37, 2, 0, Immediate::Access, 8},
    {"f32.store", 0x38, 2, 0, Immediate::Access, 4},
    {"f64.store", 0x39, 2, 0, Immediate::Access, 8},
    {"i32.store8", 0x3a, 2, 0, Immediate::Access, 1},
    {"i32.store16", 0x3b, 2, 0, Immediate::Access, 2},
    {"memory.size", 0x3f, 0, 1, Immediate::Memories, 1},
    {"memory.grow", 0x40, 1, 1, Immediate::Memories, 1},
    {"i32.const", 0x41, 0, 1, Immediate::Integer, 4},
    {"i64.const", 0x42, 0, 1, Immediate::Integer, 8},
    {"f32.const", 0x43, 0, 1, Immediate::Float, 4},
    {"f64.const", 0x44, 0, 1, Immediate::Float, 8},
    {"i32.eqz", 0x45, 1, 1},
    {"i32.eq i32.ne i32.lt_s i32.lt_u i32.gt_s i32.gt_u i32.le_s i32.le_u i32.ge_s i32.ge_u", 0x46, 2, 1},
    {"i64.eqz", 0x50, 1, 1},
    {"i64.eq i64.ne i64.lt_s i64.lt_u i64.gt_s i64.gt_u i64.le_s i64.le_u i64.ge_s i64.ge_u", 0x51, 2, 1},
    {"f32.eq f32.ne f32.lt f32.gt f32.le f32.ge f64.eq f64.ne f64.lt f64.gt f64.le f64.ge", 0x5b, 2, 1},
    {"i32.add i32.sub i32.mul i32.div_s i32.div_u i32.rem_s i32.rem_u", 0x6a, 2, 1},
    {"i32.and i32.or i32.xor i32.shl i32.shr_s i32.shr_u i32.rotl i32.rotr", 0x71, 2, 1},
    {"i64.add i64.sub i64.mul i64.div_s i64.div_u i64.rem_s i64.rem_u", 0x7c, 2, 1},
    {"i64.and i64.or i64.xor i64.shl i64.shr_s i64.shr_u i64.rotl i64.rotr", 0x83, 2, 1},
    {"f32.abs", 0x8b, 1, 1},
    {"f32.sqrt", 0x91, 1, 1},
    {"f64.abs", 0x99, 1, 1},
    {"f64.sqrt", 0x9f, 1, 1},
    {"f32.neg", 0x8c, 1, 1},
    {"f32.add f32.sub f32.mul f32.div", 0x92, 2, 1},
    {"f64.neg", 0x9a, 1, 1},
    {"f64.add f64.sub f64.mul f64.div", 0xa0, 2, 1},
    {"i32.wrap_i64", 0xa7, 1, 1},
    {"i64.extend_i32_s i64.extend_i32_u", 0xac, 1, 1},
    {"f32.convert_i32_s f32.convert_i32_u f32.convert_i64_s f32.convert_i64_u f32.demote_f64", 0xb2, 1, 1},
    {"f64.convert_i32_s f64.convert_i32_u f64.convert_i64_s f64.convert_i64_u f64.promote_f32", 0xb7, 1, 1},
    {"i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64", 0xbc, 1, 1},
    {"i32.extend8_s i32.extend16_s", 0xc0, 1, 1},
    {"i32.trunc_sat_f32_s i32.trunc_sat_f32_u i32.trunc_sat_f64_s i32.trunc_sat_f64_u", 0xfc00, 1, 1},
    {"i64.trunc_sat_f32_s i64.trunc_sat_f32_u i64.trunc_sat_f64_s i64.trunc_sat_f64_u", 0xfc04, 1, 1},
    {"memory.copy", 0xfc0a, 3, 0, Immediate::Memories, 2},
    {"i32.address", 0, 0, 1, Immediate::Address, 4},
    {"i64.address", 0, 0, 1, Immediate::Address, 8},
    {"i32.stack_limit", 0, 0, 1, Immediate::StackLimit},
    {"call_symbol", 0, 0, 0, Immediate::CallSymbol},
    {"call_pointer", 0, 1, 0, Immediate::CallPointer},
};

inline constexpr auto opcode_table = [] {
    std::array<OpcodeInfo, 160> table{};
    size_t count = 0;
    for (OpcodeInfo row : opcode_runs) {
        for (std::string_view names = row.name; !names.empty(); ++row.code) {
            size_t length = 0;
            while (length < names.size() && names[length] != ' ') ++length;
            row.name = names.substr(0, length);
            table[count++] = row;
            names.remove_prefix(length + (length < names.size()));
        }
    }
    return table;
}();

class Opcode {
public:
    /// A name that the table lacks runs off its end, which does not compile.
    consteval Opcode(const char* name) {
        while (opcode_table[row_].name != name) ++row_;
    }
    constexpr const OpcodeInfo* operator->() const { return &opcode_table[row_]; }
    bool operator==(const Opcode&) const = default;

private:
    uint8_t row_ = 0;
};

} // namespace qbecc::wasm
