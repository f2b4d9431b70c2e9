// From text to IR and back: diagnostics, encodings, limits, several sources, the pretty-printer and the verifier.
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "analysis/flow.hpp"
#include "ir/verifier.hpp"
#include "parse/reader.hpp"
#include "qbecc/compiler.hpp"
#include "support/sandbox.hpp"

namespace qbecc {
namespace {

using namespace std::string_literals;
using testing::AssertionResult;

AssertionResult contains(const std::string& text, const std::string& piece) {
    return AssertionResult(text.find(piece) != std::string::npos) << '"' << piece << "\" in:\n" << text;
}

std::string repeat(const std::string& piece, size_t count) {
    std::string text;
    while (count-- > 0) text += piece;
    return text;
}

Result check_text(const std::string& text, const Options& options = {}) {
    Source source{"a.ssa", text};
    return check({&source, 1}, options);
}

std::string il_of(const std::vector<Source>& sources, Level level) {
    std::string text;
    Options options;
    options.level = level;
    Result result = emit_il(sources, options, append_to(text));
    EXPECT_TRUE(result) << format_text(result.diagnostics);
    return text;
}

/// A function around some lines.
std::string in_function(const std::string& lines) {
    return "function w $f(w %w, l %l, s %s, d %d) {\n@start\n" + lines + "\n}\n";
}

/// `text` has a `^` before the token that its one diagnostic must mark.
struct Mistake {
    std::string text;
    std::string message;
    std::string replacement{};
};

void expect_one_diagnostic(Mistake mistake, Severity severity) {
    SCOPED_TRACE(mistake.text.substr(0, 300));
    size_t mark = mistake.text.find('^');
    std::string before = mistake.text.substr(0, mark);
    Options options;
    options.warnings = severity == Severity::Warning;
    Result result = check_text(mistake.text.erase(mark, 1), options);
    ASSERT_EQ(result.diagnostics.size(), 1U) << format_text(result.diagnostics);
    const Diagnostic& found = result.diagnostics[0];
    EXPECT_EQ(result.succeeded, severity == Severity::Warning);
    EXPECT_EQ(found.severity, severity);
    EXPECT_EQ(found.place.line, 1 + std::count(before.begin(), before.end(), '\n'));
    EXPECT_EQ(found.place.column, mark - before.rfind('\n'));
    EXPECT_TRUE(contains(found.message, mistake.message));
    EXPECT_EQ(found.replacement, mistake.replacement);
}

TEST(Diagnostics, MarkMistakesInInstructions) {
    const Mistake mistakes[] = {
        {"%x =d add %d, ^1.5\nret 0", "write 'd_1.5'", "d_1.5"},
        {"ret ^0x10", "decimal", "16"},
        {"ret ^1x", "invalid number"},
        {"%x =d copy ^d_x\nret 0", "invalid floating-point"},
        {"^jz %w, @a, @a\n@a\nret 0", "'jnz' with the two labels exchanged"},
        {"^again:\nret 0", "a label is written '@again'"},
        {"%x =^i32 copy 1\nret %x", "unknown type 'i32'", "w"},
        {"call $puts(^$text)\nret 0", "a type comes before each argument", "l $text"},
        {"%x =w ^loadb %l\nret %x", "loadub", "loadub"},
        {"%x =w ^cltw %w, 1\nret %x", "'csltw' if signed", "csltw"},
        {"%x =w ^ceq %w, 1\nret %x", "type of the operands", "ceqw"},
        {"%x =w ^mull %w, 1\nret %x", "did you mean 'mul'", "mul"},
        {"%x =w loadw ^%w\nret %x", "'extsw' or 'extuw'"},
        {"%x =d neg ^%s\nret 0", "'exts'"},
        {"ret ^%d", "'dtosi'"},
        {"%x =^w extsw %w\nret %x", "cannot give a word", "l"},
        {"%x =^b copy 1\nret 0", "no temporaries of type 'b'", "w"},
        {"%x =^sb copy 1\nret 0", "only a call", "w"},
        {"%x =^w blit %l, %l, 1\nret 0", "gives no result"},
        {"^add 1, 2\nret 0", "must be assigned"},
        {"%x =w add 1^\nret 0", "second operand"},
        {"%x =w neg 1, ^2\nret 0", "one operand"},
        {"%x =w load 8^(%l)\nret 0", "end of the line"},
        {"%x =l copy $f ^+ 4\nret 0", "use 'add'"},
        {"^%1 =w copy 1\nret 0", "starts with a letter", "%.1"},
        {"ret 0 ^; done", "a comment starts with '#'"},
        {"ret^\xc2\xa0"
         "0",
         "no-break space"},
        {"call ^puts(l 0)\nret 0", "write '$puts'", "$puts"},
        {"call $puts(^l$f)\nret 0", "space after the type", "l $f"},
        {"call $puts(l ^\"hi\")\nret 0", "defined as data"},
        {"call $g(..., ^...)\nret 0", "only one '...'"},
        {"call $g(env 1, ^env 2)\nret 0", "only one 'env'"},
        {"call $g(^:t %l)\nret 0", "undefined type ':t'"},
        {"%x =l alloc4 ^-4\nret 0", "negative"},
        {"blit %l, %l, ^%w\nret 0", "a constant size"},
        {"^vastart %l\nret 0", "end in '...'"},
        {"%x =l copy thread ^$f\nret 0", "not thread-local"},
        {"%total =w copy 1\nret ^%totl", "did you mean '%total'", "%total"},
        {"%y =w copy ^%x\n%x =w copy 1\nret %y", "used before it is assigned"},
        {"jmp @b\n@a\n%x =w copy 1\n@b\nret ^%x", "never runs"},
        {"^%w =s copy 1\nret 0", "cannot be assigned a single"},
        {"%x =l copy 1\n%y =w loadw ^%x\n%x =w copy 1\nret 0", "is a word"},
        {"ret 0\n@dead\n%x =w add ^%s, 1\nret 0", "is a single"},
        {"jmp ^@lop\n@loop\nret 0", "did you mean '@loop'", "@loop"},
        {"jmp ^@start", "first block"},
        {"@a\n^@a\nret 0", "defined twice"},
        {"ret 0\n^ret 1", "needs a label"},
        {"@a\n%x =w copy 1\n^%y =w phi @start 1\nret 0", "must come before"},
        {"@a\n@b\n%x =w phi ^@start 1\nret 0", "reached from '@a'"},
        {"jnz 1, @a, @b\n@a\n@b\n^%x =w phi @a 1\nret 0", "no value for '@start'"},
        {"jmp @b\n@dead\n@b\n^%x =w phi @start 1\nret 0", "no value for '@dead'"},
        {"@a\n%x =w phi @start 1, ^@start 2\nret 0", "listed twice"},
        {"@a\n%x =l phi @start ^%w\nret 0", "is a word"},
    };
    for (const Mistake& mistake : mistakes)
        expect_one_diagnostic({in_function(mistake.text), mistake.message, mistake.replacement}, Severity::Error);
}

TEST(Diagnostics, MarkMistakesInDefinitions) {
    const Mistake mistakes[] = {
        {"^funtcion $f() {\n@a\nret\n}\n", "did you mean 'function'", "function"},
        {"function $f() {\n^ret\n}\n", "starts with a label"},
        {"function $f() {\n@a\n^}\n", "the last block"},
        {"function $f^(..., w %a) {\n@a\nret\n}\n", "last parameter"},
        {"function $f() {\n^}\n", "at least one block"},
        {"function $f() {\n@a\nret ^0\n}\n", "no result type"},
        {"function $f() {\n@a\nret ^}\n", "end of the line"},
        {"function $f(w %a,^\nw %b) {\n@a\nret\n}\n", "the end of the line"},
        {"function ^$f() {\n@a\nret\n", "ends before the '}'"},
        {"function $f() {\n@a\nret\n^function $g() {\n@a\nret\n}\n", "expected '}'"},
        {"thread ^function $f() {\n@a\nret\n}\n", "only data"},
        {"thread data $t = { w 0 }\nfunction l $f() {\n@a\nret ^$t\n}\n", "is thread-local", "thread $t"},
        {"data $a = { w 1 }\ndata ^$\"a\" = { w 1 }\n", "defined twice"},
        {"data $a = { w ^\"x\" }", "only follow 'b'"},
        {"data $a = { b ^\"x }", "no closing"},
        {"data $a = { w 1 ^w 2 }", "',' or '}'"},
        {"data $a = { ^q 1 }", "one of 'b'"},
        {"data $a = { b \"text\", ^0 }", "each field of data starts with its type"},
        {"data $a = align ^3 { }", "power of two"},
        {"data $a = ^section \".s\" { }", "goes before"},
        {"data ^$\"a\\nb\" = { }", "control character"},
        {"section ^\"a\nb\" data $a = { }", "control character"},
        {"section \"a\" ^section \"b\" data $a = { }", "only one section"},
        {"common data ^$a = { w 1 }", "only zeros"},
        {"section \".bss.x\" data ^$a = { w 0, l $a }", "only zeros"},
        {"type :a = { ^:b }\ntype :b = { w }\ntype :c = { :a }", "undefined type"},
        {"type :pair = { w }\ntype :b = { ^:pari }", "did you mean ':pair'", ":pair"},
        {"type :a = ^{ 8 }", "needs an alignment", "align 8 {"},
        {"type :a = { { w }^, { s } }", "no ','"},
    };
    for (const Mistake& mistake : mistakes) expect_one_diagnostic(mistake, Severity::Error);
}

TEST(Diagnostics, WarnOnlyOnRequest) {
    const std::string callees = "type :big = { l 9 }\nfunction $two(w %a, d %b) {\n@a\nret\n}\n"
                                "function :big $make(...) {\n@a\nret\n}\ndata $datum = { }\n";
    const Mistake mistakes[] = {
        {"^call $two(w 1)\nret 0", "takes 2 arguments, but the call passes 1"},
        {"^call $two(w 1, s 2)\nret 0", "takes 'd' as argument 2"},
        {"^%x =w call $two(w 1, d 2)\nret 0", "returns nothing"},
        {"^call $make(...)\nret 0", "returns ':big'"},
        {"^%x =:big call $make(w 1)\nret 0", "has no '...'"},
        {"^call $datum()\nret 0", "is data"},
        {"jnz %w, @a, @b\n@a\n%x =w copy 1\n@b\nret ^%x", "may be read before it is assigned"},
        {"%x =w add 1, 2, ^3\nret %x", "ignored"},
        {"%x =^w storew 1, %l\nret 0", "junk"},
    };
    for (const Mistake& mistake : mistakes) {
        std::string text = callees + in_function(mistake.text);
        expect_one_diagnostic({text, mistake.message}, Severity::Warning);
        text.erase(text.find('^'), 1);
        EXPECT_TRUE(check_text(text).diagnostics.empty());
        Options strict;
        strict.warnings = strict.warnings_are_errors = true;
        EXPECT_FALSE(check_text(text, strict));
    }
    Options options;
    options.warnings = true;
    std::string sound =
        "call $two(env 0, w 1, d 2)\njnz %w, @a, @b\n@a\n%x =w copy 1\njmp @c\n@b\n%x =w copy 2\n@c\nret %x";
    EXPECT_EQ(format_text(check_text(callees + in_function(sound), options).diagnostics), "");
}

TEST(Diagnostics, ComeInSourceOrderUpToTheCapOnAnyNumberOfThreads) {
    std::string text;
    for (int i = 0; i < 30; ++i)
        text += "export function $f" + std::to_string(i) + "() {\n@a\n" + repeat("call $f29()\n", 400) +
                "oops\nret\n}\n" + "data $d" + std::to_string(i) + " = { q }\n";
    Source source{"a.ssa", text};
    for (unsigned threads : {1, 4}) {
        Options options;
        options.threads = threads;
        std::vector<Diagnostic> found =
            compile({&source, 1}, options, [](std::string_view) { return true; }).diagnostics;
        ASSERT_EQ(found.size(), 21U);
        for (uint32_t i = 0; i < 20; ++i) EXPECT_EQ(found[i].place.line, i / 2 * 406 + (i % 2 == 0 ? 403 : 406));
        EXPECT_TRUE(contains(found.back().message, "too many errors"));
    }
    Options uncapped;
    uncapped.error_limit = 0;
    EXPECT_EQ(check_text(text, uncapped).diagnostics.size(), 60U);
}

TEST(Diagnostics, ShowAnyBytesSafely) {
    std::vector<Diagnostic> found = check_text("data $a = { b \"\xe6\x97\xa5\x1b\xff\", q }").diagnostics;
    EXPECT_TRUE(contains(format_text(found),
                         "\"\xe6\x97\xa5\xef\xbf\xbd\xef\xbf\xbd\", q }\n      | " + repeat(" ", 22) + "^\n"));
    EXPECT_TRUE(contains(format_text(found, true), "\x1b[1;31merror: "));
    EXPECT_EQ(format_json(std::vector<Diagnostic>{{.place = {.file = "a\"\\\n\xff"}, .message = "m"}}),
              "[{\"severity\":\"error\",\"file\":\"a\\\"\\\\\\u000a\xef\xbf\xbd\",\"message\":\"m\",\"notes\":[]}]\n");
    std::string long_line =
        format_text(check_text("data $a = { w" + repeat(" 1", 50000) + ", q" + repeat(" 1", 50000)).diagnostics);
    EXPECT_TRUE(contains(long_line, "a.ssa:1:100016:"));
    EXPECT_LT(long_line.size(), 700U);
}

/// In the manual, a `qbe` block is valid IL unless a `text` or `json` block after it shows what it draws.
TEST(Manual, ShowsWhatTheCheckerSays) {
    for (const char* page : {"docs/diagnostics.md", "docs/il.md"}) {
        std::ifstream file(test::source_path(page));
        std::vector<std::pair<std::string, std::string>> blocks;
        for (std::string line; std::getline(file, line);) {
            if (!line.starts_with("```")) continue;
            blocks.emplace_back(line.substr(3), "");
            while (std::getline(file, line) && line != "```") blocks.back().second += line + '\n';
        }
        ASSERT_FALSE(blocks.empty()) << page;
        Options options;
        options.warnings = true;
        std::vector<Diagnostic> found;
        for (size_t i = 0; i < blocks.size(); ++i) {
            const auto& [language, text] = blocks[i];
            EXPECT_TRUE(language != "json" || text == format_json(found)) << format_json(found);
            if (language != "qbe") continue;
            found = check_text(text, options).diagnostics;
            bool is_shown = i + 1 < blocks.size() && blocks[i + 1].first == "text";
            EXPECT_EQ(format_text(found), is_shown ? blocks[i + 1].second : "") << page;
        }
    }
}

const std::string tidy_program = "# caf\xc3\xa9\ntype :t = { w, d }\nexport data $s = { b \"a\nb\", l $s + 8 }\n\n"
                                 "export function w $f(:t %p, ...) {\n@start\n\t%x =w loadw %p # }\n\tret %x\n}\n";

TEST(Encodings, GiveTheSameProgramHoweverItWasSaved) {
    std::string crlf;
    for (char letter : tidy_program) crlf += letter == '\n' ? "\r\n"s : std::string(1, letter);
    for (const std::string& text : {crlf, "\xef\xbb\xbf" + tidy_program, "\n\n" + tidy_program + "\n \t\n",
                                    tidy_program.substr(0, tidy_program.size() - 1)}) {
        EXPECT_EQ(il_of({{"a.ssa", text}}, Level::O0), tidy_program);
        EXPECT_EQ(il_of({{"a.ssa", text}}, Level::O2), il_of({{"a.ssa", tidy_program}}, Level::O2));
    }
    EXPECT_EQ(check_text("\xef\xbb\xbfoops").diagnostics.at(0).place.column, 1U);
    EXPECT_TRUE(check_text(""));
}

TEST(Encodings, AreNamedWhenTheyCannotBeRead) {
    const std::pair<std::string, std::string> files[] = {
        {"\xff\xfe"
         "d\0a\0"s,
         "UTF-16"},
        {"\0d\0a\0t\0a"s, "UTF-16"},
        {"\xff\xfe\0\0d\0\0\0"s, "UTF-32"},
        {"\177ELF\2\1\1\0\0\0"s, "binary file"},
        {"!<arch>\n", "binary file"},
        {"# a\rdata $a = { }\r", "carriage return"},
    };
    for (const auto& [text, cause] : files) expect_one_diagnostic({'^' + text, cause}, Severity::Error);
}

TEST(Limits, AreRefusedWhereTheyArePassed) {
    std::string nest = "type :t = { w }\n" + repeat("type :t = { :t }\n", 255);
    std::string unions = "type :t = { w }\n" + repeat("type :t = { { :t } { :t } }\n", 16);
    const Mistake mistakes[] = {
        {"data $a = { z ^1099511627777 }", "limit"},
        {"data $a = { z ^18446744073709551617 }", "limit"},
        {"data $a = { z 1099511627776, ^b 1 }", "limit"},
        {"data $a = align ^4194304 { }", "limit"},
        {"type :a = { l 1000000 }\ntype :b = { ^:a 1099511627776 }", "limit"},
        {nest + "type :t = ^{ :t }", "limit"},
        {unions + "type :t = ^{ { :t } { :t } }", "limit"},
        {"type :t = { b 1073741825 }\n" + in_function("call $g(^:t %l)\nret 0"), "limit"},
        {"type :t = align 32 { w }\n" + in_function("call $g(^:t %l)\nret 0"), "limit"},
        {in_function("%p =l alloc4 ^1073741825\nret 0"), "limit"},
        {in_function("blit %l, %l, ^2147483648\nret 0"), "limit"},
        {in_function("call $g(" + repeat("w 1, ", 16384) + "^w 1)\nret 0"), "limit"},
    };
    for (const Mistake& mistake : mistakes) expect_one_diagnostic(mistake, Severity::Error);
}

TEST(Limits, LargeNumbersCostNothing) {
    Source source{"a.ssa", "type :t = { l 100000000000 }\nexport data $a = { b 1, z 1000000000000 }\n"
                           "export function $f(l %p, l %q) {\n@a\nblit %p, %q, 2000000000\nret\n}\n"};
    std::string assembly;
    EXPECT_TRUE(compile({&source, 1}, {}, append_to(assembly)));
    EXPECT_LT(assembly.size(), 4000U);
}

std::string bytes_of(const std::string& items) {
    Source source{"a.ssa", "data $a = { " + items + " }"};
    ModuleReader reader({&source, 1});
    EXPECT_TRUE(reader.check()) << format_text(reader.diagnostics());
    return reader.module().data_bytes;
}

TEST(Constants, AreReadAsQbeReadsThem) {
    EXPECT_EQ(bytes_of("b 300 -1 010, h 65537"), "\x2c\xff\x0a\x01\0"s);
    EXPECT_EQ(bytes_of("l 18446744073709551617"), bytes_of("l 1"));
    EXPECT_EQ(bytes_of(R"(b "\n\v\\\"\a\1011\8\777\x141\X4g#")"), "\n\v\\\"aA1\x08\xff"
                                                                  "A\x04g#");
    EXPECT_EQ(bytes_of("s s_.5 s_5. s_+1 s_1E+2 s_0x1.8p1 s_-0"),
              bytes_of("w 1056964608 1084227584 1065353216 1120403456 1077936128 2147483648"));
    EXPECT_EQ(bytes_of("s s_inf s_-INFINITY s_nan s_-nan"), bytes_of("w 2139095040 4286578688 2143289344 4290772992"));
    EXPECT_EQ(bytes_of("d d_1e999 d_-1e-999 d_0.001e312 d_0x1p99999 d_4.9e-324"),
              bytes_of("d d_inf d_-0 d_inf d_inf 1"));
    EXPECT_EQ(bytes_of("s s_1.00000005960464477539062500000001"), bytes_of("w 1065353217")) << "rounded once";
}

TEST(Sources, KeepPrivateNamesApartAndMeetThroughExports) {
    std::string il =
        il_of({{"a", "type :t = { w }\ndata $x = { w 1 }\ndata $puts = { w 2 }\nexport data $a = { l $x $b }"},
               {"b", "type :t = { d }\ndata $x = { w 3 }\nexport data $b = { l $x $puts }"}},
              Level::O0);
    EXPECT_TRUE(contains(il, "$a = align 8 { l $x, l $b }"));
    EXPECT_TRUE(contains(il, "$b = align 8 { l $x.1, l $puts }"));
    EXPECT_TRUE(contains(il, "data $puts.1 ="));
    EXPECT_EQ(il_of({{"joined", il}}, Level::O0), il);
    il = il_of({{"a", "data $x = { w 1 }"}, {"b", "export data $b = { l $x }", Source::Kind::Continuation}}, Level::O2);
    EXPECT_TRUE(contains(il, "data $x ="));
}

TEST(Sources, MayNotBothExportANameUnlessItIsCommon) {
    std::vector<Source> sources{{"a", "export data $x = { }"}, {"b", "export data $x = { }"}};
    Diagnostic error = check(sources).diagnostics.at(0);
    EXPECT_EQ(error.place.file, "b");
    EXPECT_EQ(error.notes.at(0).place.file, "a");
    EXPECT_EQ(il_of({{"a", "common data $x = align 16 { z 4 }"}, {"b", "common data $x = { z 9 }"}}, Level::O2),
              "export common data $x = align 16 { z 9 }\n");
}

TEST(Sources, LibrariesSupplyOnlyWhatIsLackingAndUsed) {
    std::vector<Source> sources{
        {"a",
         "export data $main = { l $used $outside }\nexport data $own = { b 1 }",
         Source::Kind::Program,
         {"wanted"},
         {"outside"}},
        {"lib",
         "export data $used = { l $own }\nexport data $own = { b 2 }\nexport data $unused = { l $missing }\n"
         "export data $wanted = { }\nexport data $outside = { }",
         Source::Kind::Library}};
    for (Level level : {Level::O0, Level::O2})
        EXPECT_EQ(il_of(sources, level),
                  "export data $main = align 8 { l $used, l $outside }\nexport data $own = align 8 { b 1 }\n"
                  "export data $used = align 8 { l $own }\nexport data $wanted = align 8 { }\n");
    std::string undefined;
    for (const LinkSymbol& symbol : list_symbols(sources))
        if (symbol.kind == LinkSymbol::Kind::Undefined) undefined += symbol.name;
    EXPECT_EQ(undefined, "outside");
}

TEST(PrettyPrinter, KeepsNamesAndCommentsAndSettlesAtOnce) {
    std::string untidy = "type :t={{w}{b 2}}"
                         " data $a={l $a+8,\n\n\n  b \"x  y\",}\nexport\nfunction :t $f( w%a , ... )\n{ @s   # first\n"
                         "  # own line\n%r=:t call $f( w 1,...,d d_1e3 )\nret %r\n} dbgfile \"f\" data $b = { }";
    std::string tidy = "type :t = { { w } { b 2 } }\ndata $a = { l $a + 8,\n\n\tb \"x  y\", }\n"
                       "export function :t $f(w %a, ...) {\n@s # first\n\t# own line\n"
                       "\t%r =:t call $f(w 1, ..., d d_1e3)\n\tret %r\n}\n\ndbgfile \"f\"\ndata $b = { }\n";
    EXPECT_EQ(il_of({{"a", untidy}}, Level::O0), tidy);
    EXPECT_EQ(il_of({{"a", tidy}}, Level::O0), tidy);
}

TEST(Parser, SurvivesDamagedText) {
    std::string program = tidy_program +
                          "function l $g(w %n) {\n@a\n%p =l alloc8 8\n@b\n%i =l phi @a 0, @b %j\n"
                          "%j =l add %i, $s\n%n =w call $f(:t %p, ..., d d_1)\njnz %n, @b, @c\n@c\nret %j\n}\n";
    std::mt19937 random(1);
    int accepted = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string text = program;
        text.replace(random() % text.size(), random() % 4, program.substr(random() % program.size(), random() % 12));
        Source source{"a.ssa", text};
        Options options;
        options.verify = options.warnings = true;
        Result result = compile({&source, 1}, options, [](std::string_view) { return true; });
        accepted += result.succeeded;
        ASSERT_TRUE(result || result.diagnostics.at(0).place.line != 0) << text << format_text(result.diagnostics);
    }
    EXPECT_GT(accepted, 100);
}

TEST(Dominators, AreTheBlocksThatNoPathAvoids) {
    std::mt19937 random(1);
    for (int round = 0; round < 400; ++round) {
        Function function;
        uint32_t count = 2 + random() % 14;
        for (uint32_t i = 0; i < count; ++i) function.add_block();
        for (uint32_t i = 0; i < 2 * count; ++i)
            function.add_edge(Block(i / 2), Block(static_cast<uint32_t>(1 + random() % (count - 1))));
        Flow flow;
        flow.attach(function);
        for (Block avoided : flow.order().blocks) {
            std::vector<Block> reached(avoided != Function::entry, Function::entry);
            for (size_t i = 0; i < reached.size(); ++i)
                for (Edge edge : function.successors(reached[i]))
                    if (edge.block != avoided && std::ranges::count(reached, edge.block) == 0)
                        reached.push_back(edge.block);
            for (Block block : flow.order().blocks)
                ASSERT_EQ(flow.dominators().dominates(avoided, block), std::ranges::count(reached, block) == 0)
                    << round;
        }
    }
}

/// What the verifier says of a small diamond after `damage`.
template <class Damage> std::string verdict(Damage damage) {
    Source source{"a.ssa", in_function("jnz %w, @a, @b\n@a\n%x =w add %w, 1\n@b\n%y =w phi @start 0, @a %x\nret %y")};
    ModuleReader reader({&source, 1});
    Function function;
    EXPECT_TRUE(reader.parse_function(reader.find_symbol("f"), function));
    damage(function, function.first(Block{1}), function.terminator(Block{2}));
    try {
        verify_function(function, reader.module(), "damage");
    } catch (const InternalError& error) {
        return error.message;
    }
    return "valid";
}

TEST(Verifier, FindsEachKindOfDamage) {
    EXPECT_EQ(verdict([](Function&, Value, Value) {}), "valid");
    EXPECT_TRUE(contains(verdict([](Function& f, Value add, Value ret) { f.operands(ret)[0] = add; }), "dominate"));
    EXPECT_TRUE(contains(verdict([](Function& f, Value add, Value) { f[add].args[1] = add; }), "dominate"));
    EXPECT_TRUE(contains(verdict([](Function& f, Value add, Value) { f.remove(add); }), "removed"));
    EXPECT_TRUE(contains(verdict([](Function& f, Value, Value ret) { f.remove(ret); }), "terminator"));
    EXPECT_TRUE(
        contains(verdict([](Function& f, Value add, Value) { f[add].args[1] = f.constant(Type::Long, 1); }), "type"));
    EXPECT_TRUE(contains(verdict([](Function& f, Value, Value) { f.remove_edge(Block{0}, 0); }), "successors"));
    EXPECT_TRUE(
        contains(verdict([](Function& f, Value, Value) { f.keep_only_successor(Block{0}, 1); }), "unreachable"));
}

} // namespace
} // namespace qbecc
