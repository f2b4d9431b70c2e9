// Words to options, with no knowledge of what any option means.
#pragma once

#include <span>

#include "failure.hpp"

namespace qbecc::driver {

enum class Form {
    Flag,     ///< `-static`, `--verify`
    Joined,   ///< `-O2`, `-Wl,x`; the value may be empty
    Valued,   ///< `-ofile` or `-o file`; `--target=x` or `--target x`
    Separate, ///< `-Xlinker x`
};

struct OptionSyntax {
    std::string_view spelling;
    Form form = Form::Flag;
};

struct Argument {
    static constexpr size_t operand = ~size_t{0};
    size_t option = operand; ///< a position in the list of options
    std::string value;
};

struct Arguments {
    std::vector<Argument> in_order;
    Words after_dashes; ///< what follows `--`
};

Arguments scan_arguments(std::span<const OptionSyntax> options, const Words& words);

} // namespace qbecc::driver
