// The interpreter's public functions. A run does what a system layer's entry does: it has the runtime call the
// constructors, calls the program, and has the runtime finish.
#include "qbecc/interpreter.hpp"

#include <algorithm>
#include <charconv>

#include "interp/machine.hpp"
#include "interp/runtime_files.hpp"

namespace qbecc {
namespace {

using interp::Machine;
using Outcome = RunResult::Outcome;

constexpr int fault_status = 70;
constexpr uint64_t flush_steps = 10'000;
constexpr uint64_t flush_stack_bytes = 65536;

template <class Number> std::optional<Number> parse_whole(std::string_view text) {
    Number number{};
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Scalar as_long(uint64_t bits) { return static_cast<int64_t>(bits); }

class Session {
public:
    Session(std::span<const Source> program, const RunOptions& options, RunResult& result)
        : sources_(with_runtime(program)), reader_(sources_), options_(options), result_(result) {}

    /// With no `arguments`, the function is `main` and gets the program's.
    void run(std::string_view name, std::span<const std::string> words,
             std::optional<std::span<const Scalar>> arguments) {
        bool is_valid = reader_.check();
        result_.diagnostics = reader_.diagnostics();
        if (!is_valid) return;
        Symbol function = reader_.find_symbol(name);
        if (function == none<Symbol> || reader_.module().symbols[function].kind != SymbolKind::Function)
            return reject({}, "there is no function $" + std::string(name) + " to run");
        Machine machine(reader_, options_, result_);
        try {
            machine.load();
            if (arguments)
                call_function(machine, function, *arguments);
            else
                call_main(machine, function, words);
        } catch (const interp::Exit& exit) {
            end(Outcome::Exited, exit.status);
        } catch (Fault& fault) {
            end(Outcome::Faulted, fault_status);
            result_.fault = std::move(fault);
        }
        result_.steps = machine.steps();
        if (result_.fault && has_started_) rescue_output(machine);
    }

private:
    static std::vector<Source> with_runtime(std::span<const Source> program) {
        std::vector<Source> sources(program.begin(), program.end());
        for (Source& source : runtime_sources("interpreter", true)) sources.push_back(std::move(source));
        sources.back().required = {"__tiny_construct", "__tiny_destroy", "__tiny_flush_output"};
        return sources;
    }

    void reject(Place place, std::string message) {
        result_.diagnostics.push_back({Severity::Error, std::move(place), std::move(message)});
    }

    void end(Outcome outcome, int status) {
        result_.outcome = outcome;
        result_.status = status;
    }

    void call_main(Machine& machine, Symbol function, std::span<const std::string> words) {
        std::vector<Scalar> arguments = start(machine, words);
        auto status = static_cast<int>(machine.invoke(function, arguments, Type::Word));
        finish(machine);
        end(Outcome::Exited, status);
    }

    void call_function(Machine& machine, Symbol function, std::span<const Scalar> given) {
        const interp::Routine& routine = machine.routine_of(function);
        std::optional<std::vector<Scalar>> arguments = convert(routine, given);
        if (!arguments) return;
        start(machine, {});
        const interp::Passing& wanted = routine.interface.result.passing;
        Type type = wanted.is_aggregate ? Type::None : wanted.type;
        uint64_t bits = machine.invoke(function, *arguments, type);
        finish(machine);
        if (type != Type::None) result_.value = interp::scalar_from(type, bits);
        end(Outcome::Returned, 0);
    }

    /// The arguments in the types of the function's parameters, if they suit it. An `env` parameter takes none.
    std::optional<std::vector<Scalar>> convert(const interp::Routine& routine, std::span<const Scalar> given) {
        const SymbolInfo& symbol = reader_.module().symbols[routine.symbol];
        auto refuse = [&](const std::string& why) {
            reject(reader_.place_of(symbol.location), '$' + std::string(reader_.written_name(routine.symbol)) + why);
            return std::nullopt;
        };
        std::vector<Scalar> arguments(given.begin(), given.end());
        size_t count = 0;
        for (const auto& [passing, where, location, offset] : routine.interface.arguments) {
            if (passing.is_aggregate) return refuse(" takes an aggregate, which only IL can pass");
            if (passing.is_environment || count++ >= given.size()) continue;
            Scalar& argument = arguments[count - 1];
            if (is_integer(passing.type) && is_float(interp::type_of(argument)))
                return refuse(" takes an integer as argument " + std::to_string(count) + ", not " +
                              format_scalar(argument));
            argument = interp::scalar_from(passing.type, interp::bits_as(passing.type, argument));
        }
        if (given.size() < count || (given.size() > count && !routine.is_variadic))
            return refuse(std::string(" takes ") + (routine.is_variadic ? "at least " : "") + std::to_string(count) +
                          (count == 1 ? " argument, not " : " arguments, not ") + std::to_string(given.size()));
        return arguments;
    }

    /// Runs the constructors, and returns the arguments of `main`.
    std::vector<Scalar> start(Machine& machine, std::span<const std::string> words) {
        std::vector<Scalar> arguments{static_cast<int32_t>(words.size()), as_long(add_strings(machine, words)),
                                      as_long(add_strings(machine, options_.environment))};
        for (std::string_view section : {".init_array", ".fini_array"}) {
            std::string table = gather(machine, section);
            uint64_t address = machine.add_data(table);
            arguments.insert(arguments.end(), {as_long(address), as_long(address + table.size())});
        }
        has_started_ = true;
        machine.invoke(reader_.find_symbol("__tiny_construct"), arguments);
        arguments.resize(3);
        return arguments;
    }

    void finish(Machine& machine) {
        machine.invoke(reader_.find_symbol("__tiny_destroy"), {});
        machine.invoke(reader_.find_symbol("__tiny_flush_output"), {});
    }

    /// What the program printed before its fault is worth seeing. If that fails too, the first fault stands.
    void rescue_output(Machine& machine) {
        machine.lift_limits(flush_steps, flush_stack_bytes);
        try {
            machine.invoke(reader_.find_symbol("__tiny_flush_output"), {});
        } catch (const Fault&) {
        } catch (const interp::Exit&) {
        }
    }

    /// An array of strings that ends with a null pointer.
    static uint64_t add_strings(Machine& machine, std::span<const std::string> strings) {
        std::vector<uint64_t> addresses;
        for (const std::string& text : strings) addresses.push_back(machine.add_data({text.c_str(), text.size() + 1}));
        addresses.push_back(0);
        return machine.add_data({reinterpret_cast<const char*>(addresses.data()), addresses.size() * sizeof(uint64_t)});
    }

    /// The contents of a section as a linker lays it out: first those of `SECTION.NUMBER`, by number.
    std::string gather(Machine& machine, std::string_view section) {
        const Module& module = reader_.module();
        std::vector<std::pair<uint64_t, uint32_t>> parts; // priority and position
        for (const SymbolInfo& symbol : module.symbols) {
            if (symbol.kind != SymbolKind::Data || !symbol.section.starts_with(section)) continue;
            std::string_view rest = symbol.section.substr(section.size());
            if (rest.empty())
                parts.emplace_back(UINT64_MAX, symbol.definition);
            else if (rest[0] == '.')
                parts.emplace_back(parse_whole<uint64_t>(rest.substr(1)).value_or(UINT64_MAX), symbol.definition);
        }
        std::ranges::sort(parts);
        std::string table;
        for (auto [priority, position] : parts) {
            const Data& datum = module.data[position];
            for (std::byte byte : machine.readable(machine.address_of(datum.symbol), datum.size))
                table += static_cast<char>(byte);
        }
        return table;
    }

    std::vector<Source> sources_;
    ModuleReader reader_;
    const RunOptions& options_;
    RunResult& result_;
    bool has_started_ = false;
};

RunResult run(std::span<const Source> sources, std::string_view name, std::span<const std::string> words,
              std::optional<std::span<const Scalar>> arguments, const RunOptions& options) {
    RunResult result;
    try {
        Session(sources, options, result).run(name, words, arguments);
    } catch (const InternalError& error) {
        result = {.diagnostics = {{.message = "internal error: " + error.message}}};
    } catch (const std::bad_alloc&) {
        result.outcome = Outcome::Faulted;
        result.status = fault_status;
        result.fault = {.kind = Fault::Kind::MemoryLimit, .message = "out of memory: the host has no more"};
    }
    return result;
}

} // namespace

RunResult run_program(std::span<const Source> sources, std::span<const std::string> arguments,
                      const RunOptions& options) {
    return run(sources, "main", arguments, std::nullopt, options);
}

RunResult run_function(std::span<const Source> sources, std::string_view name, std::span<const Scalar> arguments,
                       const RunOptions& options) {
    return run(sources, name, {}, arguments, options);
}

std::optional<Scalar> parse_scalar(std::string_view text) {
    if (text.starts_with("s_")) return parse_whole<float>(text.substr(2));
    if (text.starts_with("d_")) return parse_whole<double>(text.substr(2));
    if (auto integer = parse_whole<int64_t>(text)) return integer;
    if (auto natural = parse_whole<uint64_t>(text)) return as_long(*natural);
    if (text.find_first_not_of("-0123456789") == std::string_view::npos) return std::nullopt;
    return parse_whole<double>(text);
}

std::string format_scalar(Scalar value) {
    std::array<char, 32> text;
    auto write = [&](auto number) { return std::to_chars(text.begin(), text.end(), number).ptr; };
    return {text.data(), std::visit(write, value)};
}

} // namespace qbecc
