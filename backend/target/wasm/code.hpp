// A WebAssembly module as data. The text and the binary form are both written from it.
//
// The IR's types stand for WebAssembly's: a word is an i32, and a long an i64.
#pragma once

#include <string>
#include <vector>

#include "ir/module.hpp"
#include "support/text.hpp"
#include "target/wasm/opcodes.hpp"

namespace qbecc::wasm {

/// What every engine accepts, by the JavaScript embedding's specification.
namespace engine_limit {
inline constexpr uint32_t parameters = 1000;
inline constexpr uint32_t locals = 50'000;
inline constexpr uint32_t table_labels = 65'520;
inline constexpr uint32_t function_bytes = 7'654'321;
inline constexpr uint32_t segments = 100'000;
} // namespace engine_limit

inline constexpr uint32_t page_size = 1 << 16;
/// Nothing lives below this address. An access may therefore keep a smaller constant as its offset, which does not
/// wrap: the rest of the address cannot be negative.
inline constexpr uint32_t first_address = page_size;
inline constexpr uint32_t stack_alignment = 16;
/// An aggregate that would take more is passed in memory.
inline constexpr uint32_t most_results = 4;

/// One of something for each type.
template <class T> struct ByType {
    T word, wide, single, real;
    constexpr T operator[](Type type) const {
        return is_float(type) ? (is_wide(type) ? real : single) : (is_wide(type) ? wide : word);
    }
};
inline constexpr ByType<Opcode> constants{"i32.const", "i64.const", "f32.const", "f64.const"};
inline constexpr ByType<Opcode> loads{"i32.load", "i64.load", "f32.load", "f64.load"};
inline constexpr ByType<Opcode> stores{"i32.store", "i64.store", "f32.store", "f64.store"};

struct Instruction {
    Opcode opcode;
    uint32_t index = 0;
    int64_t number = 0;
};

/// The globals that unlinked code may name.
enum OwnGlobal : uint32_t {
    StackPointer,
    Environment, ///< the `env` argument of the call that is under way
    Callee,      ///< the table index of the function that an adapter is to call
};

struct FunctionType {
    std::vector<Type> parameters{};
    std::vector<Type> results{};
    bool is_variadic = false; ///< the last parameter is then a `va_list`

    bool operator==(const FunctionType&) const = default;
};

struct Code {
    std::vector<Instruction> instructions;

    /// With a label, a local, a global, a function or a type, if it takes one.
    void add(Opcode opcode, uint32_t index = 0) { instructions.push_back({opcode, index}); }
    void add(Opcode opcode, uint32_t index, int64_t number) { instructions.push_back({opcode, index, number}); }
    void access(Opcode opcode, int64_t offset) { add(opcode, 0, offset); }
    void word(int64_t number) { add("i32.const", 0, static_cast<int32_t>(number)); }

    /// Traps if the word on top is not zero.
    void trap_if();
    /// Sets the local `frame` to `size` bytes below the stack pointer, and traps if the stack has no such room.
    void reserve_frame(uint32_t frame, uint32_t size, uint32_t alignment = stack_alignment);
    /// Sets the stack pointer to a local plus a constant.
    void set_stack_pointer(uint32_t local, uint32_t distance = 0);
};

struct Body : Code {
    FunctionType type;
    std::vector<Type> locals; ///< the parameters come first
    std::vector<uint32_t> labels;
    std::vector<FunctionType> call_types;

    explicit Body(FunctionType own_type = {}) : type(std::move(own_type)), locals(type.parameters) {}
    uint32_t add_local(Type of) {
        locals.push_back(of);
        return static_cast<uint32_t>(locals.size() - 1);
    }
};

/// What functions and globals have in common. Imports and definitions may come in any order.
struct Entity {
    std::string name;               ///< any bytes, and not unique
    std::string_view import_from{}; ///< if not empty, the module that supplies it
    std::string_view outer_name{};  ///< what it is imported or exported as
    bool is_exported = false;

    bool is_imported() const { return !import_from.empty(); }
};

struct LinkedFunction : Entity {
    uint32_t type = 0;
    Body body{};
    Location location{};
};

struct Global : Entity {
    Type type = Type::Word;
    bool is_mutable = false;
    uint32_t value = 0;
};

struct Segment {
    uint32_t address = 0;
    std::string bytes{};
};

struct LinkedModule {
    static constexpr uint32_t no_start = UINT32_MAX;
    std::vector<FunctionType> types;
    std::vector<LinkedFunction> functions;
    std::vector<Global> globals;
    bool has_table = false;
    std::vector<uint32_t> table; ///< of functions
    uint32_t pages = 0;
    std::string_view memory_name = "memory";
    std::vector<Segment> segments;
    uint32_t start = no_start;
};

/// The names in a module must be.
bool is_utf8(std::string_view text);

void write_text(const LinkedModule& linked, const Module& source, Text& out);
void write_binary(const LinkedModule& linked, Text& out);

} // namespace qbecc::wasm
