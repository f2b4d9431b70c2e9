// cxxopts parses GNU-style long options. It would read cc's one-dash spellings as clusters of letters (`-static` as
// `-s -t atic`), so those, and the operands among them, are first respelt as long options.
#include "command_line/option_syntax.hpp"

#include <algorithm>

#define CXXOPTS_NO_REGEX // the regular expressions are slow to start, and overflow the stack on a long word
#include <cxxopts.hpp>

namespace qbecc::driver {
namespace {

constexpr std::string_view operand_name = "operand";

bool is_long(const OptionSyntax& option) { return option.spelling.starts_with("--"); }

bool matches(const OptionSyntax& option, std::string_view word) {
    if (is_long(option)) return word.substr(0, word.find('=')) == option.spelling;
    bool is_whole_word = option.form == Form::Flag || option.form == Form::Separate;
    return is_whole_word ? word == option.spelling : word.starts_with(option.spelling);
}

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    for (size_t column = 0; column < row.size(); ++column) row[column] = column;
    for (char letter : from) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column < row.size(); ++column) {
            size_t best = std::min({row[column] + 1, row[column - 1] + 1, diagonal + (letter != to[column - 1])});
            diagonal = std::exchange(row[column], best);
        }
    }
    return row.back();
}

[[noreturn]] void fail_on_unknown(std::span<const OptionSyntax> options, std::string_view word) {
    constexpr size_t longest_option = 40;
    std::string_view name = word.substr(0, std::min(word.find('='), longest_option));
    size_t least = std::min<size_t>(3, name.size() / 3 + 1);
    std::string hint = "'--help' lists the options";
    for (const OptionSyntax& option : options) {
        size_t distance = edit_distance(name, option.spelling);
        if (distance >= least) continue;
        least = distance;
        hint = "did you mean " + quote(option.spelling) + "?";
    }
    fail("unknown option " + quote(word), hint);
}

size_t longest_match(std::span<const OptionSyntax> options, std::string_view word) {
    const OptionSyntax* best = nullptr;
    for (const OptionSyntax& option : options)
        if (matches(option, word) && (!best || option.spelling.size() > best->spelling.size())) best = &option;
    if (!best) fail_on_unknown(options, word);
    return best - options.data();
}

/// Teaches cxxopts only the options that are used: all of them would take as long as compiling a small file.
class Scanner {
public:
    explicit Scanner(std::span<const OptionSyntax> options) : options_(options) {}

    Arguments scan(const Words& words) {
        Arguments result;
        auto word = words.begin();
        while (word != words.end() && *word != "--") word += respell({word, words.end()});
        if (word != words.end()) result.after_dashes.assign(word + 1, words.end());

        std::vector<const char*> pointers = {"qbecc"};
        for (const std::string& respelt : respelt_) pointers.push_back(respelt.c_str());
        cxxopts::ParseResult parsed = parser_.parse(static_cast<int>(pointers.size()), pointers.data());
        for (const cxxopts::KeyValue& argument : parsed.arguments())
            result.in_order.push_back({declared_.at(argument.key()), argument.value()});
        return result;
    }

private:
    /// Returns how many words it took.
    size_t respell(std::span<const std::string> words) {
        const std::string& word = words[0];
        if (word.size() < 2 || word[0] != '-') {
            respelt_.push_back(declare(std::string(operand_name), Argument::operand, Form::Valued) + "=" + word);
            return 1;
        }
        size_t index = longest_match(options_, word);
        const OptionSyntax& option = options_[index];
        std::string rest = word.substr(option.spelling.size());
        if (option.form == Form::Flag && !rest.empty()) fail(quote(option.spelling) + " takes no value");
        if (is_long(option)) {
            declare(std::string(option.spelling.substr(2)), index, option.form);
            respelt_.push_back(word);
        } else {
            std::string name = declare("cc-" + std::to_string(index), index, option.form);
            respelt_.push_back(rest.empty() && option.form != Form::Joined ? name : name + "=" + rest);
        }
        if (option.form == Form::Flag || option.form == Form::Joined || !rest.empty()) return 1;
        if (words.size() < 2) fail(quote(word) + " needs a value");
        respelt_.push_back(words[1]);
        return 2;
    }

    std::string declare(const std::string& name, size_t index, Form form) {
        if (declared_.emplace(name, index).second) {
            auto value = cxxopts::value<std::string>();
            parser_.add_option("", "", name, "", form == Form::Flag ? value->implicit_value("") : value, "");
        }
        return "--" + name;
    }

    std::span<const OptionSyntax> options_;
    cxxopts::Options parser_{"qbecc"};
    std::unordered_map<std::string, size_t> declared_;
    Words respelt_;
};

} // namespace

Arguments scan_arguments(std::span<const OptionSyntax> options, const Words& words) {
    return Scanner(options).scan(words);
}

} // namespace qbecc::driver
