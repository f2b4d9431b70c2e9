// Each test has an empty folder, and runs the real qbecc in it. Temporary files go there too, so a leak shows.
#pragma once

#include <gtest/gtest.h>

#include "support/sandbox.hpp"

namespace qbecc::test {

constexpr const char* hello_il = "data $text = { b \"hello\", b 0 }\n"
                                 "export function w $main() {\n@start\n\tcall $puts(l $text)\n\tret 0\n}\n";
constexpr const char* seven_il = "export function w $seven() {\n@start\n\tret 7\n}\n";
constexpr const char* calls_seven_il = "export function w $main() {\n@start\n\t%n =w call $seven()\n\tret %n\n}\n";
constexpr const char* bad_il = "export function w $bad() {\n@start\n\t%x =w frob 1\n\tret %x\n}\n";

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

#define EXPECT_CONTAINS(text, part) EXPECT_PRED2(contains, text, part)
#define EXPECT_LACKS(text, part) EXPECT_FALSE(contains(text, part)) << (text)

class Driver : public testing::Test, public Sandbox {
public:
    /// Writes hello.ssa, seven.ssa, main.ssa (which calls `$seven`) and bad.ssa.
    Driver();

    Outcome attempt(Words arguments, Launch launch = {}) const;
    /// Expects silence on standard error, and gives standard output.
    std::string succeeds(const Words& arguments, const Launch& launch = {}) const;
    /// Expects status 1, the message, and no new file. Gives standard error.
    std::string fails(const Words& arguments, std::string_view message, const Launch& launch = {}) const;
    /// What `-###` prints.
    std::string plan(Words arguments, const Launch& launch = {}) const;
    /// Runs a script of `sh`, in which `qbecc` is the program under test.
    Outcome shell(const std::string& script) const;

    /// The files that the test has not started with.
    Words new_files() const;
    /// Whether `--list-targets` gives the target this ability, such as `run` or `use libc`.
    bool can(std::string_view triple, std::string_view ability) const;
    /// Writes the script `ROLE.sh`, and gives the option for a toolchain that has it in that role.
    std::string with_tool(const std::string& role, const std::string& script) const;

    std::string host() const;
};

/// Enough functions to fill a pipe with assembly, and to start threads.
std::string large_il(unsigned functions = 6000);

} // namespace qbecc::test
