// What `--time-passes`, `--print-after` and `-d` see. A compilation that uses any of them runs on one thread.
#pragma once

#include <chrono>

#include "opt/context.hpp"
#include "qbecc/compiler.hpp"

namespace qbecc {

class Observer final : public StageObserver {
public:
    Observer(const Options& options, const Sink& log);

    bool is_active() const { return is_active_; }
    Text* finish_stage(std::string_view name, std::string_view letters) override;
    /// As `finish_stage`, for work that leaves no function to print.
    void finish_step(std::string_view name);
    /// Writes what is left of the log, and the times.
    void finish();
    /// Why `print_after` or a letter printed nothing, if it named no stage that ran.
    std::string complaint() const;

private:
    using Clock = std::chrono::steady_clock;
    struct Stage {
        std::string_view name;
        Clock::duration time{};
        uint64_t runs = 0;
        bool is_printable = false;
    };
    Stage& record(std::string_view name);
    void flush();

    const Options& options_;
    const Sink& log_;
    bool is_active_;
    Clock::time_point last_;
    std::string unmet_letters_;
    std::vector<Stage> stages_; ///< in the order of their first runs
    Text text_;
};

} // namespace qbecc
