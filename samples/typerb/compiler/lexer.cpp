// Text to tokens.
#include "common/cursor.hpp"
#include "stages.hpp"

namespace typerb {
namespace {

using sample::Cursor;
using sample::fail;

bool is_in_word(char c) { return sample::is_letter(c) || sample::is_digit(c) || c == '_'; }

Token lex_word(Cursor& cursor) {
    cursor.skip_while(is_in_word);
    std::string_view word = cursor.token();
    return {word == "def" || word == "end" || word == "return" ? Token::Reserved : Token::Name, word};
}

Token lex_integer(Cursor& cursor) {
    cursor.skip_while(is_in_word);
    Token token{Token::Integer, cursor.token()};
    if (!sample::parse_number(token.text, token.number)) fail(token.text, "this is not an integer of 64 bits");
    return token;
}

char lex_escape(Cursor& cursor) {
    switch (cursor.next()) {
    case 'n': return '\n';
    case 't': return '\t';
    case '0': return '\0';
    case '"': return '"';
    case '\\': return '\\';
    default: fail(cursor.token(), R"(a string's escapes are \n, \t, \0, \" and \\)");
    }
}

Token lex_string(Cursor& cursor) {
    std::string bytes;
    while (!cursor.accept("\"")) {
        if (cursor.at_end() || cursor.peek() == '\n') fail(cursor.token(), "this string is never closed");
        bytes += cursor.accept("\\") ? lex_escape(cursor) : cursor.next();
    }
    return {Token::String, cursor.token(), 0, bytes};
}

Token lex_token(Cursor& cursor) {
    cursor.skip_while(sample::is_blank);
    if (cursor.peek() == '#') cursor.skip_while([](char c) { return c != '\n'; });
    cursor.start_token();
    if (cursor.at_end()) return {Token::End, cursor.token()};

    char first = cursor.next();
    if (first == '\n') return {Token::Newline, cursor.token()};
    if (first == '"') return lex_string(cursor);
    if (sample::is_digit(first) || (first == '-' && sample::is_digit(cursor.peek()))) return lex_integer(cursor);
    if (is_in_word(first)) return lex_word(cursor);
    if (first == '(' || first == ')' || first == ',' || first == ':') return {Token::Reserved, cursor.token()};
    fail(cursor.token(), "unexpected character");
}

} // namespace

std::vector<Token> lex(std::string_view text) {
    Cursor cursor(text);
    std::vector<Token> tokens;
    do tokens.push_back(lex_token(cursor));
    while (tokens.back().kind != Token::End);
    return tokens;
}

} // namespace typerb
