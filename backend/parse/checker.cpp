// The warnings that need a whole function, or two, are here.
#include "parse/checker.hpp"

#include <optional>

#include "ir/printer.hpp"
#include "parse/function_parser.hpp"

namespace qbecc {
namespace {

class Checker {
public:
    Checker(const Program& program, const Options& options, Problems& problems)
        : program_(program), module_(program.module), options_(options), problems_(problems) {}

    void check() {
        Pool<Symbol, uint8_t> is_used = program_.reachable_symbols(true);
        if (options_.warnings) prototypes_.resize(program_.functions.size());
        for (const FunctionText& text : program_.functions) {
            if (problems_.is_full()) return;
            if (!is_used[text.symbol]) continue;
            Problems found(options_.error_limit);
            bool is_valid = parse_function(program_, text, function_, flow_, scratch_, found);
            wants_warnings_ = options_.warnings && !program_.usage[text.symbol].is_optional;
            for (const Problem& problem : found.list())
                problem.severity == Severity::Error ? problems_.add(problem) : warn(problem);
            if (is_valid && wants_warnings_) {
                check_calls();
                check_variables();
            }
        }
    }

private:
    struct Prototype {
        bool is_valid = false;
        AbiType result;
        std::vector<AbiType> parameters; ///< without `env`
        bool is_variadic = false;
    };

    void warn(Problem problem) {
        problem.severity = options_.warnings_are_errors ? Severity::Error : Severity::Warning;
        if (wants_warnings_) problems_.add(std::move(problem));
    }

    // Calls.

    static Prototype prototype_of(const Function& function, const Signature& signature) {
        Prototype prototype{true, signature.result, {}, signature.is_variadic()};
        for (AbiType type : function.parameters(signature))
            if (!type.is_environment) prototype.parameters.push_back(type);
        return prototype;
    }

    const Prototype& prototype_of(Symbol callee) {
        std::optional<Prototype>& known = prototypes_[module_.symbols[callee].definition];
        if (known) return *known;
        Problems ignored(1);
        bool is_valid = parse_function(program_, program_.text_of(callee), callee_, callee_flow_, scratch_, ignored);
        return known.emplace(is_valid ? prototype_of(callee_, callee_.signature) : Prototype{});
    }

    std::string spell(AbiType type) const {
        if (type.type == Type::None) return "nothing";
        Text text;
        print_abi_type(type, text);
        return quote(type.is_aggregate() ? module_.aggregates[type.aggregate].name : "", text.view());
    }

    /// Each source has its own types, so aggregates are compared by their shape.
    bool agree(AbiType one, AbiType other) const {
        if (!one.is_aggregate() || !other.is_aggregate())
            return one.type == other.type && one.aggregate == other.aggregate;
        return module_.aggregates[one.aggregate].size == module_.aggregates[other.aggregate].size;
    }

    /// How a call differs from the definition, or nothing.
    std::string difference(const Prototype& call, const Prototype& definition) const {
        size_t given = call.parameters.size();
        size_t taken = definition.parameters.size();
        if (given < taken || (given > taken && !definition.is_variadic))
            return join("takes ", definition.is_variadic ? "at least " : "", taken,
                        taken == 1 ? " argument" : " arguments", ", but the call passes ", given);
        if (definition.is_variadic && !call.is_variadic && given > taken)
            return "is variadic, but the call has no '...'";
        for (size_t i = 0; i < taken; ++i)
            if (!agree(call.parameters[i], definition.parameters[i]))
                return join("takes ", spell(definition.parameters[i]), " as argument ", i + 1, ", but the call passes ",
                            spell(call.parameters[i]));
        if (call.result.type == Type::None ? definition.result.is_aggregate() : !agree(call.result, definition.result))
            return join("returns ", spell(definition.result), ", but the call expects ", spell(call.result));
        return {};
    }

