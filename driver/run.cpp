// Tools start before their input exists: the assembler reads a pipe, and so works while the backend does. lld
// takes longer to load than to link a small program, so it loads meanwhile too, and then waits at its gate.
#include "run.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <system_error>
#include <thread>

#include "command_line/response_files.hpp"
#include "link/link_errors.hpp"
#include "link/link_inputs.hpp"
#include "qbecc/compiler.hpp"
#include "sources.hpp"

namespace qbecc::driver {
namespace {

bool log(std::string_view text) {
    print_to_error(text);
    return true;
}

[[noreturn]] void blame(const Command& tool, const std::string& deed) {
    fail(quote(file_name_of(tool.words[0])) + " " + deed);
}

void require_success(Ending ending, const Command& tool) {
    if (!ending.succeeded()) blame(tool, to_text(ending));
}

void require_output(const Output& output, const Command& tool) {
    if (!inspect(output.draft)) blame(tool, "wrote no output");
}

/// If threads cannot be had, the caller does all the work.
template <class Work> void for_each_index(size_t count, unsigned threads, Work work) {
    std::atomic<size_t> next = 0;
    auto serve = [&] {
        for (size_t index = 0; (index = next++) < count;) work(index);
    };
    std::vector<std::jthread> helpers;
    try {
        while (helpers.size() + 1 < std::min<size_t>(count, threads)) helpers.emplace_back(serve);
    } catch (const std::system_error&) {
    }
    serve();
}

/// An assembler that is waiting for its input.
class Assembler {
public:
    explicit Assembler(const Step& step) : step_(step), process_(step.tool, Process::Pipes::InputAndErrors) {}

    Result assemble(std::span<const Source> sources, const Options& options, std::string_view tail = {}) {
        Result result = compile(
            sources, options, [this](std::string_view text) { return feed(text); }, log);
        if (!result && is_reading_) return result;
        feed(tail);
        flush();
        Ending ending = process_.wait();
        if (!ending.succeeded())
            if (auto errors = explain_local_names(process_.heard(), sources); !errors.empty())
                return {false, std::move(errors)};
        log(process_.heard());
        require_success(ending, step_.tool);
        if (!is_reading_) blame(step_.tool, "stopped reading its input");
        require_output(step_.output, step_.tool);
        return result;
    }

private:
    bool feed(std::string_view text) {
        constexpr size_t piece = 16 * 1024;
        pending_ += text;
        return pending_.size() < piece || flush();
    }

    bool flush() {
        is_reading_ = is_reading_ && process_.feed(pending_);
        pending_.clear();
        return is_reading_;
    }

    const Step& step_;
    Process process_;
    std::string pending_;
    bool is_reading_ = true;
};

class Runner {
public:
    Runner(const Plan& plan, const Invocation& invocation, Report& report)
        : plan_(plan), invocation_(invocation), report_(report), scratch_(plan.scratch, directory_of(plan.scratch)) {}

    int run() {
        if (!(plan_.link ? build_and_link(*plan_.link) : run_steps())) return 1;
        if (!plan_.program) return 0;
        report_.flush();
        announce(*plan_.program);
        return run_in_foreground(*plan_.program);
    }

private:
    struct Outcome {
        Result result;
        std::vector<Source> sources; ///< kept to explain a failed link
    };

    template <class Item> void announce(const Item& item) const {
        if (invocation_.is_verbose) print_to_error(to_text(item) + "\n");
    }

    bool take(Result result) {
        report_.add(std::move(result.diagnostics));
        return result.succeeded;
    }

    /// An intermediate file lasts as long as the run does.
    Draft& intermediate(const Output& output) { return intermediates_.emplace_back(output); }

    bool run_steps() {
        if (plan_.link)
            for (const Step& step : plan_.steps) intermediate(step.output);
        const Options& options = plan_.options;
        bool writes_logs = options.time_passes || !options.print_after.empty() || !options.dump_stages.empty();
        bool shares_a_stream = writes_logs || invocation_.stage < Stage::Assembly;
        std::vector<Outcome> outcomes(plan_.steps.size());
        for_each_index(outcomes.size(), shares_a_stream ? 1 : options.threads, [&](size_t index) {
            try {
                run_step(plan_.steps[index], outcomes[index]);
            } catch (...) {
                outcomes[index].result.succeeded = false;
                outcomes[index].result.diagnostics.push_back(describe_current_exception());
            }
            if (!plan_.link) outcomes[index].sources.clear();
        });
        bool succeeded = true;
        for (Outcome& outcome : outcomes) {
            succeeded &= take(std::move(outcome.result));
            for (Source& source : outcome.sources) sources_.push_back(std::move(source));
        }
        return succeeded;
    }

