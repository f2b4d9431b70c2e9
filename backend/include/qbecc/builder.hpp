// Makes a module by calls in place of text. No call fails by itself: `ModuleBuilder::finish` reports every misuse,
// from a value of another function to an operand of the wrong type.
#pragma once

#include <memory>

#include "qbecc/compiler.hpp"

namespace qbecc::il {

struct ModuleState;
struct FunctionState;

/// Temporaries are words, longs, singles or doubles. The other kinds describe memory, parameters and results.
struct Type {
    // clang-format off
    enum Kind : uint8_t {
        Void, Word, Long, Single, Double,
        SignedByte, UnsignedByte, SignedHalf, UnsignedHalf, SignedWord, UnsignedWord, Environment, Aggregate,
    };
    // clang-format on
    Type(Kind scalar = Void) : kind(scalar) {}

    Kind kind;

private:
    friend ModuleState;
    const ModuleState* owner_ = nullptr;
    uint32_t number_ = 0;
};

/// A constant, an address or a temporary. One that is default-constructed is no value.
class Value {
public:
    enum class Access { Plain, Extern, Thread, ExternThread };

    Value() = default;
    static Value of_word(int32_t number);
    static Value of_long(int64_t number);
    static Value of_single(float number);
    static Value of_double(double number);
    /// The address of a function or datum, which may be defined later or elsewhere.
    static Value global(std::string_view name, Access access = Access::Plain);

    Type::Kind type() const { return type_; }

private:
    friend class DataBuilder;
    friend FunctionState;
    Value(Type::Kind type, std::string spelling, const FunctionState* owner = nullptr)
        : type_(type), spelling_(std::move(spelling)), owner_(owner) {}

    Type::Kind type_ = Type::Void;
    std::string spelling_;
    const FunctionState* owner_ = nullptr; ///< of a temporary
};

class Block {
    friend FunctionState;
    const FunctionState* owner_ = nullptr;
    uint32_t number_ = 0;
};

// clang-format off
enum class Binary {
    Add, Subtract, Multiply, Divide, DivideUnsigned, Remainder, RemainderUnsigned, And, Or, Xor,
    ShiftLeft, ShiftRight, ShiftRightSigned,
};
/// `Less` and its like are signed, or on floats; `Below` and its like are unsigned.
enum class Comparison {
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Below, BelowEqual, Above, AboveEqual, Ordered, Unordered,
};
// clang-format on
enum class Sign { Signed, Unsigned };

struct Linkage {
    bool is_exported = false;
    bool is_thread_local = false;
    bool is_common = false;
    std::string section{};
    std::string section_flags{};
};

struct Member {
    Type type;
    uint64_t count = 1;
};

struct Argument {
    Argument(Value plain) : type(plain.type()), value(std::move(plain)) {}
    /// For a sub-word, an aggregate (whose value is its address) or the environment.
    Argument(Type passed_as, Value passed) : type(passed_as), value(std::move(passed)) {}

    Type type;
    Value value;
};

/// Appends to the current block, which at first is the entry. Every block must end in a jump of its own.
class FunctionBuilder {
public:
    Value parameter(Type type);
    void make_variadic();

    Block entry() const;
    Block add_block();
    Block current_block() const;
    void move_to(Block block);

    /// The result has the type of `left`.
    Value binary(Binary operation, const Value& left, const Value& right);
    Value negate(const Value& value);
    /// Compares in the type of `left`, and gives a word.
    Value compare(Comparison comparison, const Value& left, const Value& right);
    /// Extends the low part of `value` that `from` names.
    Value extend(Type to, Type from, const Value& value);
    /// The same number in another type. `sign` is that of whichever side is an integer.
    Value convert(Type to, const Value& value, Sign sign = Sign::Signed);
    /// The same bits, as a float if they were an integer and the reverse.
    Value cast(const Value& value);

    /// Stack memory that lasts as long as the call. `alignment` is at most 16.
    Value slot(uint64_t size, unsigned alignment = 8);
    /// Fresh stack memory each time it runs.
    Value allocate(const Value& size);
    /// A sub-word gives a word; `SignedWord` and `UnsignedWord` give a long.
    Value load(Type type, const Value& address);
    void store(Type type, const Value& value, const Value& address);
    void blit(const Value& source, const Value& destination, uint64_t size);

    /// A temporary that may be assigned any number of times.
    Value variable(Type type);
    void assign(const Value& variable, const Value& value);
    /// Goes to the head of the current block. It needs a value for each predecessor.
    Value phi(Type type);
    void add_incoming(const Value& phi, Block from, const Value& value);

    Value call(Type result, const Value& callee, const std::vector<Argument>& arguments = {});
    Value call_variadic(Type result, const Value& callee, const std::vector<Argument>& named,
                        const std::vector<Argument>& rest);
    void start_arguments(const Value& list);
    Value next_argument(Type type, const Value& list);

    /// The place, in the module's current source file, of the instructions that follow.
    void locate(uint32_t line, uint32_t column = 0);

    void jump(Block target);
    void branch(const Value& condition, Block if_nonzero, Block if_zero);
    void ret();
    void ret(const Value& value);
    void halt();

private:
    friend class ModuleBuilder;
    FunctionBuilder(std::shared_ptr<ModuleState> module, FunctionState& state)
        : module_(std::move(module)), state_(&state) {}

    std::shared_ptr<ModuleState> module_;
    FunctionState* state_;
};

/// Appends items to a datum. They are packed, with no padding.
class DataBuilder {
public:
    /// A constant or an address, stored as `type`.
    DataBuilder& add(Type type, const Value& value);
    DataBuilder& add(const Value& value) { return add(value.type(), value); }
    DataBuilder& address(std::string_view name, int64_t offset = 0);
    DataBuilder& bytes(std::string_view content);
    DataBuilder& zeros(uint64_t count);

private:
    friend class ModuleBuilder;
    DataBuilder(std::shared_ptr<ModuleState> module, std::string& text) : module_(std::move(module)), text_(&text) {}

    std::shared_ptr<ModuleState> module_;
    std::string* text_;
};

struct BuiltModule {
    Result result;
    Source source; ///< for `compile`, `emit_il` or the interpreter; empty after a failure
};

/// A copy of a builder adds to the same module. One module is built on one thread at a time.
class ModuleBuilder {
public:
    explicit ModuleBuilder(std::string name);
    ModuleBuilder(const ModuleBuilder&) = default;
    ModuleBuilder& operator=(const ModuleBuilder&) = default;

    /// An `alignment` of zero is the members' own.
    Type structure(const std::vector<Member>& members, uint32_t alignment = 0);
    Type union_of(const std::vector<std::vector<Member>>& variants, uint32_t alignment = 0);
    Type opaque(uint64_t size, uint32_t alignment);

    DataBuilder data(std::string_view name, const Linkage& linkage = {}, uint32_t alignment = 8);
    FunctionBuilder function(std::string_view name, Type result, const Linkage& linkage = {});
    /// The front end's file that the functions made from now on come from.
    void set_source_file(std::string_view path);

    /// Checks the module as it stands. Building may go on afterwards.
    BuiltModule finish(const Options& options = {}) const;

private:
    std::shared_ptr<ModuleState> module_;
};

} // namespace qbecc::il
