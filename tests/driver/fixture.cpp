#include "driver/fixture.hpp"

#include <algorithm>

namespace qbecc::test {

Driver::Driver() {
    write("hello.ssa", hello_il);
    write("seven.ssa", seven_il);
    write("main.ssa", calls_seven_il);
    write("bad.ssa", bad_il);
}

Outcome Driver::attempt(Words arguments, Launch launch) const {
    launch.environment.insert(launch.environment.begin(), "TMPDIR=" + root());
    Outcome outcome = qbecc(std::move(arguments), launch);
    EXPECT_EQ(run({"find", ".", "-name", "*qbecc-*"}).out, "") << "temporary files are left";
    return outcome;
}

std::string Driver::succeeds(const Words& arguments, const Launch& launch) const {
    SCOPED_TRACE(testing::PrintToString(arguments));
    Outcome outcome = attempt(arguments, launch);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
}

std::string Driver::fails(const Words& arguments, std::string_view message, const Launch& launch) const {
    SCOPED_TRACE(testing::PrintToString(arguments).substr(0, 200));
    Words before = files();
    Outcome outcome = attempt(arguments, launch);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_CONTAINS(outcome.err, message);
    EXPECT_EQ(files(), before);
    return outcome.err;
}

std::string Driver::plan(Words arguments, const Launch& launch) const {
    arguments.insert(arguments.begin(), "-###");
    Outcome outcome = attempt(arguments, launch);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
}

Outcome Driver::shell(const std::string& script) const {
    return run({"sh", "-c", "PATH=$0:$PATH\n" + script, build_path("bin")}, {.environment = {"TMPDIR=" + root()}});
}

Words Driver::new_files() const {
    Words names = files();
    for (const char* name : {"hello.ssa", "seven.ssa", "main.ssa", "bad.ssa"}) std::erase(names, name);
    return names;
}

bool Driver::can(std::string_view triple, std::string_view ability) const {
    std::string listing = qbecc({"--list-targets"}).out;
    size_t start = listing.find(std::string(triple) + " (");
    return start != std::string::npos && contains(listing.substr(start, listing.find('\n', start) - start), ability);
}

std::string Driver::with_tool(const std::string& role, const std::string& script) const {
    write(role + ".sh", "#!/bin/sh\n" + script + "\n", true);
    write(role + ".toml", "inherit = '" + host() + "'\n[" + role + "]\nprogram = './" + role + ".sh'\n");
    return "--toolchain=" + role + ".toml";
}

std::string Driver::host() const {
    std::string line = qbecc({"-dumpmachine"}).out;
    return line.substr(0, line.find('\n'));
}

std::string large_il(unsigned functions) {
    std::string text;
    for (unsigned number = 0; number < functions; ++number)
        text += "export function w $function_with_a_long_name_" + std::to_string(number) +
                "(w %x) {\n@start\n\t%y =w call $abs(w %x)\n\t%z =w add %x, %y\n\tret %z\n}\n";
    return text;
}

} // namespace qbecc::test
