// IL's instructions, each described once, in terms of the IR's operations.
#pragma once

#include <span>

#include "ir/op.hpp"
#include "parse/names.hpp"
#include "parse/problem.hpp"

namespace qbecc {

constexpr Type type_named(char letter) {
    return letter == 'w'   ? Type::Word
           : letter == 'l' ? Type::Long
           : letter == 's' ? Type::Single
           : letter == 'd' ? Type::Double
                           : Type::None;
}

struct Mnemonic {
    Name name;
    Op op;                          ///< `Removed` for `dbgloc`
    uint8_t detail;                 ///< a `Condition`, a `Width` or an alignment
    uint8_t results = 0;            ///< a bit for each `Type` that it can give
    uint8_t operand_count;          ///< zero also for the ones with a syntax of their own
    std::array<Type, 2> operands{}; ///< `None` follows the result

    /// `operand_letters` has a type's letter for each operand, or `T` for the result's.
    template <class Detail = int>
    constexpr Mnemonic(std::string_view text, Op operation, std::string_view result_letters,
                       std::string_view operand_letters, Detail extra = {})
        : name(Name::of(text)), op(operation), detail(static_cast<uint8_t>(extra)),
          operand_count(static_cast<uint8_t>(operand_letters.size())) {
        for (char letter : result_letters) results |= 1 << raw(type_named(letter));
        for (size_t i = 0; i < operand_letters.size(); ++i) operands[i] = type_named(operand_letters[i]);
    }

    bool can_give(Type result) const { return (results >> raw(result) & 1) != 0; }
    Type operand_type(unsigned position, Type result) const {
        if (operands[position] != Type::None) return operands[position];
        constexpr std::array same_width{Type::None, Type::Single, Type::Double, Type::Word, Type::Long};
        return op == Op::Cast ? same_width[raw(result)] : result;
    }
};

/// Where several spell one operation, the usual one comes first.
std::span<const Mnemonic> all_mnemonics();

/// Null if there is none.
const Mnemonic* find_mnemonic(const Name& name);

/// The error for a word that is no instruction, with what to write instead.
Problem unknown_mnemonic(std::string_view word, Location location);

} // namespace qbecc
