#include "plan.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "sources.hpp"
#include "toolchain/installation.hpp"

namespace qbecc::driver {
namespace {

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

/// lld writes its output under a temporary name, for which it replaces each `%` in the whole path by a digit.
bool confuses_lld(std::string_view directory) { return directory.find('%') != std::string_view::npos; }

std::string scratch_directory() {
    const char* chosen = getenv("TMPDIR");
    return as_argument(chosen && *chosen && !confuses_lld(chosen) ? chosen : "/tmp") + "/" + unique_name();
}

bool is_shared_library(std::string_view path) {
    return path.ends_with(".so") || file_name_of(path).find(".so.") != std::string_view::npos;
}

class Planner {
public:
    explicit Planner(const Invocation& invocation) : invocation_(invocation), stage_(invocation.stage) {
        plan_.options = invocation.options;
        plan_.options.target = choose_target(invocation);
        if (plan_.options.debug_lines) plan_.options.debug_folder = debug_folder(invocation);
    }

    Plan plan() {
        if (invocation_.goal == Goal::Launch) {
            if (invocation_.program_arguments.empty()) fail("'--launch' needs a program, after '--'");
            plan_launch(invocation_.program_arguments);
            return std::move(plan_);
        }
        check_inputs();
        if (stage_ == Stage::Link)
            plan_link();
        else
            plan_translations();
        share_threads();
        return std::move(plan_);
    }

private:
    /// Made on first use: writing assembly needs no toolchain.
    const Installation& installation() {
        if (!installation_) installation_.emplace(invocation_);
        return *installation_;
    }

    Command tool(Role role) {
        auto found = tools_.find(role);
        return (found != tools_.end() ? found : tools_.emplace(role, installation().require(role)).first)->second;
    }

    const std::string& scratch() {
        if (plan_.scratch.empty()) plan_.scratch = scratch_directory();
        return plan_.scratch;
    }

    Output intermediate(std::string_view name) {
        std::string path = scratch() + "/" + std::to_string(++intermediates_) + "-" + std::string(name);
        return {Output::Delivery::None, path, path};
    }

    Output final_output(const std::string& path, Writer writer) {
        std::optional<FileInfo> existing = path == "-" ? std::nullopt : inspect(path);
        if (existing && existing->is_regular && input_files_.contains(existing->identity))
            fail("the output " + quote(path) + " is also an input");
        if (path != "-" && !output_paths_.insert(path).second) fail("two inputs would be written to " + quote(path));
        Output output = plan_output(path, writer);
        if (writer == Writer::Tool && output.draft.empty()) output.draft = intermediate(file_name_of(path)).draft;
        if (confuses_lld(output.directory)) {
            output.alias = intermediate("folder").path;
            output.draft.replace(0, output.directory.size(), output.alias);
        }
        return output;
    }

    void check_inputs() {
        if (invocation_.goal == Goal::BuildAndRun && (stage_ != Stage::Link || invocation_.is_shared))
            fail("'--exec' needs a program, which the other options do not make");
        bool has_input = false;
        bool has_standard_input = false;
        for (const Input& input : invocation_.inputs) {
            has_input |= input.language != Language::LinkerArgument;
            if (!input.is_file()) continue;
            remember_input(input.text);
            if (input.text == "-" && std::exchange(has_standard_input, true) && !invocation_.is_qbe)
                fail("standard input is named twice");
        }
        if (!has_input) fail("no input files", "'--help' shows how to use qbecc");
        if (!invocation_.toolchain_file.empty()) remember_input(invocation_.toolchain_file);
        for (const std::string& path : invocation_.response_files) remember_input(path);
    }

    void remember_input(const std::string& path) {
        std::optional<FileInfo> file = path == "-" ? inspect_standard_input() : inspect(path);
        if (!file) fail_to("open", path);
        if (file->is_directory) fail(quote(path) + " is a directory, not a file");
        input_files_.insert(file->identity);
        sizes_[path] = file->size;
    }

