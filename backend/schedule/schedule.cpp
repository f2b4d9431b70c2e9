// Work is done in rounds. A round is a list of functions; threads take them strictly in the list's order, and their
// text goes out in that order, so the bytes never depend on timing.
//
// The first round has every function, callees first. A function may see the summary of each one before it in the list.
// That one was taken already, so if its summary is not ready, waiting for it cannot deadlock. Sorting by height in the
// call graph keeps such waits rare: neighbours in the list seldom call one another.
//
// A private function that callers may inline is not emitted in the first round. Each later round emits those that the
// code so far still refers to. Data comes last, for the same reason.
#include "schedule/schedule.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "opt/pipeline.hpp"
#include "parse/function_parser.hpp"
#include "schedule/dead_ends.hpp"

namespace qbecc {
namespace {

/// Less text than this does not pay for starting a thread.
constexpr size_t source_bytes_per_thread = 16 << 10;
constexpr size_t output_piece_size = 16 << 10;

/// The used functions, each after the ones that it names, cycles apart. Of equal height, the larger goes first.
std::vector<Symbol> callees_first(const Program& program, std::vector<Symbol> functions, bool& has_cycle) {
    constexpr uint32_t unseen = UINT32_MAX;
    constexpr uint32_t open = 0;
    struct Visit {
        Symbol function;
        std::span<const Mention<Symbol>> left;
        uint32_t height;
    };
    Pool<Symbol, uint32_t> heights;
    heights.assign(program.module.symbols.size(), unseen);
    std::vector<Visit> stack;
    auto enter = [&](Symbol function) {
        heights[function] = open;
        stack.push_back({function, program.symbols_in(program.text_of(function)), 1});
    };
    for (Symbol root : functions) {
        if (heights[root] == unseen) enter(root);
        while (!stack.empty()) {
            Visit& visit = stack.back();
            if (visit.left.empty()) {
                heights[visit.function] = visit.height;
                stack.pop_back();
                continue;
            }
            Symbol callee = visit.left.front().target;
            if (program.module.symbols[callee].kind == SymbolKind::Function) {
                if (heights[callee] == unseen) {
                    enter(callee);
                    continue;
                }
                has_cycle |= heights[callee] == open && callee != visit.function;
                visit.height = std::max(visit.height, heights[callee] + 1);
            }
            visit.left = visit.left.subspan(1);
        }
    }
    std::stable_sort(functions.begin(), functions.end(), [&](Symbol one, Symbol other) {
        if (heights[one] != heights[other]) return heights[one] < heights[other];
        return program.text_of(one).size() > program.text_of(other).size();
    });
    return functions;
}

class Schedule {
public:
    Schedule(const Job& job, Problems& problems)
        : job_(job), program_(job.program), module_(job.program.module), problems_(problems),
          is_optimising_(job.options.level != Level::O0), states_(module_.symbols.size()) {}

    Outcome run() {
        std::vector<Symbol> round = plan();
        job_.generator.begin(pending_);
        job_.observer.finish_step("plan");
        for (; !round.empty() && !is_stopped_; is_first_round_ = false) {
            run_round(round);
            round = take_deferred_functions();
        }
        if (failure_) std::rethrow_exception(failure_);
        if (!is_stopped_) emit_data();
        return outcome_;
    }

private:
    static constexpr uint32_t unscheduled = UINT32_MAX;

    struct SymbolState {
        std::shared_ptr<const FunctionSummary> summary;
        uint32_t position = unscheduled; ///< in the first round, if it is optimised there
        std::atomic<bool> is_summarised = false;
        bool is_needed = false;
        bool is_deferred = false;
    };

    /// What one thread keeps from function to function.
    struct Worker final : Callees {
        explicit Worker(Schedule& owner)
            : schedule(owner), context{owner.module_, owner.job_.options, owner.job_.target, *this,
                                       owner.job_.observer},
              generator(owner.job_.generator.make_function_generator()) {}

        const FunctionSummary* summary_of(Symbol symbol) const override { return schedule.summary_of(symbol, horizon); }
        uint32_t reference_count(Symbol symbol) const override {
            return schedule.program_.usage[symbol].reference_count;
        }

        Schedule& schedule;
        PassContext context;
        std::unique_ptr<FunctionGenerator> generator;
        Function function;
        Text text;
        std::vector<Symbol> references; ///< of the emitted function
        uint32_t horizon = 0;           ///< it sees the summaries of the functions before this position
    };

