// Work is a list of tasks, each for one function. Threads take them strictly in the list's order, and their text goes
// out in that order, so the bytes never depend on timing.
//
// The list starts with every function, callees first. A function may see the summary of each one before it in the list.
// That one was taken already, so if its summary is not ready, waiting for it cannot deadlock. Sorting by height in the
// call graph keeps such waits rare: neighbours in the list seldom call one another.
//
// A private function that callers may inline is not emitted by its first task. It gets a second one, at the end of the
// list, once optimised code still refers to it. References too are taken in the list's order. Data comes last.
#include "schedule/schedule.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "opt/pipeline.hpp"
#include "parse/function_parser.hpp"
#include "schedule/dead_ends.hpp"
#include "support/threads.hpp"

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

/// Puts the results of tasks back in order, keeping those that come before their turn.
template <class Kept> class Turns {
public:
    template <class Result, class Use> void offer(uint32_t task, const Result& result, Use use) {
        if (task != next_) {
            early_.emplace(task, result);
            return;
        }
        use(result);
        while (auto early = early_.extract(++next_)) use(early.mapped());
    }
    uint32_t next() const { return next_; }

private:
    uint32_t next_ = 0;
    std::map<uint32_t, Kept> early_;
};

class Schedule {
public:
    Schedule(const Job& job, Problems& problems)
        : job_(job), program_(job.program), module_(job.program.module), problems_(problems),
          is_optimising_(job.options.level != Level::O0), states_(module_.symbols.size()) {}

    Outcome run() {
        plan();
        job_.generator.begin(pending_);
        job_.observer.finish_step("schedule");
        run_tasks();
        if (failure_) std::rethrow_exception(failure_);
        if (!is_stopped_) emit_data();
        return outcome_;
    }

private:
    static constexpr uint32_t unscheduled = UINT32_MAX;

    struct SymbolState {
        std::shared_ptr<const FunctionSummary> summary;
        uint32_t position = unscheduled; ///< of its first task, if that optimises it
        std::atomic<bool> is_summarised = false;
        std::atomic<bool> is_needed = false;
        bool is_deferred = false;
    };

    struct Task {
        uint32_t number;
        Symbol function;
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

