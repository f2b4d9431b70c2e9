// The syntax of a function, a line at a time. An error costs the rest of its line, and reading goes on with the next.
#include "parse/function_parser.hpp"

#include "parse/body.hpp"
#include "parse/limits.hpp"
#include "parse/mnemonics.hpp"

namespace qbecc {
namespace {

/// How other languages spell the base types.
constexpr std::pair<std::string_view, const char*> foreign_types[] = {{"i32", "w"},   {"int", "w"}, {"i64", "l"},
                                                                      {"long", "l"},  {"ptr", "l"}, {"f32", "s"},
                                                                      {"float", "s"}, {"f64", "d"}, {"double", "d"}};

bool returns_twice(std::string_view name) {
    return name.ends_with("setjmp") || name == "vfork" || name == "getcontext";
}

/// Finds what the scan made of the name at a location. Locations only go forward, so that is the next mention.
template <Index Target> const Mention<Target>* take_mention(std::span<const Mention<Target>>& mentions, Location at) {
    while (!mentions.empty() && mentions.front().start < at) mentions = mentions.subspan(1);
    return !mentions.empty() && mentions.front().start == at ? mentions.data() : nullptr;
}

class FunctionParser {
public:
    FunctionParser(const Program& program, const FunctionText& text, Function& function, Body& body, Arena& scratch,
                   Problems& problems)
        : program_(program), text_(text), function_(function), body_(body), problems_(problems),
          cursor_(program.map.cursor_at(text.start)), symbols_(program.symbols_in(text)),
          types_(program.types_in(text)), values_(scratch), abi_types_(scratch) {}

    void parse() {
        unsigned errors_before = problems_.error_count();
        function_.symbol = text_.symbol;
        body_.location = function_.location = program_.module.symbols[text_.symbol].location;
        body_.begin();
        try {
            read_header();
        } catch (Problem& problem) {
            return problems_.add(std::move(problem));
        }
        while (!problems_.is_full()) {
            try {
                if (!read_lines()) return;
                return finish(problems_.error_count() != errors_before);
            } catch (Problem& problem) {
                problems_.add(std::move(problem));
                if (result_ != none<Temporary>) body_.excuse(result_);
                cursor_.skip_to_line_end();
            }
        }
    }

private:
    /// What the current block has had so far.
    enum class Stage : uint8_t { NoLabel, Phis, Instructions, Ended };

    void finish(bool had_errors) {
        if (!had_errors && stage_ != Stage::Ended) {
            problems_.add({text_.end, stage_ == Stage::NoLabel
                                          ? "a function needs at least one block, such as '@start' and 'ret'"
                                          : "the last block needs a 'ret', 'jmp', 'jnz' or 'hlt' before the '}'"});
            had_errors = true;
        }
        body_.finish(had_errors);
    }

    // Types and operands.

    bool at_base_type() const { return type_named(cursor_.peek()) != Type::None && !is(NamePart, cursor_.peek(1)); }

    [[gnu::always_inline]] AbiType read_abi_type() {
        if (!at_base_type()) return read_rare_abi_type();
        Type type = type_named(cursor_.peek());
        cursor_.skip(1);
        return {type};
    }

    AbiType read_rare_abi_type() {
        if (cursor_.peek() == ':') return {.type = Type::Long, .aggregate = read_aggregate()};
        constexpr std::array<std::string_view, 4> sub_words{"sb", "ub", "sh", "uh"};
        for (size_t i = 0; i < sub_words.size(); ++i)
            if (cursor_.accept_word(sub_words[i])) return {Type::Word, static_cast<Width>(raw(Width::Signed8) + i)};
        Location location = cursor_.location();
        std::string_view word = Cursor(cursor_).read_word().text;
        if (word == "b" || word == "h")
            throw Problem{location,
                          join("there are no temporaries of type '", word, "'; write 'w', or 's", word, "' or 'u", word,
                               "' in a signature or call"),
                          "w"};
        if (word.size() > 1 && word[1] == '$')
            throw Problem{location, "expected a space after the type", join(word[0], ' ', word.substr(1))};
        for (auto [foreign, letter] : foreign_types)
            if (word == foreign)
                throw Problem{location, join("unknown type '", word, "'; write '", letter, '\''), letter};
        cursor_.fail_expecting("a type ('w', 'l', 's', 'd' or ':name')");
    }