    /// The first round. Unused functions are only checked, and go last, where they fill idle time.
    std::vector<Symbol> plan() {
        Pool<Symbol, uint8_t> is_used = program_.reachable_symbols(!is_optimising_);
        std::vector<Symbol> round;
        for (const FunctionText& text : program_.functions)
            if (is_used[text.symbol]) round.push_back(text.symbol);
        bool has_cycle = false;
        if (is_optimising_) round = callees_first(program_, std::move(round), has_cycle);
        is_dead_end_.assign(module_.symbols.size(), false);
        if (has_cycle) find_dead_ends(program_, round, is_dead_end_, [&](Symbol symbol) { return returns(symbol); });
        for (uint32_t i = 0; i < round.size(); ++i) states_[raw(round[i])].position = i;
        for (const FunctionText& text : program_.functions)
            if (!is_used[text.symbol] && !program_.usage[text.symbol].is_optional) round.push_back(text.symbol);
        for (Symbol symbol : module_.symbols.indices())
            if (program_.is_root(symbol, !is_optimising_)) need(symbol);
        return round;
    }

    /// An error in the function is reported when its turn comes.
    bool returns(Symbol symbol) {
        if (workers_.empty()) workers_.push_back(std::make_unique<Worker>(*this));
        Function& function = workers_[0]->function;
        PassContext& context = workers_[0]->context;
        Problems problems(1);
        bool result =
            !parse_function(program_, program_.text_of(symbol), function, context.flow, context.scratch, problems) ||
            may_return(function, context);
        context.scratch.reset();
        return result;
    }

    void need(Symbol symbol) {
        if (!std::exchange(states_[raw(symbol)].is_needed, true)) newly_needed_.push_back(symbol);
    }

    /// Follows new needs through data, and returns the functions that they ask for, in source order.
    std::vector<Symbol> take_deferred_functions() {
        std::vector<Symbol> round;
        while (!newly_needed_.empty()) {
            Symbol symbol = newly_needed_.back();
            newly_needed_.pop_back();
            if (states_[raw(symbol)].is_deferred) round.push_back(symbol);
            if (module_.symbols[symbol].kind == SymbolKind::Data)
                program_.for_each_reference(symbol, [&](Symbol target) { need(target); });
        }
        std::sort(round.begin(), round.end(), [&](Symbol one, Symbol other) {
            return module_.symbols[one].definition < module_.symbols[other].definition;
        });
        return round;
    }

    // Threads.

    void run_round(std::span<const Symbol> round) {
        size_t bytes = 0;
        for (Symbol symbol : round) bytes += program_.text_of(symbol).size();
        size_t most = job_.observer.is_active() ? 1 : std::min<size_t>(job_.options.threads, round.size());
        size_t count = std::max<size_t>(1, std::min(most, bytes / source_bytes_per_thread));
        while (workers_.size() < count) workers_.push_back(std::make_unique<Worker>(*this));
        next_task_ = next_output_ = 0;
        std::vector<std::jthread> threads;
        threads.reserve(count - 1);
        try {
            for (size_t i = 1; i < count; ++i) threads.emplace_back([this, round, i] { work(*workers_[i], round); });
        } catch (const std::exception&) {
            // The threads that did start, and this one, do all the work.
        }
        work(*workers_[0], round);
    }

    void work(Worker& worker, std::span<const Symbol> round) noexcept {
        try {
            for (uint32_t task = next_task_++; task < round.size() && !is_stopped_; task = next_task_++) {
                worker.text.clear();
                worker.references.clear();
                compile(worker, round[task]);
                deliver(worker, task);
                job_.observer.finish_step("output");
            }
        } catch (...) {
            std::scoped_lock lock(summary_mutex_);
            if (!failure_) failure_ = std::current_exception();
            is_stopped_ = true;
            summary_added_.notify_all();
        }
    }

    void stop(Outcome outcome) {
        std::scoped_lock lock(summary_mutex_);
        outcome_ = outcome;
        is_stopped_ = true;
        summary_added_.notify_all();
    }

    const FunctionSummary* summary_of(Symbol symbol, uint32_t horizon) {
        const SymbolState& state = states_[raw(symbol)];
        if (job_.options.linking == Linking::SharedLibrary && module_.symbols[symbol].is_exported) return nullptr;
        if (state.position >= horizon) return is_dead_end_[symbol] != 0 ? &dead_end_summary() : nullptr;
        if (!state.is_summarised) {
            std::unique_lock lock(summary_mutex_);
            summary_added_.wait(lock, [&] { return state.is_summarised || is_stopped_; });
            if (!state.is_summarised) return nullptr;
        }
        return state.summary.get();
    }

    void publish(SymbolState& state) {
        std::scoped_lock lock(summary_mutex_);
        state.is_summarised = true;
        summary_added_.notify_all();
    }

    // One function.