    /// The first tasks. Unused functions are only checked, and go last, where they fill idle time.
    void plan() {
        Pool<Symbol, uint8_t> is_used = program_.reachable_symbols(!is_optimising_);
        for (const FunctionText& text : program_.functions)
            if (is_used[text.symbol]) tasks_.push_back(text.symbol);
        bool has_cycle = false;
        if (is_optimising_) tasks_ = callees_first(program_, std::move(tasks_), has_cycle);
        is_dead_end_.assign(module_.symbols.size(), false);
        if (has_cycle) find_dead_ends(program_, tasks_, is_dead_end_, [&](Symbol symbol) { return returns(symbol); });
        for (uint32_t i = 0; i < tasks_.size(); ++i) states_[raw(tasks_[i])].position = i;
        for (const FunctionText& text : program_.functions)
            if (!is_used[text.symbol] && !program_.usage[text.symbol].is_optional) tasks_.push_back(text.symbol);
        first_task_count_ = static_cast<uint32_t>(tasks_.size());
        for (Symbol symbol : module_.symbols.indices())
            if (program_.is_root(symbol, !is_optimising_) || module_.symbols[symbol].kind == SymbolKind::Undefined)
                need(symbol);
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

    /// Follows the need through data, and adds a task for each function that its first one may not emit.
    void need(Symbol start) {
        auto reach = [&](Symbol symbol) {
            if (!states_[raw(symbol)].is_needed) newly_needed_.push_back(symbol);
            states_[raw(symbol)].is_needed.store(true, std::memory_order_relaxed);
        };
        for (reach(start); !newly_needed_.empty();) {
            Symbol symbol = newly_needed_.back();
            newly_needed_.pop_back();
            const SymbolState& state = states_[raw(symbol)];
            if (module_.symbols[symbol].kind == SymbolKind::Data)
                program_.for_each_reference(symbol, reach);
            else if (state.position != unscheduled && may_defer(symbol) && (!state.is_summarised || state.is_deferred))
                tasks_.push_back(symbol);
        }
    }

    bool may_defer(Symbol function) const { return is_optimising_ && !program_.is_root(function, false); }

    // Threads.

    void run_tasks() {
        size_t bytes = 0;
        for (Symbol symbol : std::span(tasks_).first(first_task_count_)) bytes += program_.text_of(symbol).size();
        size_t most = job_.observer.is_active() ? 1 : std::min(job_.options.threads, first_task_count_);
        size_t count = std::max<size_t>(1, std::min(most, bytes / source_bytes_per_thread));
        while (workers_.size() < count) workers_.push_back(std::make_unique<Worker>(*this));
        std::vector<std::jthread> threads;
        threads.reserve(count - 1);
        try {
            for (size_t i = 1; i < count; ++i) threads.push_back(start_elsewhere([this, i] { work(*workers_[i]); }));
        } catch (const std::exception&) {
            // The threads that did start, and this one, do all the work.
        }
        work(*workers_[0]);
    }

    /// Most waits are over sooner than a sleeping thread wakes, so at first this only offers its core to others.
    template <class Predicate> void wait_for_progress(std::unique_lock<std::mutex>& lock, Predicate is_over) {
        constexpr unsigned most_offers = 500;
        for (unsigned offers = 0; offers < most_offers && !is_over(); ++offers) {
            lock.unlock();
            do std::this_thread::yield();
            while (!lock.try_lock());
        }
        progress_.wait(lock, is_over);
    }

    /// Waits while a task that is under way may still add one.
    std::optional<Task> take_task() {
        std::unique_lock lock(task_mutex_);
        wait_for_progress(lock,
                          [&] { return is_stopped_ || next_task_ < tasks_.size() || needs_.next() == tasks_.size(); });
        if (is_stopped_ || next_task_ == tasks_.size()) return std::nullopt;
        uint32_t number = next_task_++;
        return Task{number, tasks_[number]};
    }

    /// Once for each task.
    void announce(Task task, const std::vector<Symbol>& references) {
        std::scoped_lock lock(task_mutex_);
        bool may_have_idlers = next_task_ == tasks_.size();
        needs_.offer(task.number, references, [&](const std::vector<Symbol>& symbols) {
            for (Symbol symbol : symbols) need(symbol);
        });
        if (may_have_idlers) progress_.notify_all();
    }

    void work(Worker& worker) noexcept {
        try {
            while (std::optional<Task> task = take_task()) {
                worker.text.clear();
                compile(worker, *task);
                std::scoped_lock lock(output_mutex_);
                texts_.offer(task->number, worker.text.view(), [&](std::string_view text) { write(text); });
                job_.observer.finish_step("output");
            }
        } catch (...) {
            std::scoped_lock lock(task_mutex_);
            if (!failure_) failure_ = std::current_exception();
            is_stopped_ = true;
            progress_.notify_all();
        }
    }

    void stop(Outcome outcome) {
        std::scoped_lock lock(task_mutex_);
        outcome_ = outcome;
        is_stopped_ = true;
        progress_.notify_all();
    }

    const FunctionSummary* summary_of(Symbol symbol, uint32_t horizon) {
        const SymbolState& state = states_[raw(symbol)];
        if (job_.options.linking == Linking::SharedLibrary && module_.symbols[symbol].is_exported) return nullptr;
        if (state.position >= horizon) return is_dead_end_[symbol] != 0 ? &dead_end_summary() : nullptr;
        return await_summary(state) ? state.summary.get() : nullptr;
    }

    /// False if the work has stopped.
    bool await_summary(const SymbolState& state) {
        if (state.is_summarised) return true;
        std::unique_lock lock(task_mutex_);
        wait_for_progress(lock, [&] { return state.is_summarised || is_stopped_; });
        return state.is_summarised;
    }

    void publish(SymbolState& state) {
        std::scoped_lock lock(task_mutex_);
        state.is_summarised = true;
        progress_.notify_all();
    }

    // One function.

    void compile(Worker& worker, Task task) {
        Function& function = worker.function;
        bool emits = false;
        worker.references.clear();
        attempt(worker, task.function, [&] {
            if (!(task.number < first_task_count_ ? start(worker, task.function) : resume(worker, task.function)))
                return;
            optimise_late(function, worker.context);
            collect_references(function, worker.references);
            emits = true;
        });
        announce(task, worker.references);
        if (emits)
            attempt(worker, task.function, [&] { worker.generator->generate(function, worker.context, worker.text); });
        worker.context.scratch.reset();
    }

    template <class Step> void attempt(const Worker& worker, Symbol function, Step step) {
        try {
            step();
        } catch (InputError& error) {
            publish(states_[raw(function)]);
            std::scoped_lock lock(output_mutex_);
            problems_.add({worker.function.inlined.source_of(error.location), std::move(error.message)});
        } catch (InternalError& error) {
            error.message += join(" (while compiling ", quote(module_.symbols[function].name, "$"), ')');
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
        state.is_deferred = kept_body(*state.summary) && may_defer(symbol);
        publish(state);
        job_.observer.finish_step("summarise");
        return !state.is_deferred;
    }

    /// Takes up the body that the first task kept, if it did not emit it.
    bool resume(Worker& worker, Symbol symbol) {
        const SymbolState& state = states_[raw(symbol)];
        if (!await_summary(state) || !state.is_deferred) return false;
        worker.horizon = unscheduled;
        worker.function = *kept_body(*state.summary);
        worker.context.flow.attach(worker.function);
        return true;
    }

    /// It may leave out what earlier tasks have needed.
    void collect_references(const Function& function, std::vector<Symbol>& references) const {
        auto is_new = [&](Value value) {
            return function[value].op == Op::SymbolAddress && !states_[raw(function[value].symbol())].is_needed;
        };
        if (std::ranges::none_of(function.addresses(), is_new)) return;
        auto note = [&](Value operand) {
            if (is_new(operand)) references.push_back(function[operand].symbol());
        };
        for (Block block : function.blocks())
            for (Value value : function.instructions(block)) function.for_each_operand(value, value, note);
    }

    // Output.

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
    uint32_t first_task_count_ = 0;
    std::vector<SymbolState> states_;
    Pool<Symbol, uint8_t> is_dead_end_;
    std::vector<std::unique_ptr<Worker>> workers_;
    std::atomic<bool> is_stopped_ = false;

    std::mutex task_mutex_;
    std::condition_variable progress_; ///< a summary, more tasks or the end
    std::vector<Symbol> tasks_;
    uint32_t next_task_ = 0;
    Turns<std::vector<Symbol>> needs_;
    std::vector<Symbol> newly_needed_;
    std::exception_ptr failure_;
    Outcome outcome_ = Outcome::Finished;

    std::mutex output_mutex_; ///< also guards `problems_`
    Turns<std::string> texts_;
    Text pending_;
};

} // namespace

Outcome run_schedule(const Job& job, Problems& problems) { return Schedule(job, problems).run(); }

} // namespace qbecc