    void check_calls() {
        for (Block block : function_.blocks()) {
            for (Value call : function_.instructions(block)) {
                if (function_[call].op != Op::Call) continue;
                const Inst& target = function_[function_.operands(call)[0]];
                if (target.op != Op::SymbolAddress) continue;
                const SymbolInfo& callee = module_.symbols[target.symbol()];
                std::string fault;
                if (callee.kind == SymbolKind::Data && callee.section.empty()) fault = "is data, not a function";
                if (callee.kind == SymbolKind::Function && prototype_of(target.symbol()).is_valid)
                    fault = difference(prototype_of(function_, function_.signature_of(call)),
                                       prototype_of(target.symbol()));
                if (fault.empty()) continue;
                std::string name = quote(program_.usage[target.symbol()].written_name, "$");
                warn({function_.location_of(call), join(name, ' ', fault), "", callee.location, "it is defined here"});
            }
        }
    }

    // Temporaries that may be unassigned.

    struct Access {
        Slot slot;
        Value value;
    };

    /// The loads and stores of temporaries' slots, by slot, and in each block in order.
    std::vector<Access> accesses_to_variables() const {
        std::vector<Access> accesses;
        for (Block block : function_.blocks()) {
            for (Value value : function_.instructions(block)) {
                const Inst& inst = function_[value];
                if (inst.op != Op::Load && inst.op != Op::Store) continue;
                const Inst& address = function_[inst.args[0]];
                if (address.op == Op::SlotAddress && function_.slots[address.slot()].is_temporary)
                    accesses.push_back({address.slot(), value});
            }
        }
        std::stable_sort(accesses.begin(), accesses.end(),
                         [](Access one, Access other) { return one.slot < other.slot; });
        return accesses;
    }

    /// Searches backwards from each read for a path from the entry on which there is no assignment.
    void check_variables() {
        constexpr uint64_t steps_per_value = 200;
        steps_left_ = steps_per_value * function_.value_count();
        assigns_.assign(function_.block_count(), none<Slot>);
        visited_.assign(function_.block_count(), none<Slot>);
        std::vector<Access> accesses = accesses_to_variables();
        std::vector<Value> exposed; // reads with no assignment before them in their block
        for (size_t i = 0; i < accesses.size(); ++i) {
            auto [slot, value] = accesses[i];
            Slot& assigned = assigns_[function_.block_of(value)];
            if (function_[value].op == Op::Store) assigned = slot;
            if (assigned != slot) exposed.push_back(value);
            if (i + 1 < accesses.size() && accesses[i + 1].slot == slot) continue;
            auto read = std::find_if(exposed.begin(), exposed.end(), [&, variable = slot](Value load) {
                return is_reached_unassigned(function_.block_of(load), variable);
            });
            if (read != exposed.end()) {
                Location location = function_.location_of(*read);
                warn({location, quote(program_.map.token_at(location)) + " may be read before it is assigned", "",
                      function_.slots[slot].location, "not every path goes through an assignment such as this"});
            }
            exposed.clear();
        }
    }

    bool is_reached_unassigned(Block reader, Slot variable) {
        std::vector<Block> pending{reader};
        while (!pending.empty() && steps_left_ > 0) {
            Block block = pending.back();
            pending.pop_back();
            if (block == Function::entry) return true;
            for (Edge edge : function_.predecessors(block)) {
                --steps_left_;
                if (assigns_[edge.block] == variable || visited_[edge.block] == variable) continue;
                visited_[edge.block] = variable;
                pending.push_back(edge.block);
            }
        }
        return false;
    }

    const Program& program_;
    const Module& module_;
    const Options& options_;
    Problems& problems_;
    Function function_;
    Function callee_;
    Flow flow_;
    Flow callee_flow_;
    Arena scratch_;
    bool wants_warnings_ = false;
    std::vector<std::optional<Prototype>> prototypes_;
    Pool<Block, Slot> assigns_; ///< the latest variable found to be assigned in the block
    Pool<Block, Slot> visited_; ///< the latest variable whose search came through it
    int64_t steps_left_ = 0;
};

} // namespace

void check_functions(const Program& program, const Options& options, Problems& problems) {
    Checker(program, options, problems).check();
}

} // namespace qbecc