    void compile(Worker& worker, Symbol symbol) {
        SymbolState& state = states_[raw(symbol)];
        try {
            if (is_first_round_) {
                if (!start(worker, symbol)) return;
            } else {
                worker.horizon = unscheduled;
                worker.function = *kept_body(*state.summary);
                worker.context.flow.attach(worker.function);
            }
            optimise_late(worker.function, worker.context);
            collect_references(worker.function, worker.references);
            worker.generator->generate(worker.function, worker.context, worker.text);
            worker.context.scratch.reset();
        } catch (InputError& error) {
            publish(state);
            std::scoped_lock lock(output_mutex_);
            problems_.add({error.location, std::move(error.message)});
        } catch (InternalError& error) {
            error.message += join(" (while compiling ", quote(module_.symbols[symbol].name, "$"), ')');
            throw;
        }
    }

    /// Takes a function from its text to its summary. Returns whether to go on and emit it.
    bool start(Worker& worker, Symbol symbol) {
        SymbolState& state = states_[raw(symbol)];
        Function& function = worker.function;
        PassContext& context = worker.context;
        Problems problems(1);
        if (!parse_function(program_, program_.text_of(symbol), function, context.flow, context.scratch, problems)) {
            stop(Outcome::InvalidInput);
            return false;
        }
        if (Text* dump = job_.observer.finish_stage("parse", "P")) print_function(function, module_, *dump);
        if (job_.options.verify) verify_function(function, module_, "parse");
        if (state.position == unscheduled) return false;
        worker.horizon = is_optimising_ ? state.position : 0;
        optimise_early(function, context);
        if (!is_optimising_) return true;
        state.summary = summarise(function, context);
        context.scratch.reset();
        state.is_deferred = kept_body(*state.summary) && !program_.is_root(symbol, false);
        publish(state);
        job_.observer.finish_step("summarise");
        return !state.is_deferred;
    }

    static void collect_references(const Function& function, std::vector<Symbol>& references) {
        auto note = [&](Value operand) {
            if (function[operand].op == Op::SymbolAddress) references.push_back(function[operand].symbol());
        };
        for (Block block : function.blocks())
            for (Value value : function.instructions(block)) function.for_each_operand(value, value, note);
    }

    // Output.

    void deliver(Worker& worker, uint32_t task) {
        std::scoped_lock lock(output_mutex_);
        for (Symbol symbol : worker.references) need(symbol);
        if (task != next_output_) {
            early_texts_.emplace(task, worker.text.view());
            return;
        }
        write(worker.text.view());
        while (auto early = early_texts_.extract(++next_output_)) write(early.mapped());
    }

    void write(std::string_view text) {
        bool is_large = text.size() >= output_piece_size;
        if (!is_large) pending_ << text;
        if (is_large || pending_.size() >= output_piece_size) flush();
        if (is_large) send(text);
    }

    void flush() {
        send(pending_.view());
        pending_.clear();
    }

    void send(std::string_view text) {
        if (is_stopped_ || text.empty() || !job_.options.dump_stages.empty()) return;
        if (!job_.output(text)) stop(Outcome::OutputRefused);
    }

    void emit_data() {
        take_deferred_functions();
        for (const Data& datum : module_.data) {
            if (!states_[raw(datum.symbol)].is_needed) continue;
            try {
                job_.generator.generate(datum, pending_);
            } catch (InputError& error) {
                problems_.add({error.location, std::move(error.message)});
            }
            if (is_stopped_ || problems_.is_full()) return;
            if (pending_.size() >= output_piece_size) flush();
        }
        if (problems_.error_count() != 0) return;
        job_.generator.finish(pending_);
        flush();
        job_.observer.finish_step("data");
    }

    const Job& job_;
    const Program& program_;
    const Module& module_;
    Problems& problems_;
    const bool is_optimising_;
    bool is_first_round_ = true;
    std::vector<SymbolState> states_;
    Pool<Symbol, uint8_t> is_dead_end_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::atomic<uint32_t> next_task_ = 0;
    std::atomic<bool> is_stopped_ = false;

    std::mutex summary_mutex_;
    std::condition_variable summary_added_;
    std::exception_ptr failure_;
    Outcome outcome_ = Outcome::Finished;

    std::mutex output_mutex_; ///< also guards `problems_` and what is needed
    uint32_t next_output_ = 0;
    std::map<uint32_t, std::string> early_texts_; ///< of tasks that finished before their turn
    Text pending_;
    std::vector<Symbol> newly_needed_;
};

} // namespace

Outcome run_schedule(const Job& job, Problems& problems) { return Schedule(job, problems).run(); }

} // namespace qbecc