    Aggregate read_aggregate() {
        Location location = cursor_.location();
        const Mention<Aggregate>* mention = take_mention(types_, location);
        if (!mention) throw undefined_type(program_, cursor_.read_name(':').text, location);
        const AggregateInfo& type = program_.module.aggregates[mention->target];
        if (type.size > limits::stack_object_size)
            throw Problem{location, join("the size of a value is past the limit of ", limits::stack_object_size)};
        if (type.alignment > limits::passed_alignment)
            throw Problem{location, join("the alignment of a value is past the limit of ", limits::passed_alignment,
                                         "; pass its address instead")};
        cursor_.move_to(mention->end);
        return mention->target;
    }

    Operand read_operand() {
        Location location = cursor_.location();
        if (cursor_.peek() == '%')
            return {Operand::Kind::Temporary, location, raw(body_.temporary(cursor_.read_name('%')))};
        if (cursor_.at_integer()) return {Operand::Kind::Bits, location, cursor_.read_integer()};
        if (cursor_.at_float()) return {Operand::Kind::Bits, location, cursor_.read_float()};
        return {Operand::Kind::Address, location, raw(read_address())};
    }

    Value read_value(Type wanted) { return body_.read(read_operand(), wanted); }

    Value read_address() {
        bool is_extern = cursor_.peek() != '$' && cursor_.accept_word("extern");
        bool is_thread = cursor_.peek() != '$' && cursor_.accept_word("thread");
        is_extern = is_extern || (is_thread && cursor_.accept_word("extern"));
        Location location = cursor_.location();
        const Mention<Symbol>* mention = take_mention(symbols_, location);
        if (!mention) {
            if (cursor_.peek() == '$' || is_extern || is_thread) cursor_.read_name('$');
            if (cursor_.peek() == '"') throw Problem{location, "a string must be defined as data, and used by name"};
            cursor_.fail_expecting("a value (a constant, '%temporary' or '$global')");
        }
        cursor_.move_to(mention->end);
        if (cursor_.peek() == '+') throw Problem{cursor_.location(), "only data can hold an offset; use 'add'"};
        const SymbolInfo& symbol = program_.module.symbols[mention->target];
        if (symbol.is_thread_local != is_thread) check_thread_access(symbol, location);
        function_.calls_returning_twice |= returns_twice(program_.usage[mention->target].written_name);
        SymbolAccess access = is_thread ? (is_extern ? SymbolAccess::ExternThread : SymbolAccess::Thread)
                                        : (is_extern ? SymbolAccess::Extern : SymbolAccess::Plain);
        return function_.symbol_address(mention->target, access);
    }

    /// Data in a named section may be thread-local by that section's flags.
    void check_thread_access(const SymbolInfo& symbol, Location location) const {
        if (symbol.kind == SymbolKind::Undefined) return;
        std::string_view written = program_.map.token_at(location);
        if (symbol.is_thread_local)
            throw Problem{location, join(quote(written), " is thread-local; write ", quote(written, "thread ")),
                          join("thread ", written), symbol.location, "it is defined here"};
        if (symbol.section.empty() || symbol.kind == SymbolKind::Function)
            throw Problem{location, join(quote(written), " is not thread-local; leave out 'thread'"), "",
                          symbol.location, "it is defined here"};
    }

    [[noreturn]] void fail_for_missing_type(std::string_view likely) const {
        std::string typed = join(likely, leading_token(cursor_.rest()));
        throw Problem{cursor_.location(), join("a type comes before each argument or parameter, as in ", quote(typed)),
                      typed};
    }

    /// Reads `(type x, ..., type y)` into `abi_types_`, with `read_element` for each x. Returns the named count.
    template <class Read> uint32_t read_typed_list(Read read_element) {
        uint32_t named_count = Signature::not_variadic;
        bool has_environment = false;
        abi_types_.clear();
        cursor_.expect('(');
        while (!cursor_.accept(')')) {
            Location location = cursor_.location();
            if (cursor_.peek() == '.' && cursor_.accept_word("...")) {
                if (named_count != Signature::not_variadic) throw Problem{location, "there can be only one '...'"};
                named_count = abi_types_.size();
            } else {
                bool is_environment = cursor_.peek() == 'e' && cursor_.accept_word("env");
                if (is_environment && has_environment) throw Problem{location, "there can be only one 'env'"};
                if (abi_types_.size() == limits::arguments)
                    throw Problem{location, join("the arguments are past the limit of ", limits::arguments)};
                if (char next = cursor_.peek(); !is_environment && (next == '%' || next == '$' || cursor_.at_integer()))
                    fail_for_missing_type(next == '$' ? "l " : "w ");
                has_environment |= is_environment;
                abi_types_.push(is_environment ? AbiType{.type = Type::Long, .is_environment = true} : read_abi_type());
                read_element(abi_types_.back().type);
            }
            if (!cursor_.accept(',') && cursor_.peek() != ')') cursor_.fail_expecting("',' or ')'");
        }
        return named_count;
    }

