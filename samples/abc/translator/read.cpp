// Splits code into subroutines. The annotations say where: `.o A B` gives the cells that arrive, at the label that
// starts a subroutine or after a `jsr`, and `.d A B` those that depart, before a `jsr` or an `rtn`.
#include <algorithm>

#include "common/lines.hpp"
#include "program.hpp"

namespace abc {
namespace {

using sample::fail;
using sample::Line;

constexpr int64_t most_cells = 1000; ///< in one offset, count or annotation

// clang-format off
constexpr Form forms[] = {
    // name     stacks operands pops    pushes
    {"pushI",    "b",  "n",     {0, 0}, {0, 1}},
    {"push_b",   "b",  "b",     {0, 0}, {0, 1}},
    {"pop_b",    "b",  "B"},
    {"update_b", "b",  "bb"},
    {"addI",     "b",  "",      {0, 2}, {0, 1}},
    {"subI",     "b",  "",      {0, 2}, {0, 1}},
    {"mulI",     "b",  "",      {0, 2}, {0, 1}},
    {"ltI",      "b",  "",      {0, 2}, {0, 1}},
    {"eqI",      "b",  "",      {0, 2}, {0, 1}},
    {"push_a",   "a",  "a",     {0, 0}, {1, 0}},
    {"pop_a",    "a",  "A"},
    {"update_a", "a",  "aa"},
    {"buildI_b", "ab", "b",     {0, 0}, {1, 0}},
    {"pushI_a",  "ba", "a",     {0, 0}, {0, 1}},
};
// clang-format on

class Reader {
public:
    explicit Reader(std::string_view text) : lines_(Line::split(text, '|')), text_end_(text.substr(text.size())) {}

    Program read() {
        while (position_ < lines_.size()) read_subroutine();
        if (!program_.has("start")) fail(text_end_, "there is no subroutine named 'start'");
        return std::move(program_);
    }

private:
    Line& next_line() {
        if (position_ == lines_.size()) fail(text_end_, "the code ends too soon");
        return lines_[position_++];
    }

    static Cells annotation(Line& line, std::string_view directive) {
        line.expect(directive);
        Cells cells{line.number(0, most_cells), line.number(0, most_cells)};
        while (!line.at_end())
            if (std::string_view types = line.name(); types.find_first_not_of("ib") != std::string_view::npos)
                fail(types, "the B-stack holds only integers (i) and booleans (b)");
        return cells;
    }

    void read_subroutine() {
        Cells arguments = annotation(next_line(), ".o");
        if (position_ == lines_.size()) fail(text_end_, "expected a label");
        std::string_view name = lines_[position_].peek();
        Subroutine& subroutine = program_.define(name, {name, arguments});
        do {
            Statement statement = read_statement(next_line());
            if (statement.kind == Statement::Label) subroutine.labels.define(statement.word, subroutine.code.size());
            if (statement.kind == Statement::Return && !subroutine.results) subroutine.results = statement.pops;
            subroutine.code.push_back(std::move(statement));
        } while (position_ < lines_.size() && lines_[position_].peek() != ".o");
        if (subroutine.code[0].kind != Statement::Label) fail(subroutine.code[0].word, "expected a label");
    }

    Statement read_statement(Line& line) {
        if (line.peek() == ".d") return read_transfer(annotation(line, ".d"));
        Statement statement{Statement::Label, line.name()};
        std::string_view word = statement.word;
        auto form = std::find_if(std::begin(forms), std::end(forms), [&](auto& each) { return each.name == word; });
        if (form != std::end(forms)) {
            read_operands(line, *form, statement);
        } else if (word == "jmp") {
            statement = {Statement::Jump, word, line.name()};
        } else if (word == "jmp_true" || word == "jmp_false") {
            statement = {word == "jmp_true" ? Statement::JumpIfTrue : Statement::JumpIfFalse, word, line.name()};
            statement.pops.b = 1;
        } else if (word == "jsr" || word == "rtn") {
            fail(word, "'", word, "' needs a '.d' before it");
        } else if (!line.starts_at_margin() || word.starts_with('.')) {
            fail(word, "'", word, "' is not supported");
        }
        line.expect_end();
        return statement;
    }

    static void read_operands(Line& line, const Form& form, Statement& statement) {
        statement = {Statement::Instruction, statement.word, {}, &form, {}, {}, form.pops, form.pushes};
        for (char kind : form.operands) {
            int64_t operand = statement.operands.emplace_back(kind == 'n' ? line.number() : line.number(0, most_cells));
            if (kind == 'a') statement.needs.a = std::max(statement.needs.a, operand + 1);
            if (kind == 'b') statement.needs.b = std::max(statement.needs.b, operand + 1);
            if (kind == 'A') statement.pops.a = operand;
            if (kind == 'B') statement.pops.b = operand;
        }
    }

    Statement read_transfer(Cells departing) {
        Line& line = next_line();
        Statement statement{.kind = Statement::Return, .word = line.peek(), .pops = departing};
        if (line.accept("jsr")) {
            statement.kind = Statement::Call;
            statement.target = line.name();
            statement.pushes = annotation(next_line(), ".o");
        } else if (!line.accept("rtn")) {
            fail(statement.word, "expected 'jsr' or 'rtn'");
        }
        line.expect_end();
        return statement;
    }

    std::vector<Line> lines_;
    size_t position_ = 0;
    std::string_view text_end_;
    Program program_{"subroutine"};
};

} // namespace

Program read(std::string_view text) { return Reader(text).read(); }

} // namespace abc
