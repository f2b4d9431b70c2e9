#include "parse/cursor.hpp"

#include <charconv>
#include <cmath>
#include <limits>

namespace qbecc {
namespace {

constexpr bool is_ascii(char letter) { return static_cast<uint8_t>(letter) < 0x80; }

/// The value of a hexadecimal digit, or -1.
int digit_value(char letter) {
    if (is(Digit, letter)) return letter - '0';
    char lower = static_cast<char>(letter | 0x20);
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/// Whether a number that is out of range is too large, as opposed to too small.
bool is_huge(std::string_view number, bool is_hexadecimal) {
    size_t exponent_mark = number.find_first_of(is_hexadecimal ? "pP" : "eE");
    std::string_view digits = number.substr(0, exponent_mark);
    double exponent = 0;
    if (exponent_mark != std::string_view::npos) {
        for (char letter : number.substr(exponent_mark + 1))
            if (is(Digit, letter)) exponent = 10 * exponent + (letter - '0');
        if (number[exponent_mark + 1] == '-') exponent = -exponent;
    }
    auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
    return (point - static_cast<double>(digits.find_first_not_of("0."))) * (is_hexadecimal ? 4 : 1) + exponent > 0;
}

/// Reads C's syntax for a number, in any locale, and moves `at` past it. Leaves `at` if there is none.
template <class Float> Float read_c_float(const char*& at, const char* end) {
    const char* start = at + (*at == '-' || *at == '+');
    bool is_hexadecimal = start[0] == '0' && (start[1] | 0x20) == 'x';
    if (is_hexadecimal) start += 2;
    Float number = 0;
    auto format = is_hexadecimal ? std::chars_format::hex : std::chars_format::general;
    auto [after, error] = std::from_chars(start, end, number, format);
    if (*start == '-' || error == std::errc::invalid_argument) return 0;
    if (error == std::errc::result_out_of_range)
        number = is_huge({start, after}, is_hexadecimal) ? std::numeric_limits<Float>::infinity() : 0;
    if (std::isnan(number)) number = std::numeric_limits<Float>::quiet_NaN();
    number = std::copysign(number, *at == '-' ? Float{-1} : Float{1});
    at = after;
    return number;
}

/// Reads what follows a backslash, as GNU as does.
char read_escape(const char*& at) {
    unsigned code = 0;
    if (is(Digit, *at)) {
        for (int i = 0; i < 3 && is(Digit, *at); ++i) code = 8 * code + (*at++ - '0');
        return static_cast<char>(code);
    }
    if (*at == 'x' || *at == 'X') {
        for (++at; digit_value(*at) >= 0; ++at) code = 16 * code + digit_value(*at);
        return static_cast<char>(code);
    }
    if (at[0] == '\r' && at[1] == '\n') ++at;
    size_t known = std::string_view("ntrbfv").find(*at++);
    return known == std::string_view::npos ? at[-1] : "\n\t\r\b\f\v"[known];
}

std::string describe_token(std::string_view rest) {
    if (rest.empty()) return "the end of the file";
    std::string_view token = leading_token(rest);
    if (token.empty()) return "the end of the line";
    if (token.starts_with("\xc2\xa0")) return "a no-break space (U+00A0)";
    if (token.starts_with("\xef\xbb\xbf")) return "a byte-order mark (U+FEFF)";
    if (!is_ascii(token[0])) return join("the non-ASCII text ", quote(token));
    if (token[0] < ' ' || token[0] == 0x7f) return join("a control character (code ", int{token[0]}, ')');
    if (token[0] == ';' || rest.starts_with("//")) return join(quote(token), "; a comment starts with '#'");
    return quote(token);
}

} // namespace

std::string_view leading_token(std::string_view text) {
    if (text.empty() || text[0] == '\n' || text[0] == '#' || is(Space, text[0])) return {};
    size_t length = 1;
    if (text[0] == '"' || text.starts_with("$\"")) {
        for (length = text.find('"') + 1; length < text.size() && text[length] != '\n'; ++length) {
            if (text[length] == '"') return text.substr(0, length + 1);
            length += text[length] == '\\' && length + 1 < text.size() && text[length + 1] != '\n';
        }
    } else if (is(NamePart, text[0]) || !is_ascii(text[0]) || std::string_view("%@:-+").find(text[0]) != text.npos) {
        auto continues = [&](char letter) {
            return is(NamePart, letter) || !is_ascii(letter) || letter == '-' || (letter == '+' && text[0] != '$');
        };
        while (length < text.size() && continues(text[length])) ++length;
    }
    return text.substr(0, length);
}

uint64_t Cursor::chunk_near_end(const char* at) const { return Name::first_chunk({at, end_}); }

void Cursor::skip_to_line_end() { at_ += std::min(rest().find('\n'), rest().size()); }

uint64_t Cursor::read_count(std::string_view what, uint64_t limit) {
    Location start = location();
    if (!at_integer()) fail_expecting(what);
    if (*at_ == '-') {
        if (read_integer() == 0) return 0;
        throw Problem{start, join(what, " cannot be negative")};
    }
    uint64_t count = 0;
    if (std::from_chars(at_, end_, count).ec != std::errc{} || count > limit)
        throw Problem{start, join(what, " is past the limit of ", limit)};
    return read_integer();
}

uint64_t Cursor::read_float() {
    const char* start = at_ + 2;
    const char* end = start;
    uint64_t bits = *at_ == 's' ? std::bit_cast<uint32_t>(read_c_float<float>(end, end_))
                                : std::bit_cast<uint64_t>(read_c_float<double>(end, end_));
    if (end == start || is(NameStart, *end))
        throw Problem{location(), join("invalid floating-point constant ", quote(leading_token(rest())))};
    rest_at(end);
    return bits;
}

void Cursor::read_string(std::string& bytes) {
    if (*at_ != '"') fail_expecting("a string");
    const char* at = at_ + 1;
    while (*at != '"') {
        if (at == end_) throw Problem{location(), "this string has no closing '\"'"};
        char letter = *at++;
        if (letter == '\\' && at != end_)
            bytes += read_escape(at);
        else if (letter != '\r' || *at != '\n')
            bytes += letter;
    }
    rest_at(at + 1);
}

void Cursor::fail_expecting(std::string_view what) const {
    throw Problem{location(), join("expected ", what, ", found ", describe_token(rest()))};
}

void Cursor::fail_on_name(char sigil) const {
    std::string_view token = leading_token(rest());
    if (*at_ == sigil) {
        Problem problem{location(), join("invalid name ", quote(token), ": a name starts with a letter, '.' or '_'")};
        if (is(Digit, at_[1])) problem.replacement = join(sigil, '.', token.substr(1));
        throw problem;
    }
    std::string_view kind = sigil == '%' ? "temporary" : sigil == '@' ? "label" : sigil == ':' ? "type" : "global name";
    if (is(NameStart, *at_))
        throw Problem{location(), join("a ", kind, " starts with '", sigil, "'; write ", quote(token, {&sigil, 1})),
                      join(sigil, token)};
    fail_expecting(join("a ", kind, " such as '", sigil, "name'"));
}

void Cursor::fail_on_number() const {
    if (!at_integer()) fail_expecting("a number");
    std::string_view token = leading_token(rest());
    std::string_view digits = token.substr(*at_ == '-');
    const char* end = token.data() + token.size();
    uint64_t integer = 0;
    if (digits.starts_with("0x") && digits.size() > 2 &&
        std::from_chars(digits.data() + 2, end, integer, 16) == std::from_chars_result{end, {}}) {
        std::string decimal = join(*at_ == '-' ? "-" : "", integer);
        throw Problem{location(), join("integers are decimal; write ", quote(decimal)), decimal};
    }
    const char* after = at_;
    read_c_float<double>(after, end);
    if (after != end) throw Problem{location(), join("invalid number ", quote(token))};
    throw Problem{location(),
                  join("a floating-point constant needs a prefix; write ", quote(token, "d_"), " for a double or ",
                       quote(token, "s_"), " for a single"),
                  join("d_", token)};
}

} // namespace qbecc
