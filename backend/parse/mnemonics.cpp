#include "parse/mnemonics.hpp"

namespace qbecc {
namespace {

using enum Condition;
using enum Width;

constexpr Mnemonic mnemonics[] = {
    {"add", Op::Add, "wlsd", "TT"},
    {"sub", Op::Subtract, "wlsd", "TT"},
    {"mul", Op::Multiply, "wlsd", "TT"},
    {"div", Op::Divide, "wlsd", "TT"},
    {"neg", Op::Negate, "wlsd", "T"},
    {"udiv", Op::DivideUnsigned, "wl", "TT"},
    {"rem", Op::Remainder, "wl", "TT"},
    {"urem", Op::RemainderUnsigned, "wl", "TT"},
    {"and", Op::And, "wl", "TT"},
    {"or", Op::Or, "wl", "TT"},
    {"xor", Op::Xor, "wl", "TT"},
    {"shl", Op::ShiftLeft, "wl", "Tw"},
    {"shr", Op::ShiftRight, "wl", "Tw"},
    {"sar", Op::ShiftRightSigned, "wl", "Tw"},

    {"ceqw", Op::Compare, "wl", "ww", Equal},
    {"ceql", Op::Compare, "wl", "ll", Equal},
    {"cnew", Op::Compare, "wl", "ww", NotEqual},
    {"cnel", Op::Compare, "wl", "ll", NotEqual},
    {"csltw", Op::Compare, "wl", "ww", Less},
    {"csltl", Op::Compare, "wl", "ll", Less},
    {"csgew", Op::Compare, "wl", "ww", GreaterEqual},
    {"csgel", Op::Compare, "wl", "ll", GreaterEqual},
    {"csgtw", Op::Compare, "wl", "ww", Greater},
    {"csgtl", Op::Compare, "wl", "ll", Greater},
    {"cslew", Op::Compare, "wl", "ww", LessEqual},
    {"cslel", Op::Compare, "wl", "ll", LessEqual},
    {"cultw", Op::Compare, "wl", "ww", Below},
    {"cultl", Op::Compare, "wl", "ll", Below},
    {"cugew", Op::Compare, "wl", "ww", AboveEqual},
    {"cugel", Op::Compare, "wl", "ll", AboveEqual},
    {"cugtw", Op::Compare, "wl", "ww", Above},
    {"cugtl", Op::Compare, "wl", "ll", Above},
    {"culew", Op::Compare, "wl", "ww", BelowEqual},
    {"culel", Op::Compare, "wl", "ll", BelowEqual},
    {"ceqs", Op::Compare, "wl", "ss", FloatEqual},
    {"ceqd", Op::Compare, "wl", "dd", FloatEqual},
    {"cnes", Op::Compare, "wl", "ss", FloatNotEqual},
    {"cned", Op::Compare, "wl", "dd", FloatNotEqual},
    {"cos", Op::Compare, "wl", "ss", Ordered},
    {"cod", Op::Compare, "wl", "dd", Ordered},
    {"cuos", Op::Compare, "wl", "ss", Unordered},
    {"cuod", Op::Compare, "wl", "dd", Unordered},
    {"clts", Op::Compare, "wl", "ss", FloatLess},
    {"cltd", Op::Compare, "wl", "dd", FloatLess},
    {"cgts", Op::Compare, "wl", "ss", FloatGreater},
    {"cgtd", Op::Compare, "wl", "dd", FloatGreater},
    {"cles", Op::Compare, "wl", "ss", FloatLessEqual},
    {"cled", Op::Compare, "wl", "dd", FloatLessEqual},
    {"cges", Op::Compare, "wl", "ss", FloatGreaterEqual},
    {"cged", Op::Compare, "wl", "dd", FloatGreaterEqual},

    {"load", Op::Load, "wlsd", "l", Full},
    {"loadl", Op::Load, "wlsd", "l", Full},
    {"loads", Op::Load, "wlsd", "l", Full},
    {"loadd", Op::Load, "wlsd", "l", Full},
    {"loadsb", Op::Load, "wl", "l", Signed8},
    {"loadub", Op::Load, "wl", "l", Unsigned8},
    {"loadsh", Op::Load, "wl", "l", Signed16},
    {"loaduh", Op::Load, "wl", "l", Unsigned16},
    {"loadsw", Op::Load, "wl", "l", Signed32},
    {"loaduw", Op::Load, "wl", "l", Unsigned32},
    {"loadw", Op::Load, "wl", "l", Signed32},
    {"storeb", Op::Store, "", "wl", Unsigned8},
    {"storeh", Op::Store, "", "wl", Unsigned16},
    {"storew", Op::Store, "", "wl", Full},
    {"storel", Op::Store, "", "ll", Full},
    {"stores", Op::Store, "", "sl", Full},
    {"stored", Op::Store, "", "dl", Full},
    {"blit", Op::Blit, "", "ll"},
    {"alloc4", Op::Allocate, "l", "l", 4},
    {"alloc8", Op::Allocate, "l", "l", 8},
    {"alloc16", Op::Allocate, "l", "l", 16},
    {"alloc1", Op::Allocate, "l", "l", 4},
    {"alloc2", Op::Allocate, "l", "l", 4},

    {"extsb", Op::Extend, "wl", "w", Signed8},
    {"extub", Op::Extend, "wl", "w", Unsigned8},
    {"extsh", Op::Extend, "wl", "w", Signed16},
    {"extuh", Op::Extend, "wl", "w", Unsigned16},
    {"extsw", Op::Extend, "l", "w", Signed32},
    {"extuw", Op::Extend, "l", "w", Unsigned32},
    {"exts", Op::FloatExtend, "d", "s"},
    {"truncd", Op::FloatTruncate, "s", "d"},
    {"stosi", Op::FloatToSigned, "wl", "s"},
    {"stoui", Op::FloatToUnsigned, "wl", "s"},
    {"dtosi", Op::FloatToSigned, "wl", "d"},
    {"dtoui", Op::FloatToUnsigned, "wl", "d"},
    {"swtof", Op::SignedToFloat, "sd", "w"},
    {"uwtof", Op::UnsignedToFloat, "sd", "w"},
    {"sltof", Op::SignedToFloat, "sd", "l"},
    {"ultof", Op::UnsignedToFloat, "sd", "l"},
    {"cast", Op::Cast, "wlsd", "T"},
    {"copy", Op::Copy, "wlsd", "T"},

    {"vastart", Op::VaStart, "", "l"},
    {"vaarg", Op::VaArg, "wlsd", "l"},
    {"call", Op::Call, "wlsd", ""},
    {"phi", Op::Phi, "wlsd", ""},
    {"jmp", Op::Jump, "", ""},
    {"jnz", Op::Branch, "", ""},
    {"ret", Op::Return, "", ""},
    {"hlt", Op::Halt, "", ""},
    {"dbgloc", Op::Removed, "", ""},
};

constexpr unsigned bucket_bits = 10;
constexpr uint8_t no_row = UINT8_MAX;

constexpr auto buckets = [] {
    std::array<uint8_t, (1 << bucket_bits) + std::size(mnemonics)> rows{};
    rows.fill(no_row);
    for (size_t row = 0; row < std::size(mnemonics); ++row) {
        uint32_t probe = mnemonics[row].name.home(bucket_bits);
        while (rows[probe] != no_row) ++probe;
        rows[probe] = static_cast<uint8_t>(row);
    }
    return rows;
}();

/// Words that other languages, or older versions of this one, lead people to write.
struct Slip {
    std::string_view word;
    std::string_view advice;
    std::string_view replacement{};
};

constexpr Slip slips[] = {
    {"jz", "write 'jnz' with the two labels exchanged"},
    {"br", "write 'jmp' or 'jnz'"},
    {"goto", "write 'jmp'", "jmp"},
    {"jump", "write 'jmp'", "jmp"},
    {"return", "write 'ret'", "ret"},
    {"unreachable", "write 'hlt'", "hlt"},
    {"nop", "leave the line out"},
    {"mov", "write 'copy'", "copy"},
    {"mod", "write 'rem' or 'urem'", "rem"},
    {"sdiv", "write 'div'", "div"},
    {"srem", "write 'rem'", "rem"},
    {"not", "write 'xor' with -1"},
    {"loadb", "write 'loadub' to zero-extend or 'loadsb' to sign-extend", "loadub"},
    {"loadh", "write 'loaduh' to zero-extend or 'loadsh' to sign-extend", "loaduh"},
    {"store", "add the width: 'storeb', 'storeh', 'storew', 'storel', 'stores' or 'stored'"},
    {"alloc", "add the alignment: 'alloc4', 'alloc8' or 'alloc16'", "alloc8"},
    {"alloca", "write 'alloc4', 'alloc8' or 'alloc16'", "alloc8"},
    {"trunc", "a long may be used as a word as it is, and 'truncd' narrows a double"},
    {"loc", "write 'dbgloc'", "dbgloc"},
    {"dbgfile", "it belongs between definitions"},
};

} // namespace

std::span<const Mnemonic> all_mnemonics() { return mnemonics; }

const Mnemonic* find_mnemonic(const Name& name) {
    for (uint32_t probe = name.home(bucket_bits); buckets[probe] != no_row; ++probe)
        if (mnemonics[buckets[probe]].name == name) return &mnemonics[buckets[probe]];
    return nullptr;
}

Problem unknown_mnemonic(std::string_view word, Location location) {
    std::string message = join("unknown instruction ", quote(word));
    for (const Slip& slip : slips)
        if (slip.word == word) return {location, join(message, "; ", slip.advice), std::string(slip.replacement)};
    if (word.starts_with('c')) {
        std::string with_sign = join("cs", word.substr(1));
        std::string with_type = join(word, 'w');
        if (find_mnemonic(Name::of(with_sign)))
            return {location, join(message, "; write '", with_sign, "' if signed or 'cu", word.substr(1), "' if not"),
                    with_sign};
        if (find_mnemonic(Name::of(with_type)))
            return {location, join(message, "; add the type of the operands, as in '", with_type, '\''), with_type};
    }
    Speller speller(word);
    for (const Mnemonic& mnemonic : mnemonics) speller.consider(mnemonic.name.text);
    return speller.with_suggestion({location, message});
}

} // namespace qbecc
