// The pretty-printer. It works on tokens, so names, comments and the spelling of constants stay as they were written.
// It decides all spacing and indentation, starts each definition on a line of its own, and keeps the author's other
// line breaks, with at most one blank line in a row.
#include <utility>

#include "emit/il.hpp"
#include "parse/source_map.hpp"

namespace qbecc {
namespace {

class Reformatter {
public:
    Reformatter(Cursor cursor, const Sink& output) : cursor_(cursor), output_(output) {}

    bool run() {
        constexpr size_t piece_size = 64 << 10;
        for (;;) {
            unsigned newlines = 0;
            while (cursor_.accept('\n')) ++newlines;
            if (cursor_.at_end()) break;
            std::string_view token = read_token();
            separate(token, newlines);
            write(token);
            follow(token);
            if (out_.size() < piece_size) continue;
            if (!output_(out_.view())) return false;
            out_.clear();
        }
        return previous_.empty() || output_((out_ << '\n').view());
    }

private:
    std::string_view read_token() {
        std::string_view rest = cursor_.rest();
        char first = cursor_.peek();
        if (first == '#') {
            cursor_.skip_to_line_end();
        } else if (cursor_.at_integer()) {
            cursor_.read_integer();
        } else if (cursor_.at_float()) {
            cursor_.read_float();
        } else if (first == '"' || (first == '$' && cursor_.peek(1) == '"')) {
            cursor_.accept('$');
            ignored_.clear();
            cursor_.read_string(ignored_);
        } else if (is(NameStart, first)) {
            cursor_.read_word();
        } else if (first == '$' || first == '%' || first == '@' || first == ':') {
            cursor_.read_name(first);
        } else {
            cursor_.skip(1);
        }
        rest.remove_suffix(cursor_.rest().size());
        return rest.substr(0, rest.find_last_not_of(" \t\r") + 1);
    }

    void separate(std::string_view token, unsigned newlines) {
        if (previous_.empty()) return;
        if (token[0] == '#' && newlines == 0) {
            out_ << ' ';
            return;
        }
        bool is_beside_comment = token[0] == '#' || previous_[0] == '#';
        if (depth_ == 0 && is_open_ && !is_beside_comment) newlines = 0;
        if (!is_open_ || (in_body() && previous_ == "{")) newlines = std::max(newlines, 1U);
        if (std::exchange(wants_blank_line_, false)) newlines = 2;
        if (newlines > 0) {
            out_ << (newlines > 1 ? "\n\n" : "\n") << (depth_ > (token == "}") && token[0] != '@' ? "\t" : "");
            return;
        }
        bool is_tight =
            token == "," || token == "(" || token == ")" || previous_ == "(" || (in_body() && previous_ == "=");
        if (!is_tight) out_ << ' ';
    }

    /// A string may span lines, which then end in LF too.
    void write(std::string_view token) {
        for (size_t end = token.find("\r\n"); end != std::string_view::npos; end = token.find("\r\n")) {
            bool keeps_return = end > 0 && token[end - 1] == '\r'; // or the one before would be lost next time
            out_ << token.substr(0, end + keeps_return);
            token.remove_prefix(end + 1);
        }
        out_ << token;
    }

    void follow(std::string_view token) {
        previous_ = token;
        if (token[0] == '#') return;
        if (!is_open_) opener_ = token;
        if (token == "function") opener_ = token;
        depth_ += (token == "{") - (token == "}");
        is_open_ = !(token == "}" && depth_ == 0) && !(opener_ == "dbgfile" && token[0] == '"');
        wants_blank_line_ = !is_open_ && opener_ == "function";
    }

    bool in_body() const { return depth_ > 0 && opener_ == "function"; }

    Cursor cursor_;
    const Sink& output_;
    Text out_;
    std::string ignored_;
    std::string_view previous_;
    std::string_view opener_; ///< the word that tells what the current definition is
    int depth_ = 0;           ///< of braces
    bool is_open_ = false;    ///< a definition has begun and not ended
    bool wants_blank_line_ = false;
};

} // namespace

bool reformat_il(const Source& source, const Sink& output) {
    SourceMap map({&source, 1});
    return Reformatter(map.cursor_at(map.start_of(0)), output).run();
}

} // namespace qbecc
