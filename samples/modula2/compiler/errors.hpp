// Every error in a program has a number.
#pragma once

#include "common/source.hpp"

namespace modula2 {

enum class Problem {
    Lexical = 100,
    Syntax = 110,
    DeclaredTwice = 200,
    Undeclared = 201,
    MisusedName = 202,
    Assignment = 210,
    OperandType = 211,
    CaseLabel = 220,
    ForLoop = 221,
    Unsupported = 230,
};

[[noreturn]] void refuse(Problem problem, std::string_view where, const auto&... message) {
    sample::fail(where, message..., " (error ", static_cast<int>(problem), ")");
}

} // namespace modula2