    /// Without a link, each source has an output of its own.
    void plan_translations() {
        std::vector<std::vector<Input>> groups;
        for (const Input& input : invocation_.inputs) {
            if (!input.is_file()) continue;
            bool is_used = input.is_il() || (input.language == Language::C && stage_ == Stage::Assembly) ||
                           (input.is_source() && stage_ == Stage::Object);
            if (!is_used) fail(quote(input.text) + " is not used at this stage, as it is not IL", naming_hint);
            if (groups.empty() || !invocation_.is_qbe) groups.emplace_back();
            groups.back().push_back(input);
        }
        if (groups.empty()) fail("no input files");
        if (groups.size() > 1 && !invocation_.output.empty() && has_outputs())
            fail("'-o' names one file, but each of the " + std::to_string(groups.size()) + " inputs has an output");

        for (std::vector<Input>& inputs : groups) {
            Step step = make_step(std::move(inputs));
            if (has_outputs()) step.output = final_output(output_name(step.inputs[0]), writer_of(step));
            add_step(std::move(step));
        }
    }

    bool has_outputs() const { return stage_ != Stage::Check && stage_ != Stage::Dump; }

    static Writer writer_of(const Step& step) { return step.tool.words.empty() ? Writer::Driver : Writer::Tool; }

    std::string output_name(const Input& input) const {
        if (!invocation_.output.empty()) return invocation_.output;
        if (stage_ < Stage::Assembly) return "-";
        bool is_wat = plan_.options.target.starts_with("wasm");
        return std::string(stem_of(input.text)) + (stage_ == Stage::Object ? ".o" : is_wat ? ".wat" : ".s");
    }

    Step make_step(std::vector<Input> inputs) {
        using enum Step::Action;
        Step step{RunTool, std::move(inputs)};
        if (step.inputs[0].language == Language::C) {
            step.tool = c_compiler(step.inputs[0].text);
        } else if (step.inputs[0].language == Language::Assembly) {
            step.tool = assembler();
        } else if (stage_ >= Stage::Object) {
            step.action = installation().toolchain().links_as_il() ? Store : Assemble;
            if (step.action == Assemble) step.tool = assembler();
        } else {
            constexpr Step::Action by_stage[] = {Mark, Check, Dump, EmitIl, Compile};
            step.action = by_stage[static_cast<size_t>(stage_)];
        }
        return step;
    }

    Command assembler() {
        Command command = tool(Role::Assembler);
        append(command.words, invocation_.assembler_arguments);
        return command;
    }

    Command c_compiler(const std::string& path) {
        Command command = tool(Role::CCompiler);
        if (invocation_.is_shared) command.words.emplace_back("-fPIC");
        if (invocation_.uses_threads) command.words.emplace_back("-pthread");
        append(command.words, invocation_.c_arguments);
        if (extension_of(path) != ".c" && extension_of(path) != ".S") append(command.words, {"-x", "c"});
        command.words.emplace_back(stage_ == Stage::Assembly ? "-S" : "-c");
        return command;
    }

    static void name_files(Step& step) {
        if (step.tool.words.empty()) return;
        bool is_piped = step.action == Step::Action::Assemble || step.inputs[0].text == "-";
        append(step.tool.words, {"-o", step.output.draft, is_piped ? "-" : as_argument(step.inputs[0].text)});
    }

    void add_step(Step step) {
        name_files(step);
        plan_.steps.push_back(std::move(step));
    }

    /// In proportion to size, so that one large input among small ones gets all the threads.
    void share_threads() {
        auto size_of = [&](const Step& step) { return step.inputs[0].is_il() ? sizes_[step.inputs[0].text] + 1 : 0; };
        uint64_t total = 0;
        for (const Step& step : plan_.steps) total += size_of(step);
        for (Step& step : plan_.steps)
            if (size_of(step) != 0) step.threads = (plan_.options.threads * size_of(step) + total - 1) / total;
    }

