#include <cstdio>

#include "common/front_end.hpp"
#include "ir.hpp"

namespace {

/// A constant's function may use those before it, since the module grows between one evaluation and the next.
qbecc::il::ModuleBuilder build(slots::Module& module, const sample::SourceFile& source) {
    for (slots::Function& function : module.functions) {
        trace_lifetimes(function);
        lay_out_frame(function);
    }
    qbecc::il::ModuleBuilder builder(source.name() + ".ssa");
    lower(module, source, builder);
    for (const slots::Constant& constant : module.constants) {
        auto [value, output] = slots::evaluate(builder, constant.function);
        std::fputs(output.c_str(), stderr);
        builder.data(slots::constant_symbol(constant.name)).add(qbecc::il::Value::of_long(value));
    }
    return builder;
}

} // namespace

int main(int argc, char** argv) {
    bool evaluates = argc > 1 && argv[1] == std::string_view("--evaluate");
    int64_t main_result = 0;
    auto translate = [&](const sample::SourceFile& source) {
        slots::Module module = slots::read(source.text());
        qbecc::il::ModuleBuilder builder = build(module, source);
        if (!evaluates) return slots::finish(builder).text;
        auto [value, output] = slots::evaluate(builder, module.functions["main"].name);
        main_result = value;
        return output;
    };
    int status = sample::run_front_end({argv + 1 + evaluates, argv + argc}, "slotc [--evaluate] FILE.slots", translate);
    return status != 0 ? status : static_cast<uint8_t>(main_result);
}