    void run_step(const Step& step, Outcome& outcome) const {
        announce(step);
        std::optional<Draft> draft;
        if (step.output.delivery != Output::Delivery::None) draft.emplace(step.output);
        Options options = plan_.options;
        options.threads = step.threads;

        if (step.action == Step::Action::RunTool) {
            require_success(Process(step.tool).wait(), step.tool);
            require_output(step.output, step.tool);
            outcome.result.succeeded = true;
        } else if (step.action == Step::Action::Assemble) {
            Assembler assembler(step);
            outcome.sources = read_inputs(step);
            outcome.result = assembler.assemble(outcome.sources, options);
        } else {
            outcome.sources = read_inputs(step);
            Sink output = [&](std::string_view text) { return !draft || draft->write(text); };
            outcome.result = translate(step.action, outcome.sources, options, output);
        }
        if (draft) draft->check();
        if (draft && outcome.result) draft->deliver();
    }

    std::vector<Source> read_inputs(const Step& step) const {
        std::vector<Source> sources;
        for (const Input& input : step.inputs) {
            sources.push_back(read_source(input, invocation_));
            if (sources.size() > 1) sources.back().kind = Source::Kind::Continuation;
        }
        return sources;
    }

    static Result translate(Step::Action action, std::span<const Source> sources, const Options& options,
                            const Sink& output) {
        using enum Step::Action;
        if (action == EmitIl) return emit_il(sources, options, output, log);
        if (action == Compile || action == Dump) return compile(sources, options, output, log);
        Result result = action == Mark ? Result{true, {}} : check(sources, options);
        if (result && action != Check)
            for (const Source& source : sources) result.succeeded &= output(marker_of(source)) && output(source.text);
        return result;
    }

    bool build_and_link(const Link& link) {
        Draft& draft = intermediate(link.output);
        std::optional<Process> linker;
        bool has_earlier_work = link.tiny || !plan_.steps.empty();
        if (link.tool && !link.tool->gate.empty() && has_earlier_work && inspect("/dev/stdin")) {
            Command command = shortened(*link.tool);
            command.words.insert(command.words.end(), link.tool->gate.begin(), link.tool->gate.end());
            linker.emplace(command, Process::Pipes::InputAndErrors);
        }
        std::optional<Assembler> runtime_assembler;
        if (link.tiny) {
            intermediate(link.tiny->output);
            runtime_assembler.emplace(*link.tiny);
        }
        if (!run_steps()) return false;
        if (link.tiny && !assemble_tiny_runtime(link, *runtime_assembler)) return false;
        announce(link);
        if (link.tool && !linker) linker.emplace(shortened(*link.tool), Process::Pipes::Errors);
        if (!(linker ? finish_link(link, *linker) : link_as_il(link, draft))) return false;
        draft.deliver();
        return true;
    }

    bool assemble_tiny_runtime(const Link& link, Assembler& assembler) {
        announce(*link.tiny);
        TinyRuntime runtime = tiny_runtime_for(link, plan_.options.target);
        Options options;
        options.target = plan_.options.target;
        options.verify = plan_.options.verify;
        options.keep_frame_pointer = plan_.options.keep_frame_pointer;
        return take(assembler.assemble(runtime.sources, options, runtime.assembly));
    }

    /// The system limits the length of a command, so a long one goes through a file.
    Command shortened(const Command& command) {
        constexpr size_t longest_command = 100'000;
        std::string text = to_response_text({command.words.begin() + 1, command.words.end()});
        if (text.size() < longest_command) return command;
        Draft& file = intermediate(plan_.link->response_file);
        file.write(text);
        file.deliver();
        return {{command.words[0], "@" + plan_.link->response_file.path}, command.environment};
    }

    bool finish_link(const Link& link, Process& linker) {
        Ending ending = linker.wait();
        const std::string& messages = linker.heard();
        if (ending.succeeded()) {
            log(messages);
            require_output(link.output, *link.tool);
            return true;
        }

        Explanation explanation = explain(read_linker_messages(messages, plan_.options.target), sources_, link);
        if (!explanation.is_complete) log(messages);
        if (explanation.errors.empty()) require_success(ending, *link.tool);
        return take({false, std::move(explanation.errors)});
    }

    bool link_as_il(const Link& link, Draft& draft) {
        sources_ = gather_whole_program(link, plan_.options.target, invocation_);
        Sink output = [&](std::string_view text) { return draft.write(text); };
        Options options = plan_.options;
        options.binary_module = true;
        Result result = compile(sources_, options, output, log);
        draft.check();
        return take(std::move(result));
    }

    const Plan& plan_;
    const Invocation& invocation_;
    Report& report_;
    TemporaryDirectory scratch_;
    std::deque<Draft> intermediates_;
    std::vector<Source> sources_;
};

} // namespace

int run_plan(const Plan& plan, const Invocation& invocation, Report& report) {
    return Runner(plan, invocation, report).run();
}

} // namespace qbecc::driver
