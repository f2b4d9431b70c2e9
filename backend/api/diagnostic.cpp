// Diagnostics as text and as JSON. Both show any input safely: a control character or a byte that is not UTF-8 never
// reaches the terminal or the editor as it is.
#include "qbecc/diagnostic.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace qbecc {
namespace {

constexpr std::string_view replacement_character = "\xef\xbf\xbd";

struct Character {
    size_t length = 1;
    uint32_t code = 0xfffd;
    bool is_valid = false;
};

Character first_character(std::string_view text) {
    auto lead = static_cast<uint8_t>(text[0]);
    if (lead < 0x80) return {1, lead, true};
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return {};
    uint32_t code = lead & (0x7f >> length);
    for (char byte : text.substr(1, length - 1)) {
        if ((byte & 0xc0) != 0x80) return {};
        code = code << 6 | (byte & 0x3f);
    }
    uint32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
    if (code < least || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
    return {length, code, true};
}

bool is_control(uint32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

/// The columns that a terminal gives a character: none for a combining mark, two for East Asian scripts and emoji.
size_t columns_of(uint32_t code) {
    constexpr std::pair<uint32_t, uint32_t> wide[] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                                      {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                                      {0x20000, 0x3fffd}};
    if (code >= 0x300 && code <= 0x36f) return 0;
    return 1 + std::any_of(std::begin(wide), std::end(wide),
                           [&](auto range) { return code >= range.first && code <= range.second; });
}

class TextFormatter {
public:
    explicit TextFormatter(bool colour) : colour_(colour) {}

    std::string format(std::span<const Diagnostic> diagnostics) {
        for (const Diagnostic& diagnostic : diagnostics) {
            bool is_error = diagnostic.severity == Severity::Error;
            write_heading(diagnostic.place, is_error ? red : magenta, is_error ? "error" : "warning",
                          diagnostic.message);
            write_excerpt(diagnostic.place, diagnostic.replacement);
            for (const Note& note : diagnostic.notes) {
                write_heading(note.place, cyan, "note", note.message);
                write_excerpt(note.place, {});
            }
        }
        return std::string(out_.view());
    }

private:
    static constexpr std::string_view plain = "0", bold = "0;1", red = "1;31", green = "1;32", magenta = "1;35",
                                      cyan = "1;36";

    Text& style(std::string_view code) { return colour_ ? out_ << "\x1b[" << code << 'm' : out_; }

    /// Returns the column reached from `column`.
    size_t write_visibly(std::string_view text, size_t column = 0) {
        constexpr size_t tab_width = 8;
        while (!text.empty()) {
            Character character = first_character(text);
            if (character.code == '\t') {
                do out_ << ' ';
                while (++column % tab_width != 0);
            } else {
                bool is_safe = character.is_valid && (!is_control(character.code) || character.code == '\n');
                out_ << (is_safe ? text.substr(0, character.length) : replacement_character);
                column += columns_of(character.code);
            }
            text.remove_prefix(character.length);
        }
        return column;
    }

    void write_heading(const Place& place, std::string_view colour, std::string_view kind, std::string_view message) {
        style(bold);
        write_visibly(place.file.empty() ? "qbecc" : place.file);
        if (place.line != 0) out_ << ':' << place.line << ':' << place.column;
        out_ << ": ";
        style(colour) << kind << ": ";
        style(bold);
        write_visibly(message);
        style(plain) << '\n';
    }

    void write_excerpt(const Place& place, std::string_view replacement) {
        if (place.line == 0 || place.excerpt.empty()) return;
        std::string_view excerpt = place.excerpt;
        std::string number = std::to_string(place.line);
        std::string gutter(std::max<size_t>(number.size(), 5), ' ');
        size_t start = std::min<size_t>(place.column - place.excerpt_column, excerpt.size());
        std::string_view marked = excerpt.substr(start, place.length);
        out_ << gutter.substr(number.size()) << number << " | ";
        size_t left = write_visibly(excerpt.substr(0, start), write_visibly(place.excerpt_column > 1 ? "..." : ""));
        size_t right = write_visibly(marked, left);
        write_visibly(excerpt.substr(start + marked.size()), right);
        auto write_below = [&](std::string_view text) {
            out_ << gutter << " | " << std::string(left, ' ');
            style(green);
            write_visibly(text);
            style(plain) << '\n';
        };
        out_ << '\n';
        write_below(std::string(std::max(right, left + 1) - left, '~').replace(0, 1, 1, '^'));
        if (!replacement.empty()) write_below(replacement);
    }

    Text out_;
    bool colour_;
};

void write_json_string(std::string_view text, Text& out) {
    constexpr std::string_view digits = "0123456789abcdef";
    out << '"';
    while (!text.empty()) {
        Character character = first_character(text);
        if (character.code == '"' || character.code == '\\') out << '\\';
        if (is_control(character.code))
            out << "\\u00" << digits[character.code >> 4] << digits[character.code & 15];
        else
            out << (character.is_valid ? text.substr(0, character.length) : replacement_character);
        text.remove_prefix(character.length);
    }
    out << '"';
}

void write_json_members(const Place& place, std::string_view message, Text& out) {
    if (!place.file.empty()) {
        write_json_string(place.file, out << "\"file\":");
        out << ',';
    }
    if (place.line != 0)
        out << "\"line\":" << place.line << ",\"column\":" << place.column << ",\"length\":" << place.length << ',';
    write_json_string(message, out << "\"message\":");
}

} // namespace

std::string format_text(std::span<const Diagnostic> diagnostics, bool colour) {
    return TextFormatter(colour).format(diagnostics);
}

std::string format_json(std::span<const Diagnostic> diagnostics) {
    Text out;
    out << '[';
    for (const Diagnostic& diagnostic : diagnostics) {
        out << (&diagnostic == diagnostics.data() ? "" : ",")
            << "{\"severity\":" << (diagnostic.severity == Severity::Error ? "\"error\"," : "\"warning\",");
        write_json_members(diagnostic.place, diagnostic.message, out);
        if (!diagnostic.replacement.empty()) write_json_string(diagnostic.replacement, out << ",\"replacement\":");
        out << ",\"notes\":[";
        for (const Note& note : diagnostic.notes) {
            write_json_members(note.place, note.message, out << (&note == diagnostic.notes.data() ? "{" : ",{"));
            out << '}';
        }
        out << "]}";
    }
    out << "]\n";
    return std::string(out.view());
}

} // namespace qbecc