    void plan_link() {
        const Toolchain& toolchain = installation().toolchain();
        Link& link = plan_.link.emplace();
        link.runtime = installation().choose_runtime(invocation_);
        link.hint = installation().find_libc().empty() ? installation().libc_hint() : "link with '--runtime=libc'";
        if (invocation_.is_shared && invocation_.is_static) fail("'-shared' and '-static' exclude each other");
        if (invocation_.is_shared && link.runtime == Runtime::Tiny && !toolchain.links_as_il())
            fail("the tiny runtime is for programs, not for shared libraries", "use '--runtime=none'");

        Words inputs = plan_link_inputs(link);
        std::string name = invocation_.output;
        if (name.empty() && invocation_.goal == Goal::BuildAndRun)
            link.output = intermediate("program" + toolchain.executable_suffix);
        else
            link.output = final_output(name.empty() ? default_program_name() : name,
                                       toolchain.links_as_il() ? Writer::Driver : Writer::Tool);
        if (toolchain.links_as_il())
            apply_linker_arguments();
        else
            link.tool = linker(link, std::move(inputs));

        if (invocation_.goal != Goal::BuildAndRun) return;
        if (link.output.delivery == Output::Delivery::Copy) fail("'--exec' cannot run " + quote(name));
        Words program = {directory_of(link.output.path).empty() ? "./" + link.output.path
                                                                : as_argument(link.output.path)};
        append(program, invocation_.program_arguments);
        plan_launch(program);
    }

    /// Where the backend is the linker, it takes the few arguments that mean something to it, and refuses the rest.
    void apply_linker_arguments() {
        constexpr std::string_view stack_size = "stack-size=";
        constexpr std::string_view harmless[] = {
            "-z",          "-s",           "--gc-sections", "--whole-archive", "--no-whole-archive", "--start-group",
            "--end-group", "--push-state", "--pop-state"};
        for (const Input& input : invocation_.inputs) {
            if (input.language != Language::LinkerArgument) continue;
            if (std::find(std::begin(harmless), std::end(harmless), input.text) != std::end(harmless)) continue;
            const char* end = input.text.data() + input.text.size();
            if (input.text.starts_with(stack_size)) {
                auto parsed = std::from_chars(input.text.data() + stack_size.size(), end, plan_.options.stack_size);
                if (parsed.ec == std::errc() && parsed.ptr == end) continue;
            }
            fail("the linker argument " + quote(input.text) + " has no meaning for " + plan_.options.target);
        }
    }

    std::string default_program_name() {
        const std::string& suffix = installation().toolchain().executable_suffix;
        return suffix.empty() ? "a.out" : "a" + suffix;
    }

    /// Gives the linker's arguments, with each source replaced by its object.
    Words plan_link_inputs(Link& link) {
        bool links_as_il = installation().toolchain().links_as_il();
        Words words;
        for (const Input& input : invocation_.inputs) {
            if (input.language == Language::LinkerArgument) {
                words.push_back(input.text);
                link.may_take_any_member |= input.text.ends_with("-whole-archive") || input.text.starts_with("-u") ||
                                            input.text.starts_with("--undefined");
            } else if (input.language == Language::Library) {
                add_library(link, input.text, words);
            } else if (input.language == Language::LinkerFile) {
                words.push_back(link.files.emplace_back(as_argument(input.text)));
            } else if (!links_as_il || !input.is_il()) {
                constexpr size_t longest_stem = 100;
                Step step = make_step({input});
                step.output = intermediate(std::string(stem_of(input.text).substr(0, longest_stem)) + ".o");
                words.push_back(link.files.emplace_back(step.output.path));
                add_step(std::move(step));
            }
        }
        return words;
    }

    void add_library(Link& link, const std::string& name, Words& words) {
        std::string archive = link.runtime == Runtime::Libc ? "" : find_archive(name);
        bool is_part_of_libc = name == "c" || name == "m" || name == "pthread";
        if (link.runtime == Runtime::Tiny && archive.empty() && is_part_of_libc) return;
        if (!archive.empty()) link.files.push_back(archive);
        if (archive.empty() && installation().toolchain().links_as_il())
            fail("cannot find the library " + quote("-l" + name));
        words.push_back("-l" + name);
    }

    std::string find_archive(const std::string& name) const {
        for (const std::string& directory : invocation_.library_directories) {
            std::string path = directory + (name.starts_with(':') ? "/" + name.substr(1) : "/lib" + name + ".a");
            if (inspect(path)) return path;
        }
        return {};
    }

    /// Whether a linker's threads would cost more than they save.
    bool is_small() const {
        constexpr uint64_t small_input = 8 << 20;
        uint64_t total = 0;
        for (const auto& [path, size] : sizes_) total += size;
        return total < small_input;
    }

