// How a target describes its calling convention. It only says where each value goes; shared code moves it there.
#pragma once

#include "codegen/machine_code.hpp"
#include "ir/module.hpp"

namespace qbecc {

/// A register, or else some bytes among the stack arguments.
struct ArgumentPlace {
    Register physical = no_register;
    uint32_t stack_offset = 0;
    uint32_t stack_size = 8; ///< an integer is cut to fit

    bool is_on_stack() const { return physical == no_register; }
};

/// A scalar that carries all or part of an argument or result.
struct Piece {
    Type type = Type::None; ///< an integer type here for a float value passes its bits
    ArgumentPlace place{};
    uint8_t offset = 0; ///< of the bytes of an aggregate that it holds
    uint8_t size = 0;
};

struct Passing {
    enum class Kind : uint8_t {
        Pieces,      ///< a scalar is sent in every piece, and received from the first
        OnStack,     ///< a copy of the aggregate lies at the one piece's stack offset
        ByReference, ///< the one piece is the address of a copy, or of the buffer for a result
    };
    Kind kind = Kind::Pieces;
    uint8_t count = 0;
    std::array<Piece, 4> all_pieces{};

    void add(const Piece& piece) { all_pieces[count++] = piece; }
    std::span<const Piece> pieces() const { return {all_pieces.data(), count}; }
};

/// What the first 64 bytes of an aggregate hold, with a bit for each byte. A union has the bits of all its variants.
struct AggregateShape {
    uint64_t size = 0;
    uint32_t alignment = 1;
    uint64_t integer_bytes = 0;
    uint64_t integer_starts = 0;
    uint64_t single_starts = 0;
    uint64_t double_starts = 0;
    bool has_union = false;
    bool has_opaque = false;
    bool has_padding = false; ///< in any of its parts or variants
};
using AggregateShapes = Pool<Aggregate, AggregateShape>;

AggregateShapes shapes_of(const Module& module);

struct CallTypes {
    const AggregateShapes& shapes;
    AbiType result;
    std::span<const AbiType> arguments;
    uint32_t named_count; ///< as in a `Signature`

    bool is_variadic() const { return named_count != Signature::not_variadic; }
};

struct CallLayout {
    Passing result;
    std::vector<Passing> arguments;
    uint64_t stack_size = 0;
    unsigned integer_count = 0; ///< argument registers that are taken
    unsigned float_count = 0;

    /// The next bytes among the stack arguments.
    ArgumentPlace take_stack(uint64_t size, uint32_t alignment);
};

/// Where `vastart` and `vaarg` find the arguments. With no counters, the list is one pointer that walks the stack
/// arguments, and the integer registers are saved so that they lead into them.
struct VariadicList {
    /// A word in the list that counts from `first` up to `limit`, and is added to an address in the list.
    struct Counter {
        int32_t counter_field;
        int32_t base_field;
        int32_t first;
        int32_t limit;
        int32_t stride;
        int32_t base; ///< what `base_field` points to, as an offset in the area of saved registers
    };
    int32_t stack_field = 0;
    std::span<const Counter> counters{}; ///< none, or one for integers and one for floats
    /// With no counters: the offset from the first stack argument at which the first integer register belongs.
    int32_t register_home = 0;
    bool uses_registers = true;
};

struct Convention {
    /// Fills in a layout, which comes with one empty `Passing` for each argument.
    void (*assign)(const CallTypes&, CallLayout&);
    std::span<const Register> integer_arguments;
    std::span<const Register> float_arguments;
    VariadicList variadic;
    Register returned_buffer = no_register; ///< gives back the address of a result's buffer
    Register float_count = no_register;     ///< tells a variadic callee how many float registers hold arguments
    bool widens_stack_words = false;        ///< a word among the stack arguments is sign-extended to eight bytes
    uint32_t copy_alignment = 1;            ///< the least, for an aggregate that is passed by reference
};

} // namespace qbecc
