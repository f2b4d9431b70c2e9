// Compile-time evaluation. There is no second implementation of the IR: qbecc's interpreter runs the lowered code.
#include <qbecc/interpreter.hpp>

#include "ir.hpp"

namespace slots {

Evaluation evaluate(const qbecc::il::ModuleBuilder& builder, std::string_view name) {
    constexpr uint64_t step_limit = 100'000'000;
    qbecc::Source source = finish(builder);
    qbecc::RunResult run = qbecc::run_function({&source, 1}, function_symbol(name), {}, {.step_limit = step_limit});
    if (!run.value) {
        const std::string& reason = run.fault ? run.fault->message : run.diagnostics.at(0).message;
        sample::fail(name, "'", name, "' cannot be evaluated: ", reason);
    }
    return {std::get<int64_t>(*run.value), run.output};
}

} // namespace slots