    Command linker(Link& link, Words inputs) {
        if (link.runtime == Runtime::Tiny) {
            Step& step = link.tiny.emplace(
                Step{Step::Action::Assemble, {}, 1, tool(Role::Assembler), intermediate("runtime.o")});
            name_files(step);
            inputs.push_back(step.output.path);
        }
        if (link.runtime == Runtime::Libc && invocation_.uses_threads)
            append(inputs, installation().expand(installation().toolchain().libc.threads));

        link.response_file = intermediate("arguments");
        Command command = installation().require(Role::Linker, plan_.options.threads == 1 || is_small());
        append(command.words, {"-o", link.output.draft});
        for (const std::string& directory : invocation_.library_directories)
            command.words.push_back(directory.starts_with('=') ? "-L./" + directory : "-L" + directory);
        for (const std::string& directory : installation().library_directories())
            command.words.push_back("-L" + directory);
        Installation::Variables variables = {{"inputs", std::move(inputs)},
                                             {"output_name", {std::string(file_name_of(link.output.path))}}};
        append(command.words, installation().expand(link_line(link.runtime), variables));
        return command;
    }

    const Patterns& link_line(Runtime runtime) {
        constexpr std::string_view runtime_names[] = {"libc", "tiny", "none"};
        std::string prefix = std::string(runtime_names[static_cast<size_t>(runtime)]) + ".";
        const auto& lines = installation().toolchain().link_lines;
        auto line = lines.find(prefix + link_kind(runtime));
        if (line == lines.end() && !invocation_.is_shared) line = lines.find(prefix + "executable");
        if (line == lines.end())
            fail("the toolchain for " + plan_.options.target + " cannot link this: it has no " +
                 quote("link." + prefix + link_kind(runtime)));
        return line->second;
    }

    std::string link_kind(Runtime runtime) {
        if (invocation_.is_shared) return "shared";
        auto may_be_shared = [](const Input& input) {
            return input.language == Language::Library || (input.is_file() && is_shared_library(input.text));
        };
        bool needs_loader = runtime == Runtime::Libc ||
                            std::any_of(invocation_.inputs.begin(), invocation_.inputs.end(), may_be_shared);
        if (invocation_.is_static || !needs_loader || !installation().links_dynamically()) return "static";
        return invocation_.is_pie.value_or(plan_.options.linking != Linking::FixedExecutable) ? "executable" : "no-pie";
    }

    void plan_launch(const Words& program) {
        plan_.program = installation().is_native() ? Command{} : tool(Role::Emulator);
        append(plan_.program->words, program);
    }

    const Invocation& invocation_;
    Stage stage_;
    Plan plan_;
    std::optional<Installation> installation_;
    std::map<Role, Command> tools_;
    std::set<decltype(FileInfo::identity)> input_files_;
    std::map<std::string, uint64_t> sizes_;
    std::set<std::string> output_paths_;
    unsigned intermediates_ = 0;
};

} // namespace

Plan make_plan(const Invocation& invocation) { return Planner(invocation).plan(); }

std::string to_text(const Step& step) {
    if (step.action == Step::Action::RunTool) return to_text(step.tool);
    constexpr std::string_view verbs[] = {"mark", "store", "check", "dump", "rewrite", "compile", "compile"};
    Command names;
    for (const Input& input : step.inputs) names.words.push_back(input.text);
    std::string text = std::string("[").append(verbs[static_cast<size_t>(step.action)]).append(" ");
    text += (step.inputs.empty() ? "the tiny runtime" : to_text(names)) + "]";
    if (step.action == Step::Action::Assemble) return text + " | " + to_text(step.tool);
    return text + (step.output.path.empty() ? "" : " > " + to_text(Command{{step.output.path}}));
}

std::string to_text(const Link& link) {
    return link.tool ? to_text(*link.tool) : "[link as IL] > " + to_text(Command{{link.output.path}});
}

std::string to_text(const Plan& plan) {
    std::string text;
    for (const Step& step : plan.steps) text += to_text(step) + "\n";
    if (plan.link && plan.link->tiny) text += to_text(*plan.link->tiny) + "\n";
    if (plan.link) text += to_text(*plan.link) + "\n";
    if (plan.program) text += to_text(*plan.program) + "\n";
    return text;
}

} // namespace qbecc::driver
