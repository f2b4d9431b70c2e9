// The target: its calling convention, and its stages in order.
#include "target/wasm/wasm.hpp"

#include "ir/printer.hpp"
#include "opt/pipeline.hpp"
#include "support/bits.hpp"
#include "target/wasm/legalise.hpp"
#include "target/wasm/link.hpp"
#include "target/wasm/select.hpp"

namespace qbecc::wasm {
namespace {

constexpr uint64_t largest_opened_aggregate = 8 * most_results;

Piece piece_of(Type type, uint8_t offset = 0, uint8_t size = 0) { return {type, {register_for(type)}, offset, size}; }

void choose_passing(const AbiType& type, const AggregateShapes& shapes, Passing& passing) {
    if (type.is_environment) return passing.add({type.type, {environment_register}});
    if (!type.is_aggregate()) {
        if (type.type != Type::None) passing.add(piece_of(type.type));
        return;
    }
    const AggregateShape& shape = shapes[type.aggregate];
    if (shape.size > largest_opened_aggregate) {
        passing.kind = Passing::Kind::ByReference;
        return passing.add(piece_of(Type::Long));
    }
    for (uint8_t offset = 0; offset < shape.size; offset += 8) {
        auto size = static_cast<uint8_t>(std::min<uint64_t>(8, shape.size - offset));
        auto holds = [&](uint64_t bytes) { return (bytes >> offset & low_mask(size)) != 0; };
        bool is_floats = !shape.has_opaque && size % 4 == 0 && !holds(shape.integer_bytes) &&
                         holds(shape.single_starts | shape.double_starts);
        Type narrow = is_floats ? Type::Single : Type::Word;
        Type wide = is_floats ? Type::Double : Type::Long;
        passing.add(piece_of(size <= 4 ? narrow : wide, offset, size));
    }
}

void assign(const CallTypes& call, CallLayout& layout) {
    choose_passing(call.result, call.shapes, layout.result);
    for (size_t i = 0; i < call.arguments.size(); ++i)
        choose_passing(call.arguments[i], call.shapes, layout.arguments[i]);
}

constexpr Convention convention{.assign = assign, .integer_arguments = {}, .float_arguments = {}, .variadic = {}};

/// Leaves each function's code for the linker, and writes no text.
class BodyGenerator final : public FunctionGenerator {
public:
    BodyGenerator(const CallRules& rules, Parts& parts) : rules_(rules), parts_(parts) {}

    void generate(Function& function, PassContext& context, Text&) override {
        bool optimises = context.options.level != Level::O0;
        bool opened_aggregates = lower_calls(function, rules_, calls_, context.scratch);
        finish_stage(function, context, "abi", "A");
        if (optimises && opened_aggregates) clean_up(function, context);
        static constexpr Pass last_passes[] = {{"share-slots", share_slots, Pass::When::Always}};
        run_passes(last_passes, function, context);
        if (optimises) prepare_for_selection(function, context);
        legalise(function, calls_, context.scratch);
        finish_stage(function, context, "legalise", "I");

        const Loops& loops = context.flow.loops();
        parts_.bodies[rules_.module.symbols[function.symbol].definition] =
            Selector(function, rules_.module, calls_, loops, context.scratch).run();
        parts_.is_present[function.symbol] = true;
        finish_stage(function, context, "select", "");
    }

private:
    static void finish_stage(const Function& function, PassContext& context, std::string_view name,
                             std::string_view letters) {
        context.scratch.reset();
        if (Text* dump = context.observer.finish_stage(name, letters)) print_function(function, context.module, *dump);
    }

    CallRules rules_;
    Parts& parts_;
    LoweredCalls calls_;
};

class LinkingGenerator final : public ModuleGenerator {
public:
    LinkingGenerator(const Module& module, const Options& options)
        : module_(module), options_(options), shapes_(shapes_of(module)) {
        uint32_t function_count = 0;
        for (const SymbolInfo& symbol : module.symbols)
            if (symbol.kind == SymbolKind::Function) function_count = std::max(function_count, symbol.definition + 1);
        parts_.bodies.resize(function_count);
        parts_.is_present.assign(module.symbols.size(), false);
    }

    void begin(Text&) override {}
    void generate(const Data& datum, Text&) override { parts_.is_present[datum.symbol] = true; }
    std::unique_ptr<FunctionGenerator> make_function_generator() override {
        return std::make_unique<BodyGenerator>(CallRules{module_, convention, shapes_}, parts_);
    }
    void finish(Text& out) override {
        LinkedModule linked = link(module_, options_, std::move(parts_));
        if (options_.binary_module)
            write_binary(linked, out);
        else
            write_text(linked, module_, out);
    }

private:
    const Module& module_;
    const Options& options_;
    AggregateShapes shapes_;
    Parts parts_;
};

std::unique_ptr<ModuleGenerator> make_generator(const Module& module, const Options& options, const DebugLines*) {
    return std::make_unique<LinkingGenerator>(module, options);
}

/// An engine allocates registers, on a machine that may have few.
constexpr TargetTraits traits{
    .integer_registers = 12,
    .float_registers = 14,
    .integer_select_cost = 1,
    .float_select_cost = 4,
    .has_rotate = true,
    .warms_up_by_calls = true,
    .describes_inlining = false,
};

} // namespace

constinit const Target wasi_target{"wasm32-wasi", "wasm", traits, make_generator};

} // namespace qbecc::wasm