    // Lines.

    void read_header() {
        AbiType result = cursor_.peek() == '$' ? AbiType{} : read_abi_type();
        cursor_.move_to(text_.parameters);
        uint32_t named_count = read_typed_list([&](Type type) {
            Location location = cursor_.location();
            Temporary temporary = body_.temporary(cursor_.read_name('%'));
            Value parameter = body_.emit_at_head(Inst::numbered(Op::Parameter, type, abi_types_.size() - 1));
            body_.assign(temporary, parameter, location);
        });
        if (named_count < abi_types_.size()) throw Problem{text_.parameters, "'...' must be the last parameter"};
        function_.signature = function_.add_signature(result, abi_types_, named_count);
        cursor_.skip_blank_lines();
        cursor_.expect('{');
    }

    /// False if the closing brace is missing.
    bool read_lines() {
        for (cursor_.skip_blank_lines(); cursor_.location() < text_.end; cursor_.skip_blank_lines()) {
            result_ = none<Temporary>;
            if (cursor_.peek() == '@')
                read_label();
            else if (cursor_.peek() == '%')
                read_assignment();
            else if (!read_statement())
                return false;
            if (!cursor_.at_line_end()) cursor_.fail_expecting("the end of the line");
        }
        return true;
    }

    void read_label() {
        Location location = cursor_.location();
        if (stage_ != Stage::NoLabel) body_.open_block(stage_ != Stage::Ended);
        stage_ = Stage::Phis;
        body_.define(body_.label(cursor_.read_name('@')), location);
    }

    /// Checks that an instruction may stand here. If not, it starts a block, so that the next one is not an error too.
    void enter_line(Location location, Stage next) {
        Stage before = stage_;
        Location previous = body_.location;
        body_.location = location;
        stage_ = next;
        if (before == Stage::NoLabel) throw Problem{location, "a function starts with a label, such as '@start'"};
        if (before != Stage::Ended) return;
        body_.open_block(false);
        throw Problem{location, "this follows a jump, so it needs a label before it", "", previous,
                      "the block ends here"};
    }

    const Mnemonic& read_mnemonic() {
        Location location = cursor_.location();
        if (!is(NameStart, cursor_.peek())) cursor_.fail_expecting("an instruction");
        Name word = cursor_.read_word();
        const Mnemonic* mnemonic = find_mnemonic(word);
        if (!mnemonic && cursor_.peek() == ':')
            throw Problem{location, join("a label is written ", quote(word.text, "@"), ", with no ':'")};
        if (!mnemonic) throw unknown_mnemonic(word.text, location);
        return *mnemonic;
    }

    /// A line without a result. False if it belongs to the next definition.
    bool read_statement() {
        Location location = cursor_.location();
        const Mnemonic* known = find_mnemonic(Cursor(cursor_).read_word());
        if (!known && starts_definition()) {
            problems_.add({location, "expected '}' before the next definition", "", function_.location,
                           "this function is still open"});
            return false;
        }
        if (known) cursor_.skip(known->name.text.size());
        const Mnemonic& mnemonic = known ? *known : read_mnemonic();
        enter_line(location, has(mnemonic.op, OpInfo::Terminator) ? Stage::Ended : Stage::Instructions);
        switch (mnemonic.op) {
        case Op::Jump:
        case Op::Branch: read_jump(mnemonic.op); break;
        case Op::Return: read_return(); break;
        case Op::Halt: body_.emit(Inst::make(Op::Halt, Type::None)); break;
        case Op::Call: read_call({}); break;
        case Op::Blit: read_blit(); break;
        case Op::Removed: read_debug_location(); break;
        default:
            if (mnemonic.results != 0)
                throw Problem{location, join("the result of '", mnemonic.name.text, "' must be assigned, as in '%x =",
                                             mnemonic.can_give(Type::Word) ? "w " : "l ", mnemonic.name.text, '\'')};
            read_operation(mnemonic, Type::None);
        }
        return true;
    }

    bool starts_definition() const {
        std::string_view word = Cursor(cursor_).read_word().text;
        return word == "function" || word == "export" || word == "data" || word == "type" || word == "section";
    }

