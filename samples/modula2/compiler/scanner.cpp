#include "scanner.hpp"

#include <algorithm>
#include <utility>

#include "errors.hpp"

namespace modula2 {
namespace {

using sample::is_digit;
using sample::is_letter;

constexpr std::string_view keywords[] = {"AND", "BEGIN",  "BY",   "CASE", "CONST", "DIV",   "DO",     "ELSE", "ELSIF",
                                         "END", "EXIT",   "FOR",  "IF",   "LOOP",  "MOD",   "MODULE", "NOT",  "OF",
                                         "OR",  "REPEAT", "THEN", "TO",   "TYPE",  "UNTIL", "VAR",    "WHILE"};
constexpr std::string_view unsupported_keywords[] = {"ARRAY",  "DEFINITION", "EXPORT",  "FROM",      "IMPLEMENTATION",
                                                     "IMPORT", "IN",         "POINTER", "PROCEDURE", "QUALIFIED",
                                                     "RECORD", "RETURN",     "SET",     "WITH"};

/// Each comes before those that it starts with.
constexpr std::string_view signs[] = {":=", "<=", ">=", "<>", "..", "+", "-", "*", "/", "&", "~", "=",
                                      "#",  "<",  ">",  "(",  ")",  "[", "]", ",", ";", ":", ".", "|"};

bool is_among(const auto& words, std::string_view word) {
    return std::find(std::begin(words), std::end(words), word) != std::end(words);
}

} // namespace

Token Scanner::take() { return std::exchange(token_, scan()); }

bool Scanner::accept(std::string_view reserved) {
    if (!at(reserved)) return false;
    take();
    return true;
}

void Scanner::expect(std::string_view reserved) {
    if (!accept(reserved)) unexpected(sample::concat("'", reserved, "'"));
}

std::string_view Scanner::expect_name() {
    if (token_.kind != Token::Name) unexpected("a name");
    return take().text;
}

void Scanner::unexpected(std::string_view wanted) const {
    if (is_among(unsupported_keywords, token_.text))
        refuse(Problem::Unsupported, token_.text, token_.text, " is not supported");
    refuse(Problem::Syntax, token_.text, "expected ", wanted);
}

Token Scanner::scan() {
    for (;;) {
        cursor_.skip_while([](char c) { return sample::is_blank(c) || c == '\n'; });
        cursor_.start_token();
        if (!cursor_.accept("(*")) break;
        skip_comment();
    }
    char first = cursor_.peek();
    if (cursor_.at_end()) return {Token::End, cursor_.token()};
    if (is_letter(first)) return scan_word();
    if (is_digit(first)) return scan_number();
    if (first == '\'' || first == '"') return scan_character();
    for (std::string_view sign : signs)
        if (cursor_.accept(sign)) return {Token::Reserved, cursor_.token()};
    refuse(Problem::Lexical, cursor_.token(), "unexpected character");
}

void Scanner::skip_comment() {
    std::string_view opening = cursor_.token();
    for (size_t depth = 1; depth > 0;) {
        if (cursor_.at_end()) refuse(Problem::Lexical, opening, "this comment is never closed");
        if (cursor_.accept("(*"))
            ++depth;
        else if (cursor_.accept("*)"))
            --depth;
        else
            cursor_.next();
    }
}

Token Scanner::scan_word() {
    cursor_.skip_while([](char c) { return is_letter(c) || is_digit(c); });
    std::string_view word = cursor_.token();
    return {is_among(keywords, word) || is_among(unsupported_keywords, word) ? Token::Reserved : Token::Name, word};
}

/// `10`, `0AH` and `12B` are all ten, and `12C` is that character. A real number has a point, as in `1.` or `2.5E-3`.
Token Scanner::scan_number() {
    cursor_.skip_while([](char c) { return is_letter(c) || is_digit(c); });
    if (cursor_.peek() == '.' && cursor_.peek(1) != '.') {
        cursor_.next();
        cursor_.skip_while(is_digit);
        if (cursor_.accept("E+") || cursor_.accept("E-") || cursor_.accept("E")) cursor_.skip_while(is_digit);
        if (double real = 0; !sample::parse_number(cursor_.token(), real))
            refuse(Problem::Lexical, cursor_.token(), "this real number is malformed or out of range");
        return {Token::Real, cursor_.token()};
    }

    char suffix = cursor_.token().back();
    Token token{suffix == 'C' ? Token::Character : Token::Whole, cursor_.token()};
    int base = suffix == 'H' ? 16 : suffix == 'B' || suffix == 'C' ? 8 : 10;
    std::string_view digits = token.text.substr(0, token.text.size() - (base == 10 ? 0 : 1));
    if (!sample::parse_number(digits, token.value, base) || (token.kind == Token::Character && token.value > UINT8_MAX))
        refuse(Problem::Lexical, token.text, "this number is malformed or out of range");
    return token;
}

Token Scanner::scan_character() {
    char quote = cursor_.next();
    cursor_.skip_while([&](char c) { return c != quote && c != '\n'; });
    if (cursor_.next() != quote) refuse(Problem::Lexical, cursor_.token(), "this string is never closed");
    std::string_view text = cursor_.token();
    if (text.size() != 3) refuse(Problem::Unsupported, text, "strings are not supported, only single characters");
    return {Token::Character, text, static_cast<uint8_t>(text[1])};
}

} // namespace modula2
