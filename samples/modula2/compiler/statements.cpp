// Statements. A block of IL that has no jump falls into the next, so most need only a label or two.
#include "compiler.hpp"

namespace modula2 {

/// This, with `dbgfile`, is all that a debugger needs.
void Compiler::mark_line() {
    auto [line, column] = source_.position_of(scanner_.peek().text);
    il_.instruction("dbgloc ", line, ", ", column);
}

// [statement] {; [statement]}
void Compiler::statements() {
    sample::Nesting nesting(depth_, scanner_.peek().text);
    do statement();
    while (scanner_.accept(";"));
}

void Compiler::statement() {
    if (scanner_.peek().kind == Token::Name) return assignment();
    if (scanner_.at("IF")) return if_statement();
    if (scanner_.at("CASE")) return case_statement();
    if (scanner_.at("WHILE")) return while_statement();
    if (scanner_.at("REPEAT")) return repeat_statement();
    if (scanner_.at("LOOP")) return loop_statement();
    if (scanner_.at("EXIT")) return exit_statement();
    if (scanner_.at("FOR")) return for_statement();
}

Symbol& Compiler::assignable_variable() {
    std::string_view name = scanner_.expect_name();
    Symbol& symbol = look_up(name);
    if (symbol.kind == Symbol::LoopCounter) refuse(Problem::ForLoop, name, "'", name, "' is counting a FOR loop");
    if (symbol.kind != Symbol::Variable) refuse(Problem::MisusedName, name, "'", name, "' is not a variable");
    return symbol;
}

void Compiler::store(const Symbol& variable, const Value& value) {
    il_.instruction("store", variable.value.type->il(), ' ', value.il, ", ", variable.value.il);
}

// name := expression
void Compiler::assignment() {
    mark_line();
    const Symbol& variable = assignable_variable();
    scanner_.expect(":=");
    store(variable, expression_for(variable.value.type));
}

/// Reads a BOOLEAN expression. The code that follows runs if it is true.
void Compiler::condition(const std::string& if_false) {
    mark_line();
    std::string_view start = scanner_.peek().text;
    Value value = expression();
    if (value.type != &boolean_type)
        refuse(Problem::OperandType, start, "a condition must be BOOLEAN, not ", value.type->name);
    std::string if_true = il_.new_label("then");
    il_.instruction("jnz ", value.il, ", ", if_true, ", ", if_false);
    il_.line(if_true);
}

// IF condition THEN statements {ELSIF condition THEN statements} [ELSE statements] END
void Compiler::if_statement() {
    std::string end = il_.new_label("end");
    scanner_.expect("IF");
    do {
        std::string otherwise = il_.new_label("else");
        condition(otherwise);
        scanner_.expect("THEN");
        statements();
        il_.instruction("jmp ", end);
        il_.line(otherwise);
    } while (scanner_.accept("ELSIF"));
    if (scanner_.accept("ELSE")) statements();
    scanner_.expect("END");
    il_.line(end);
}

// CASE expression OF [labels : statements] {| [labels : statements]} [ELSE statements] END
void Compiler::case_statement() {
    mark_line();
    scanner_.expect("CASE");
    std::string_view start = scanner_.peek().text;
    Value selector = expression();
    if (selector.type->kind == Type::Real) refuse(Problem::OperandType, start, "CASE cannot select by a REAL");
    scanner_.expect("OF");

    std::string end = il_.new_label("end");
    std::map<int64_t, int64_t> taken;
    do {
        if (scanner_.at("|") || scanner_.at("ELSE") || scanner_.at("END")) continue;
        std::string arm = il_.new_label("arm");
        std::string next = il_.new_label("next");
        case_labels(selector, taken, arm);
        il_.instruction("jmp ", next);
        il_.line(arm);
        scanner_.expect(":");
        statements();
        il_.instruction("jmp ", end);
        il_.line(next);
    } while (scanner_.accept("|"));
    if (scanner_.accept("ELSE"))
        statements();
    else
        il_.instruction("hlt");
    scanner_.expect("END");
    il_.line(end);
}

// constant [.. constant] {, constant [.. constant]}
/// A plain chain of tests. `taken` maps the first value of each range so far to its last.
void Compiler::case_labels(const Value& selector, std::map<int64_t, int64_t>& taken, const std::string& arm) {
    mark_line();
    do {
        std::string_view start = scanner_.peek().text;
        int64_t first = ordinal_constant(selector.type, Problem::CaseLabel);
        int64_t last = scanner_.accept("..") ? ordinal_constant(selector.type, Problem::CaseLabel) : first;
        if (last < first) refuse(Problem::CaseLabel, start, "this range is empty");
        if (auto above = taken.upper_bound(last); above != taken.begin() && std::prev(above)->second >= first)
            refuse(Problem::CaseLabel, start, "this label overlaps an earlier one");
        taken[first] = last;

        std::string offset = il_.compute('w', "sub ", selector.il, ", ", first);
        std::string matches = il_.compute('w', "culew ", offset, ", ", last - first);
        std::string otherwise = il_.new_label("else");
        il_.instruction("jnz ", matches, ", ", arm, ", ", otherwise);
        il_.line(otherwise);
    } while (scanner_.accept(","));
}

// WHILE condition DO statements END
void Compiler::while_statement() {
    std::string top = il_.new_label("while");
    std::string end = il_.new_label("end");
    scanner_.expect("WHILE");
    il_.line(top);
    condition(end);
    scanner_.expect("DO");
    statements();
    scanner_.expect("END");
    il_.instruction("jmp ", top);
    il_.line(end);
}

// REPEAT statements UNTIL condition
void Compiler::repeat_statement() {
    std::string top = il_.new_label("repeat");
    scanner_.expect("REPEAT");
    il_.line(top);
    statements();
    scanner_.expect("UNTIL");
    condition(top);
}

// LOOP statements END
void Compiler::loop_statement() {
    std::string top = il_.new_label("loop");
    loop_exits_.push_back(il_.new_label("end"));
    scanner_.expect("LOOP");
    il_.line(top);
    statements();
    scanner_.expect("END");
    il_.instruction("jmp ", top);
    il_.line(loop_exits_.back());
    loop_exits_.pop_back();
}

void Compiler::exit_statement() {
    mark_line();
    std::string_view keyword = scanner_.take().text;
    if (loop_exits_.empty()) refuse(Problem::Unsupported, keyword, "EXIT outside a LOOP is not supported");
    il_.instruction("jmp ", loop_exits_.back());
    il_.line(il_.new_label("unreachable"));
}

// FOR name := expression TO expression [BY constant] DO statements END
/// The counter never steps past the limit, so a loop may run to the very end of its type.
void Compiler::for_statement() {
    mark_line();
    std::string_view keyword = scanner_.take().text;
    Symbol& counter = assignable_variable();
    const Type* type = counter.value.type;
    if (type->kind == Type::Real) refuse(Problem::ForLoop, keyword, "FOR cannot count with a REAL");
    scanner_.expect(":=");
    Value first = expression_for(type);
    scanner_.expect("TO");
    Value limit = expression_for(type);
    int64_t step = scanner_.accept("BY") ? ordinal_constant(&integer_type, Problem::ForLoop) : 1;
    if (step == 0) refuse(Problem::ForLoop, keyword, "the step of a FOR loop cannot be zero");
    scanner_.expect("DO");

    std::string top = il_.new_label("for");
    std::string advance = il_.new_label("step");
    std::string end = il_.new_label("end");
    store(counter, first);
    il_.instruction("jnz ", binary(step > 0 ? "<=" : ">=", first, limit).il, ", ", top, ", ", end);
    il_.line(top);
    counter.kind = Symbol::LoopCounter;
    statements();
    counter.kind = Symbol::Variable;

    mark_line();
    scanner_.expect("END");
    std::string now = load(counter).il;
    std::string room = il_.compute('w', "sub ", step > 0 ? limit.il : now, ", ", step > 0 ? now : limit.il);
    il_.instruction("jnz ", il_.compute('w', "cugew ", room, ", ", step > 0 ? step : -step), ", ", advance, ", ", end);
    il_.line(advance);
    store(counter, {type, il_.compute('w', "add ", now, ", ", step)});
    il_.instruction("jmp ", top);
    il_.line(end);
}

} // namespace modula2