    void read_assignment() {
        Location location = cursor_.location();
        result_ = body_.temporary(cursor_.read_name('%'));
        cursor_.expect('=');
        Location type_location = cursor_.location();
        bool is_base_type = at_base_type();
        AbiType type = read_abi_type();
        const Mnemonic& mnemonic = read_mnemonic();
        if (mnemonic.op != Op::Call && (!is_base_type || !mnemonic.can_give(type.type)))
            check_odd_result(mnemonic, type, type_location);
        bool is_phi = mnemonic.op == Op::Phi;
        if (is_phi && stage_ == Stage::Instructions)
            throw Problem{location, "a phi must come before the other instructions of its block"};
        enter_line(location, is_phi ? Stage::Phis : Stage::Instructions);
        Value value = is_phi                    ? read_phi(type.type)
                      : mnemonic.op == Op::Call ? read_call(type)
                                                : read_operation(mnemonic, type.type);
        body_.assign(result_, value, location);
    }

    /// As in QBE, a store may be given a result, which holds nothing.
    void check_odd_result(const Mnemonic& mnemonic, const AbiType& type, Location location) {
        std::string name = quote(mnemonic.name.text);
        if (type != AbiType{type.type})
            throw Problem{location, "only a call gives a sub-word or an aggregate", join(letter_of(type.type))};
        if (mnemonic.op == Op::Store || mnemonic.op == Op::VaStart)
            return warn(location, name + " gives no result, so the temporary holds junk");
        if (mnemonic.results == 0) throw Problem{location, name + " gives no result"};
        std::string letters;
        for (Type other : {Type::Word, Type::Long, Type::Single, Type::Double})
            if (mnemonic.can_give(other)) letters += join(letters.empty() ? "'" : " or '", letter_of(other), '\'');
        throw Problem{location, join(name, " cannot give ", describe(type.type), "; write ", letters), {letters[1]}};
    }

    void warn(Location location, std::string message) {
        problems_.add({.location = location, .message = std::move(message), .severity = Severity::Warning});
    }

    // Instructions.

    /// One with one or two operands.
    Value read_operation(const Mnemonic& mnemonic, Type type) {
        Operand first = read_operand();
        Value left = body_.read(first, mnemonic.operand_type(0, type));
        Value right{};
        if (mnemonic.operand_count == 2) {
            if (!cursor_.accept(','))
                cursor_.fail_expecting(join("',' and the second operand of ", quote(mnemonic.name.text)));
            right = read_value(mnemonic.operand_type(1, type));
        }
        if (cursor_.peek() == ',') skip_extra_operands(mnemonic);
        auto width = static_cast<Width>(mnemonic.detail);
        switch (mnemonic.op) {
        case Op::Copy: return left;
        case Op::Load:
            return body_.emit(Inst::load(type, size_of(width, type) == size_of(type) ? Width::Full : width, left));
        case Op::Compare: {
            Value truth = body_.emit(Inst::compare(static_cast<Condition>(mnemonic.detail), left, right));
            return type == Type::Long ? body_.emit(Inst::extend(type, Width::Unsigned32, truth)) : truth;
        }
        case Op::Allocate: return allocate(first, left, mnemonic.detail);
        case Op::Store:
            body_.emit(Inst::store(mnemonic.operands[0], width, right, left));
            return type == Type::None ? none<Value> : function_.undefined(type);
        case Op::VaStart:
            if (!function_.signature.is_variadic())
                throw Problem{body_.location, "'vastart' needs a function whose parameters end in '...'"};
            body_.emit(Inst::make(Op::VaStart, Type::None, left));
            return type == Type::None ? none<Value> : function_.undefined(type);
        default: return body_.emit({mnemonic.op, type, mnemonic.detail, 0, {left, right}});
        }
    }

    /// QBE ignores a third operand.
    void skip_extra_operands(const Mnemonic& mnemonic) {
        while (cursor_.accept(',')) {
            Location location = read_operand().location;
            if (mnemonic.operand_count == 1) throw Problem{location, quote(mnemonic.name.text) + " takes one operand"};
            warn(location, quote(mnemonic.name.text) + " takes two operands, so this one is ignored");
        }
    }

    Value allocate(const Operand& size, Value size_value, uint32_t alignment) {
        bool is_constant = size.kind == Operand::Kind::Bits;
        if (is_constant && static_cast<int64_t>(size.payload) < 0)
            throw Problem{size.location, "a size cannot be negative"};
        if (!is_constant || body_.block() != Function::entry)
            return body_.emit(Inst::make(Op::Allocate, Type::Long, size_value));
        if (size.payload > limits::stack_object_size)
            throw Problem{size.location, join("the size of a slot is past the limit of ", limits::stack_object_size)};
        return add_slot(size.payload, alignment);
    }

