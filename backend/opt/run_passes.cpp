// The one loop that runs every table of passes, and so gives each pass its timing, dump and check.
#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "opt/context.hpp"

namespace qbecc {
namespace {

bool applies(Pass::When when, Level level, bool follows_change) {
    switch (when) {
    case Pass::When::Always: return true;
    case Pass::When::FromO1: return level >= Level::O1;
    case Pass::When::FromO2: return level >= Level::O2;
    case Pass::When::AfterChange: return level >= Level::O1 && follows_change;
    }
    return false;
}

} // namespace

bool run_passes(std::span<const Pass> passes, Function& function, PassContext& context) {
    bool any_changed = false;
    bool follows_change = false;
    for (const Pass& pass : passes) {
        bool runs = applies(pass.when, context.options.level, follows_change);
        bool changed = runs && pass.run(function, context);
        if (pass.when != Pass::When::AfterChange) follows_change = changed;
        if (!runs) continue;
        any_changed |= changed;
        function.resolve_replacements();
        context.scratch.reset();
        if (Text* dump = context.observer.finish_stage(pass.name, pass.letters))
            print_function(function, context.module, *dump);
        if (context.options.verify) verify_function(function, context.module, pass.name);
    }
    return any_changed;
}

} // namespace qbecc
