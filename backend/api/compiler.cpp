// The public entry points, and the boundary at which exceptions become diagnostics.
#include "qbecc/compiler.hpp"

#include <new>

#include "emit/il.hpp"
#include "parse/checker.hpp"
#include "schedule/schedule.hpp"
#include "target/targets.hpp"

namespace qbecc {
namespace {

Result failure(std::string message) { return {false, {{.message = std::move(message)}}}; }

/// Scans the sources and runs `work`, which says whether it did all that it should.
template <class Work> Result with_program(std::span<const Source> sources, const Options& options, Work work) {
    try {
        Problems problems(options.error_limit);
        Program program(sources, problems, resolve_target(options.target).triple.ends_with("-apple-darwin"));
        bool is_done = false;
        try {
            is_done = work(program, problems);
        } catch (InputError& error) {
            problems.add({error.location, std::move(error.message)});
        }
        return {is_done && problems.error_count() == 0, make_diagnostics(problems.list(), program.map, options)};
    } catch (const InternalError& error) {
        return failure(join("internal error: ", error.message,
                            "\nThis is a bug in qbecc. Please report it with the input, the options and the version."));
    } catch (const std::bad_alloc&) {
        return failure("out of memory");
    } catch (const std::exception& error) {
        return failure(error.what());
    }
}

/// The scan has a limit on errors of its own, as its errors and the functions' are mixed in the end.
bool check_program(const Program& program, const Options& options, Problems& problems) {
    Problems found(options.error_limit);
    check_functions(program, options, found);
    for (const Problem& problem : found.list()) problems.add(problem);
    return problems.error_count() == 0;
}

enum class Product { Assembly, Il };

Result translate(std::span<const Source> sources, const Options& options, Product product, const Sink& output,
                 const Sink& log) {
    const Target* target = find_target(options.target);
    if (!target) return failure(join("unknown target ", quote(options.target)));
    Observer observer(options, log);
    Result result = with_program(sources, options, [&](const Program& program, Problems& problems) {
        observer.finish_step("scan");
        bool is_reformatting = product == Product::Il && options.level == Level::O0 && sources.size() == 1;
        bool checks_first = problems.error_count() != 0 || options.warnings || is_reformatting;
        if (checks_first && !check_program(program, options, problems)) return false;
        if (is_reformatting) return reformat_il(sources[0], output);
        std::unique_ptr<DebugLines> lines;
        if (options.debug_lines || (options.keep_dbgloc && !program.debug_files.empty()))
            lines = make_debug_lines(program);
        std::unique_ptr<ModuleGenerator> generator = product == Product::Il
                                                         ? make_il_generator(program.module, lines.get())
                                                         : target->make_generator(program.module, options, lines.get());
        TargetTraits traits = target->traits;
        if (product == Product::Il) { // which can spell neither
            traits.vector_cost = nullptr;
            traits.describes_inlining = false;
        }
        Outcome outcome = run_schedule({program, options, traits, *generator, output, observer}, problems);
        if (outcome == Outcome::InvalidInput) {
            problems.truncate(0);
            if (check_program(program, options, problems)) internal_error("a function parsed in two ways");
        }
        return outcome == Outcome::Finished;
    });
    observer.finish();
    if (std::string complaint = observer.complaint(); result && !complaint.empty())
        result.diagnostics.push_back({.severity = Severity::Warning, .message = std::move(complaint)});
    return result;
}

LinkSymbol::Kind link_kind_of(const SymbolInfo& info) {
    using enum LinkSymbol::Kind;
    if (info.kind == SymbolKind::Data) return info.is_common ? Common : Data;
    return info.kind == SymbolKind::Function ? Function : Undefined;
}

} // namespace

Result check(std::span<const Source> sources, const Options& options) {
    return with_program(sources, options, [&](const Program& program, Problems& problems) {
        return check_program(program, options, problems);
    });
}

Result compile(std::span<const Source> sources, const Options& options, const Sink& output, const Sink& log) {
    return translate(sources, options, Product::Assembly, output, log);
}

Result emit_il(std::span<const Source> sources, const Options& options, const Sink& output, const Sink& log) {
    return translate(sources, options, Product::Il, output, log);
}

std::vector<LinkSymbol> list_symbols(std::span<const Source> sources) {
    std::vector<LinkSymbol> symbols;
    with_program(sources, {}, [&](const Program& program, Problems&) {
        LineMap lines(program.map);
        Pool<Symbol, uint8_t> is_used = program.reachable_symbols(true);
        for (Symbol symbol : program.module.symbols.indices()) {
            if (!is_used[symbol]) continue;
            const SymbolInfo& info = program.module.symbols[symbol];
            symbols.push_back({std::string(program.usage[symbol].written_name), link_kind_of(info), info.is_exported,
                               lines.place_of(info.location),
                               info.kind == SymbolKind::Data ? program.module.data[info.definition].size : 0});
        }
        return true;
    });
    return symbols;
}

std::vector<TargetName> list_targets() {
    std::vector<TargetName> names;
    for (const Target* target : all_targets()) names.push_back({target->triple, target->name});
    return names;
}

TargetName resolve_target(std::string_view name) {
    const Target* target = find_target(name);
    return target ? TargetName{target->triple, target->name} : TargetName{};
}

} // namespace qbecc
