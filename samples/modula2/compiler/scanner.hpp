// Tokens, one at a time.
#pragma once

#include "common/cursor.hpp"

namespace modula2 {

struct Token {
    enum Kind { End, Name, Reserved, Whole, Real, Character };

    Kind kind = End; ///< signs are `Reserved`, like keywords
    std::string_view text;
    uint32_t value = 0; ///< of a whole number or a character
};

class Scanner {
public:
    explicit Scanner(std::string_view text) : cursor_(text) { take(); }

    const Token& peek() const { return token_; }
    Token take();

    /// Whether the next token is this keyword or sign.
    bool at(std::string_view reserved) const { return token_.kind == Token::Reserved && token_.text == reserved; }
    bool accept(std::string_view reserved);
    void expect(std::string_view reserved);
    std::string_view expect_name();

    /// Fails at the next token. A keyword of the rest of Modula-2 is "not supported", and no mere syntax error.
    [[noreturn]] void unexpected(std::string_view wanted) const;

private:
    Token scan();
    void skip_comment();
    Token scan_word();
    Token scan_number();
    Token scan_character();

    sample::Cursor cursor_;
    Token token_;
};

} // namespace modula2
