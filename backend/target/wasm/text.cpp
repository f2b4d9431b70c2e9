// The text form of a module, with expressions folded and a statement on each line.
//
// Folding only rearranges text: `(a (b) (c))` means `b c a`. So each instruction takes the expressions just before it
// as its operands, as far as there are any, and whatever it does not find that way stays on the operand stack.
#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "support/bits.hpp"
#include "target/wasm/code.hpp"

namespace qbecc::wasm {
namespace {

constexpr ByType<std::string_view> type_names{"i32", "i64", "f32", "f64"};
/// Deeper scopes are not indented further, so that the text stays in proportion to the code.
constexpr size_t deepest_indent = 24;
constexpr size_t bytes_in_line = 64;
constexpr uint32_t nothing = UINT32_MAX;

bool fits_identifier(char letter) {
    return letter > ' ' && letter < 0x7f && std::string_view("\"(),;[]{}").find(letter) == std::string_view::npos;
}

std::string identifier_for(std::string_view name) {
    std::string identifier = "$";
    for (char letter : name) identifier += fits_identifier(letter) ? letter : '_';
    return name.empty() ? "$_" : identifier;
}

template <class T> std::vector<std::string> unique_identifiers(const std::vector<T>& entities) {
    std::vector<std::string> identifiers;
    std::unordered_set<std::string> taken;
    for (const Entity& entity : entities) {
        std::string identifier = identifier_for(entity.name);
        while (!taken.insert(identifier).second) identifier += '#' + std::to_string(identifiers.size());
        identifiers.push_back(std::move(identifier));
    }
    return identifiers;
}

void write_string(std::string_view bytes, Text& out) {
    constexpr std::string_view digits = "0123456789abcdef";
    out << '"';
    for (char letter : bytes) {
        auto byte = static_cast<uint8_t>(letter);
        if (letter == '\n')
            out << "\\n";
        else if (byte >= ' ' && byte < 0x7f && letter != '"' && letter != '\\')
            out << letter;
        else
            out << '\\' << digits[byte >> 4] << digits[byte & 15];
    }
    out << '"';
}

template <class Float, class Bits> void write_float(Bits bits, Text& out) {
    constexpr size_t longest = 32;
    auto number = std::bit_cast<Float>(bits);
    if (std::isnan(number)) out << (std::signbit(number) ? "-nan:0x" : "nan:0x");
    char* start = out.claim(longest);
    uint64_t payload = bits & low_mask(std::numeric_limits<Float>::digits - 1);
    auto written = std::isnan(number) ? std::to_chars(start, start + longest, payload, 16)
                                      : std::to_chars(start, start + longest, number);
    out.advance(written.ptr - start);
}

class TextWriter {
public:
    TextWriter(const LinkedModule& linked, const Module& source, Text& out)
        : linked_(linked), source_(source), out_(out), functions_(unique_identifiers(linked.functions)),
          globals_(unique_identifiers(linked.globals)) {}

    void run() {
        out_ << "(module";
        write_entities(true);
        out_ << "\n  (memory (export ";
        write_string(linked_.memory_name, out_);
        out_ << ") " << linked_.pages << ')';
        write_entities(false);
        if (linked_.start != LinkedModule::no_start) out_ << "\n  (start " << functions_[linked_.start] << ')';
        if (linked_.has_table) write_table();
        for (const Segment& segment : linked_.segments) write_segment(segment);
        out_ << "\n)\n";
    }

private:
    // The parts of the module.

    void write_head(std::string_view kind, std::string_view identifier, const Entity& entity) {
        out_ << "\n  (" << kind << ' ' << identifier;
        if (!entity.is_imported() && !entity.is_exported) return;
        out_ << (entity.is_imported() ? " (import " : " (export ");
        if (entity.is_imported()) out_ << '"' << entity.import_from << "\" ";
        write_string(entity.outer_name, out_);
        out_ << ')';
    }

    void write_types(std::string_view kind, std::span<const Type> types) {
        if (types.empty()) return;
        out_ << " (" << kind;
        for (Type type : types) out_ << ' ' << type_names[type];
        out_ << ')';
    }

    void write_signature(const FunctionType& type) {
        write_types("param", type.parameters);
        write_types("result", type.results);
    }

    void write_entities(bool imported) {
        for (size_t i = 0; i < linked_.globals.size(); ++i) {
            const Global& global = linked_.globals[i];
            if (global.is_imported() != imported) continue;
            write_head("global", globals_[i], global);
            out_ << (global.is_mutable ? " (mut " : " ") << type_names[global.type] << (global.is_mutable ? ")" : "");
            if (!imported) out_ << " (" << constants[global.type]->name << ' ' << global.value << ')';
            out_ << ')';
        }
        for (size_t i = 0; i < linked_.functions.size(); ++i) {
            const LinkedFunction& function = linked_.functions[i];
            if (function.is_imported() != imported) continue;
            write_head("func", functions_[i], function);
            if (imported)
                write_signature(function.body.type);
            else
                write_body(function.body);
            out_ << ')';
        }
    }

    void write_table() {
        out_ << "\n  (table " << linked_.table.size() << " funcref)";
        if (linked_.table.empty()) return;
        out_ << "\n  (elem (i32.const 0)";
        for (uint32_t function : linked_.table) out_ << "\n    " << functions_[function];
        out_ << ')';
    }