    Value add_slot(uint64_t size, uint32_t alignment) {
        return function_.slot_address(function_.slots.add({static_cast<uint32_t>(size), alignment, body_.location}));
    }

    void read_blit() {
        Value source = read_value(Type::Long);
        cursor_.expect(',');
        Value destination = read_value(Type::Long);
        cursor_.expect(',');
        auto size = static_cast<uint32_t>(cursor_.read_count("a constant size", limits::blit_size));
        if (size != 0) body_.emit(Inst::numbered(Op::Blit, Type::None, size, destination, source));
    }

    void read_debug_location() {
        cursor_.read_count("a line number", INT32_MAX);
        if (cursor_.accept(',')) cursor_.read_count("a column number", INT32_MAX);
    }

    Value read_call(const AbiType& result) {
        if (is(NameStart, cursor_.peek()))
            if (Cursor after = cursor_; after.read_word(), after.peek() == '(') cursor_.read_name('$');
        values_.clear();
        values_.push(read_value(Type::Long));
        uint32_t named_count = read_typed_list([&](Type type) { values_.push(read_value(type)); });
        if (result.is_aggregate()) {
            const AggregateInfo& type = program_.module.aggregates[result.aggregate];
            values_.push(add_slot(type.size, type.alignment));
        }
        Value call = body_.emit(function_.call(function_.add_signature(result, abi_types_, named_count), values_));
        return result.is_aggregate() ? values_.back() : call;
    }

    Value read_phi(Type type) {
        if (body_.block() == Function::entry)
            throw Problem{body_.location, "the first block has no predecessors, so it cannot have a phi"};
        Value phi = body_.add_phi(type);
        if (cursor_.at_line_end()) return phi;
        do {
            Location location = cursor_.location();
            Label from = body_.label(cursor_.read_name('@'));
            body_.add_phi_operand(from, location, read_operand());
        } while (cursor_.accept(','));
        return phi;
    }

    /// Reads a label and adds the edge, unless it is `other` again.
    Label read_target(Label other) {
        Location location = cursor_.location();
        Label target = body_.label(cursor_.read_name('@'));
        if (target != other) body_.add_jump(target, location);
        return target;
    }

    void read_jump(Op op) {
        Inst inst = Inst::make(Op::Jump, Type::None);
        if (op == Op::Jump) {
            read_target(none<Label>);
        } else {
            Value condition = read_value(Type::Word);
            cursor_.expect(',');
            Label first = read_target(none<Label>);
            if (!cursor_.accept(',')) cursor_.fail_expecting("',' and the label to take if the value is zero");
            if (read_target(first) != first) inst = Inst::make(Op::Branch, Type::None, condition);
        }
        body_.emit(inst);
    }

    void read_return() {
        Type type = function_.signature.result.type;
        bool has_value = !cursor_.at_line_end() && cursor_.peek() != '}';
        if (has_value && type == Type::None)
            throw Problem{cursor_.location(), "this function has no result type, so 'ret' takes no value", "",
                          function_.location, "a type would go before the name"};
        Value value = type == Type::None ? none<Value> : has_value ? read_value(type) : function_.undefined(type);
        body_.emit(function_.listed(Op::Return, Type::None, {&value, type == Type::None ? 0U : 1U}));
    }

    const Program& program_;
    const FunctionText& text_;
    Function& function_;
    Body& body_;
    Problems& problems_;
    Cursor cursor_;
    std::span<const Mention<Symbol>> symbols_;
    std::span<const Mention<Aggregate>> types_;
    List<Value> values_;
    List<AbiType> abi_types_;
    Stage stage_ = Stage::NoLabel;
    Temporary result_ = none<Temporary>; ///< that the current line assigns
};

} // namespace

bool parse_function(const Program& program, const FunctionText& text, Function& function, Flow& flow, Arena& scratch,
                    Problems& problems) {
    if (text.end == none<Location>) return false;
    size_t problems_before = problems.list().size();
    unsigned errors_before = problems.error_count();
    Body body(function, flow, scratch, problems, text.size());
    do {
        problems.truncate(problems_before);
        FunctionParser(program, text, function, body, scratch, problems).parse();
    } while (body.needs_second_reading() && !problems.is_full());
    scratch.reset();
    return problems.error_count() == errors_before && !problems.is_full();
}

} // namespace qbecc
