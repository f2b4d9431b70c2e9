#include "schedule/observer.hpp"

#include "parse/problem.hpp"

namespace qbecc {
namespace {

void print_column(Text& out, std::string_view cell, size_t width) {
    for (size_t i = cell.size(); i < width; ++i) out << ' ';
    out << cell;
}

void print_column(Text& out, double number, int decimals, size_t width) {
    std::array<char, 32> digits{};
    print_column(
        out,
        {digits.data(),
         std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::fixed, decimals).ptr},
        width);
}

} // namespace

Observer::Observer(const Options& options, const Sink& log)
    : options_(options), log_(log),
      is_active_(options.time_passes || !options.print_after.empty() || !options.dump_stages.empty()),
      last_(is_active_ ? Clock::now() : Clock::time_point()), unmet_letters_(options.dump_stages) {}

Observer::Stage& Observer::record(std::string_view name) {
    Clock::time_point now = Clock::now();
    auto stage = std::find_if(stages_.begin(), stages_.end(), [&](const Stage& known) { return known.name == name; });
    if (stage == stages_.end()) stage = stages_.insert(stage, {name});
    stage->time += now - last_;
    ++stage->runs;
    flush();
    last_ = Clock::now();
    return *stage;
}

void Observer::flush() {
    if (log_ && text_.size() != 0) log_(text_.view());
    text_.clear();
}

Text* Observer::finish_stage(std::string_view name, std::string_view letters) {
    if (!is_active_) return nullptr;
    record(name).is_printable = true;
    std::erase_if(unmet_letters_, [&](char letter) { return letters.find(letter) != std::string_view::npos; });
    if (options_.print_after != name && options_.print_after != "all" &&
        letters.find_first_of(options_.dump_stages) == std::string_view::npos)
        return nullptr;
    return &(text_ << "\n# after " << name << '\n');
}

void Observer::finish_step(std::string_view name) {
    if (is_active_) record(name);
}

void Observer::finish() {
    if (options_.time_passes) {
        Stage total{"total"};
        for (const Stage& stage : stages_) total.time += stage.time, total.runs += stage.runs;
        auto print_row = [&](const Stage& stage) {
            using Milliseconds = std::chrono::duration<double, std::milli>;
            print_column(text_, Milliseconds(stage.time).count(), 2, 10);
            print_column(text_, 100 * (Milliseconds(stage.time) / std::max(total.time, Clock::duration(1))), 1, 8);
            print_column(text_, join(stage.runs), 9);
            text_ << "  " << stage.name << '\n';
        };
        text_ << "        ms       %     runs  stage\n";
        for (const Stage& stage : stages_) print_row(stage);
        print_row(total);
    }
    flush();
}

std::string Observer::complaint() const {
    if (!unmet_letters_.empty()) return join("no stage that ran has the letter ", quote(unmet_letters_.substr(0, 1)));
    if (options_.print_after.empty() || options_.print_after == "all") return {};
    std::string names;
    for (const Stage& stage : stages_) {
        if (!stage.is_printable) continue;
        if (stage.name == options_.print_after) return {};
        names += join(names.empty() ? "; these did: " : ", ", stage.name);
    }
    return join("no pass named ", quote(options_.print_after), " ran", names);
}

} // namespace qbecc