    void write_segment(const Segment& segment) {
        out_ << "\n  (data (i32.const " << segment.address << ')';
        for (size_t done = 0; done < segment.bytes.size(); done += bytes_in_line) {
            out_ << "\n    ";
            write_string(std::string_view(segment.bytes).substr(done, bytes_in_line), out_);
        }
        out_ << ')';
    }

    // Code.

    void write_local(uint32_t local) { out_ << (local < body_->type.parameters.size() ? " $p" : " $v") << local; }
    void write_label(uint32_t depth) { write_scope_name(scopes_[scopes_.size() - 1 - depth]); }

    void write_scope_name(uint32_t opening) {
        out_ << (body_->instructions[opening].opcode == "loop" ? " $loop" : " $block") << places_[opening].scope_number;
    }

    void write_locals() {
        constexpr uint32_t locals_in_line = 6;
        auto parameter_count = static_cast<uint32_t>(body_->type.parameters.size());
        for (uint32_t i = 0; i <= body_->locals.size(); ++i) {
            if (i == parameter_count) write_types("result", body_->type.results);
            if (i == body_->locals.size()) break;
            bool starts_line = i >= parameter_count && (i - parameter_count) % locals_in_line == 0;
            out_ << (starts_line ? "\n    " : " ") << (i < parameter_count ? "(param" : "(local");
            write_local(i);
            out_ << ' ' << type_names[body_->locals[i]] << ')';
        }
    }

    void write_immediate(const Instruction& instruction) {
        auto [opcode, index, number] = instruction;
        switch (opcode->immediate) {
        case Immediate::Label: return write_label(index);
        case Immediate::Local: return write_local(index);
        case Immediate::Type: return write_signature(linked_.types[index]);
        case Immediate::Function: out_ << ' ' << functions_[index]; return;
        case Immediate::Global: out_ << ' ' << globals_[index]; return;
        case Immediate::Labels:
            for (int64_t i = 0; i < number; ++i) write_label(body_->labels[index + i]);
            return;
        case Immediate::Access:
            if (number != 0) out_ << " offset=" << number;
            return;
        case Immediate::Integer:
            out_ << ' ' << number;
            if (index != 0)
                out_ << " (;" << identifier_for(source_.symbols[static_cast<Symbol>(index - 1)].name) << ";)";
            return;
        case Immediate::Float:
            out_ << ' ';
            if (opcode->size == 4) return write_float<float>(static_cast<uint32_t>(number), out_);
            return write_float<double>(static_cast<uint64_t>(number), out_);
        default: return;
        }
    }

    /// How many values the instruction takes and gives.
    std::pair<size_t, size_t> arity_of(const Instruction& instruction) const {
        Opcode opcode = instruction.opcode;
        if (opcode == "return") return {body_->type.results.size(), 0};
        if (opcode != "call" && opcode != "call_indirect") return {opcode->inputs, opcode->outputs};
        const FunctionType& type =
            linked_.types[opcode == "call" ? linked_.functions[instruction.index].type : instruction.index];
        return {opcode->inputs + type.parameters.size(), type.results.size()};
    }

    /// Lists, at the first instruction of each expression, those whose text starts there: the outermost first.
    void fold() {
        places_.assign(body_->instructions.size(), {});
        std::vector<uint32_t> starts;
        for (uint32_t i = 0; i < places_.size(); ++i) {
            auto [inputs, outputs] = arity_of(body_->instructions[i]);
            size_t kept = starts.size() - std::min(inputs, starts.size());
            uint32_t start = kept == starts.size() ? i : starts[kept];
            places_[i].next_opening = std::exchange(places_[start].first_opening, i);
            starts.resize(outputs == 1 ? kept : 0);
            if (outputs == 1) starts.push_back(start);
        }
    }

    void start_line() {
        constexpr std::string_view spaces = "                                                    ";
        out_ << '\n' << spaces.substr(0, 2 * (2 + std::min(scopes_.size(), deepest_indent)));
    }

    void write_body(const Body& body) {
        body_ = &body;
        write_locals();
        fold();
        uint32_t open_expressions = 0;
        uint32_t scope_count = 0;
        for (uint32_t i = 0; i < places_.size(); ++i) {
            Opcode opcode = body.instructions[i].opcode;
            if (opcode == "end") {
                out_ << (body.instructions[scopes_.back()].opcode == "if" ? "))" : ")");
                scopes_.pop_back();
                continue;
            }
            for (uint32_t next = places_[i].first_opening; next != nothing; next = places_[next].next_opening) {
                if (open_expressions++ == 0)
                    start_line();
                else
                    out_ << ' ';
                out_ << '(' << body.instructions[next].opcode->name;
                write_immediate(body.instructions[next]);
            }
            --open_expressions;
            if (opcode->immediate != Immediate::Scope) {
                out_ << ')';
                continue;
            }
            scopes_.push_back(i);
            if (opcode == "if") {
                out_ << " (then";
            } else {
                places_[i].scope_number = ++scope_count;
                write_scope_name(i);
            }
        }
    }

    struct Place {
        uint32_t first_opening = nothing;
        uint32_t next_opening = nothing;
        uint32_t scope_number = 0;
    };

    const LinkedModule& linked_;
    const Module& source_;
    Text& out_;
    std::vector<std::string> functions_;
    std::vector<std::string> globals_;
    const Body* body_ = nullptr;
    std::vector<Place> places_;    ///< for each instruction
    std::vector<uint32_t> scopes_; ///< the instructions that opened them
};

} // namespace

void write_text(const LinkedModule& linked, const Module& source, Text& out) { TextWriter(linked, source, out).run(); }

} // namespace qbecc::wasm
