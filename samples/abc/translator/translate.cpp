// The code generator: a function for each subroutine, and a call for each instruction.
//
// `%a` and `%b` point to the tops of the subroutine's own stacks, which grow downwards. B-cells travel as parameters
// and results. A-cells travel on the shared A-stack, where this subroutine's part ends at `%base`. All of them wait
// there during a call, which is where a garbage collector would look for them.
#include <set>

#include "common/il_writer.hpp"
#include "program.hpp"

namespace abc {
namespace {

using sample::concat;

constexpr int64_t cell_size = 8;

class Translator {
public:
    std::string translate(const Program& program) {
        for (const Subroutine& subroutine : program) translate(subroutine);
        std::string types;
        for (int64_t count : tuple_sizes_) types += concat("\ntype :cells", count, " = { l ", count, " }\n");
        return types + il_.text();
    }

private:
    void translate(const Subroutine& subroutine) {
        auto [a_arguments, b_arguments] = subroutine.arguments;
        std::string parameters = "l %shared";
        for (int64_t i = 0; i < b_arguments; ++i) parameters += concat(", l %argument", i);
        std::string result = result_type(subroutine.results.value_or(Cells{}).b);
        il_.line("\nfunction ", result, " $abc.", subroutine.name, '(', parameters, ") {\n@start");
        allocate_stack('a', subroutine.greatest_depth.a);
        allocate_stack('b', subroutine.greatest_depth.b);
        il_.instruction("%base =l add %shared, ", a_arguments * cell_size);
        restore_a_stack(a_arguments);
        for (int64_t i = b_arguments; i-- > 0;) push(concat("%argument", i));
        for (const Statement& statement : subroutine.code)
            if (statement.depth) translate(statement);
        il_.line("}");
    }

    void translate(const Statement& statement) {
        switch (statement.kind) {
        case Statement::Label: return il_.line("@abc.", statement.word);
        case Statement::Instruction: return instruction(*statement.form, statement.operands);
        case Statement::Jump: return il_.instruction("jmp @abc.", statement.target);
        case Statement::JumpIfTrue:
        case Statement::JumpIfFalse: return branch(statement);
        case Statement::Call: return call(statement);
        case Statement::Return: return leave(statement.pops);
        }
    }

    void instruction(const Form& form, const std::vector<int64_t>& operands) {
        std::string arguments;
        for (char stack : form.stacks) arguments += concat(", l %", stack);
        for (int64_t operand : operands) arguments += concat(", l ", operand);
        il_.instruction('%', form.stacks[0], " =l call $", form.name, '(', arguments.substr(2), ')');
    }

    void branch(const Statement& statement) {
        std::string if_true = concat("@abc.", statement.target);
        std::string if_false = il_.new_label("next");
        std::string next = if_false;
        if (statement.kind == Statement::JumpIfFalse) std::swap(if_true, if_false);
        il_.instruction("jnz ", pop(), ", ", if_true, ", ", if_false);
        il_.line(next);
    }

    void call(const Statement& statement) {
        std::string arguments = concat("l ", save_a_stack(statement.depth->a));
        for (int64_t i = 0; i < statement.pops.b; ++i) arguments += concat(", l ", pop());
        int64_t count = statement.pushes.b;
        std::string assignment = count == 0 ? "" : concat("%result =", result_type(count), ' ');
        il_.instruction(assignment, "call $abc.", statement.target, '(', arguments, ')');
        restore_a_stack(statement.depth_after().a);
        for (int64_t i = count; i-- > 0;)
            push(count == 1 ? "%result" : il_.compute('l', "call $cell(l %result, l ", i, ')'));
    }

    /// Several results are an aggregate, and the top of the B-stack is just that.
    void leave(Cells results) {
        save_a_stack(results.a);
        il_.instruction(results.b == 0 ? "ret" : concat("ret ", results.b == 1 ? pop() : "%b"));
    }

    std::string result_type(int64_t count) {
        if (count <= 1) return count == 0 ? "" : "l";
        tuple_sizes_.insert(count);
        return concat(":cells", count);
    }

    void allocate_stack(char stack, int64_t cells) {
        std::string memory = il_.compute('l', "alloc8 ", cells * cell_size);
        il_.instruction('%', stack, "_end =l add ", memory, ", ", cells * cell_size);
        il_.instruction('%', stack, " =l copy %", stack, "_end");
    }

    void push(const std::string& value) { il_.instruction("%b =l call $pushI(l %b, l ", value, ')'); }

    std::string pop() {
        std::string value = il_.compute('l', "call $cell(l %b, l 0)");
        il_.instruction("%b =l call $pop_b(l %b, l 1)");
        return value;
    }

    /// Returns the new top of the shared stack.
    std::string save_a_stack(int64_t depth) {
        if (depth == 0) return "%base";
        std::string top = il_.compute('l', "call $reserve_a(l %base, l ", depth * cell_size, ')');
        il_.instruction("blit %a, ", top, ", ", depth * cell_size);
        return top;
    }

    void restore_a_stack(int64_t depth) {
        il_.instruction("%a =l sub %a_end, ", depth * cell_size);
        if (depth == 0) return;
        il_.instruction("blit ", il_.compute('l', "sub %base, ", depth * cell_size), ", %a, ", depth * cell_size);
    }

    sample::IlWriter il_;
    std::set<int64_t> tuple_sizes_;
};

} // namespace

std::string translate(const Program& program) { return Translator().translate(program); }

} // namespace abc
