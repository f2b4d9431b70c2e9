// What a pass works with. There is one context for each thread, and it is reused from function to function.
#pragma once

#include <string_view>

#include "analysis/flow.hpp"
#include "ir/module.hpp"
#include "ir/target_traits.hpp"
#include "qbecc/options.hpp"
#include "support/text.hpp"

namespace qbecc {

/// What callers may learn about a function that is already optimised. The optimiser defines it.
struct FunctionSummary;

/// The functions that the schedule finished before the current one. The answers do not depend on timing.
class Callees {
public:
    virtual ~Callees() = default;
    /// Null for a symbol that is not such a function, or that another module may replace.
    virtual const FunctionSummary* summary_of(Symbol symbol) const = 0;
    /// How often the module's text names the symbol, outside its own header.
    virtual uint32_t reference_count(Symbol symbol) const = 0;
};

/// Hears of every stage that a function goes through, to time, print and check it.
class StageObserver {
public:
    virtual ~StageObserver() = default;
    /// Ends the stage: the time since the last call belongs to it. `letters` are the `-d` letters that show it.
    /// Returns where to print the function, or null if nobody asked.
    virtual Text* finish_stage(std::string_view name, std::string_view letters) = 0;
};

struct PassContext {
    const Module& module;
    const Options& options;
    const TargetTraits& target;
    const Callees& callees;
    StageObserver& observer;
    Arena scratch{}; ///< reset after each pass
    Flow flow{};     ///< attached to the current function
};

/// One row of a pipeline. A pass takes and leaves valid SSA without unreachable blocks, and says if it changed it.
struct Pass {
    enum class When : uint8_t {
        Always,
        FromO1,
        FromO2,
        AfterChange, ///< a clean-up: when optimising, and only if the nearest row above that is not one changed
                     ///< something
    };
    std::string_view name;
    bool (*run)(Function&, PassContext&);
    When when;
    std::string_view letters{};
};

/// Runs the rows that apply. After each it resolves replacements and resets the scratch memory, then prints and
/// verifies the function if the options say so. Returns whether any row changed it.
bool run_passes(std::span<const Pass> passes, Function& function, PassContext& context);

} // namespace qbecc
