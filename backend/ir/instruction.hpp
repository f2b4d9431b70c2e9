// One instruction, which is also the value that it defines.
#pragma once

#include "ir/op.hpp"
#include "support/index.hpp"

namespace qbecc {

enum class Value : uint32_t {};
enum class Block : uint32_t {};
enum class Slot : uint32_t {};
enum class Symbol : uint32_t {};
enum class Aggregate : uint32_t {};

/// How IL named a symbol: `$x`, `extern $x`, `thread $x` or `extern thread $x`.
enum class SymbolAccess : uint8_t { Plain, Extern, Thread, ExternThread };
constexpr bool is_thread_local(SymbolAccess access) { return access >= SymbolAccess::Thread; }

/// The words of `args` that hold no operand hold the instruction's payload; the accessors name them.
struct Inst {
    enum Flag : uint8_t {
        Volatile = 1 << 0, ///< a load or store that is never merged, moved or dropped
        TailCall = 1 << 1, ///< a call that the return follows, and that needs nothing in this frame
    };
    Op op = Op::Removed;
    Type type = Type::None;
    uint8_t detail = 0;
    uint8_t flags = 0;
    std::array<Value, 3> args{};

    Condition condition() const { return static_cast<Condition>(detail); }
    Width width() const { return static_cast<Width>(detail); }
    unsigned access_size() const { return size_of(width(), type); }
    int32_t offset() const { return static_cast<int32_t>(raw(args[2])); }
    void set_offset(int32_t offset) { args[2] = static_cast<Value>(offset); }
    uint32_t number() const { return raw(args[2]); }
    /// A constant's bits; those of a word or a single are zero-extended.
    uint64_t bits() const { return raw(args[0]) | uint64_t{raw(args[1])} << 32; }
    /// An integer constant, sign-extended.
    int64_t integer() const { return type == Type::Word ? static_cast<int32_t>(bits()) : static_cast<int64_t>(bits()); }
    Symbol symbol() const { return static_cast<Symbol>(raw(args[0])); }
    SymbolAccess symbol_access() const { return static_cast<SymbolAccess>(detail); }
    Slot slot() const { return static_cast<Slot>(raw(args[0])); }

    bool has_result() const { return type != Type::None && op != Op::Store; }
    bool has_effect() const { return has(op, OpInfo::Effect) || (flags & Volatile) != 0; }
    bool operator==(const Inst&) const = default;

    static Inst make(Op op, Type type, Value first = {}, Value second = {}, Value third = {}) {
        return {op, type, 0, 0, {first, second, third}};
    }
    /// A `Parameter`, `CallResult` or `Blit`.
    static Inst numbered(Op op, Type type, uint32_t number, Value first = {}, Value second = {}) {
        return make(op, type, first, second, static_cast<Value>(number));
    }
    static Inst compare(Condition condition, Value left, Value right) {
        return {Op::Compare, Type::Word, static_cast<uint8_t>(condition), 0, {left, right}};
    }
    static Inst extend(Type type, Width width, Value word) {
        return {Op::Extend, type, static_cast<uint8_t>(width), 0, {word}};
    }
    static Inst load(Type type, Width width, Value address, int32_t offset = 0) {
        return {Op::Load, type, static_cast<uint8_t>(width), 0, {address, Value{}, static_cast<Value>(offset)}};
    }
    static Inst store(Type type, Width width, Value address, Value value, int32_t offset = 0) {
        return {Op::Store, type, static_cast<uint8_t>(width), 0, {address, value, static_cast<Value>(offset)}};
    }
};
static_assert(sizeof(Inst) == 16, "four instructions to a cache line");

/// Mixes every field; the high bits are the best.
inline uint64_t hash_of(const Inst& inst) {
    uint64_t head = raw(inst.op) | raw(inst.type) << 8 | inst.detail << 16 | uint64_t{inst.number()} << 32;
    return (inst.bits() ^ head * 0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15;
}

/// How a parameter, argument or result is passed.
struct AbiType {
    Type type = Type::None;    ///< of the value: an aggregate's is its address, a sub-word's a word
    Width width = Width::Full; ///< narrower for `sb`, `ub`, `sh` and `uh`
    bool is_environment = false;
    Aggregate aggregate = none<Aggregate>;

    bool is_aggregate() const { return aggregate != none<Aggregate>; }
    bool operator==(const AbiType&) const = default;
};

/// The types at a call or a definition.
struct Signature {
    static constexpr uint32_t not_variadic = UINT32_MAX;
    AbiType result;
    Extent parameters;                   ///< in `Function::abi_types`, with `env` where it was written
    uint32_t named_count = not_variadic; ///< how many come before `...`

    bool is_variadic() const { return named_count != not_variadic; }
};

} // namespace qbecc
