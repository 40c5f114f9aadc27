// Each numbered rule of each op, and each limit, refuses something.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "semantics/ir/op_def.h"
#include "tests/semantics/refusal.h"

namespace truetile::test {
namespace {

// The op stands on line 10.
std::string InKernel(std::string_view op) {
  return StrCat(R"(kir 1
      kernel @k(%view: inout f32[4, 4], %flags: inout bool[4, 4]) {
        %f = undef dtype=f32 shape=[4, 4]
        %i = undef dtype=i32 shape=[4, 4]
        %b = undef dtype=bool shape=[4, 4]
        %f_row = undef dtype=f32 shape=[4]
        %i_row = undef dtype=i32 shape=[4]
        %long = undef dtype=i64 shape=[4, 4]
        %rows = domain 0, 4 source=0
      )",
                op, "\n}");
}

// For each op, what follows its name in a use that breaks C1, in one that breaks C2, and so on.
std::map<std::string_view, std::vector<std::string_view>> Violations() {
  std::map<std::string_view, std::vector<std::string_view>> uses{
      {"not", {"%f"}},
      {"compare", {"%f, %i is=eq"}},
      {"select", {"%b, %f, %i", "%i, %f, %f"}},
      {"bitcast", {"%f to=f16"}},
      {"undef", {"dtype=f32 shape=[1] scalar=true"}},
      {"iota", {"dtype=f32 shape=[4] axis=0", "dtype=i32 shape=[4] axis=1"}},
      {"broadcast", {"%f shape=[4, 8]"}},
      {"reshape", {"%f shape=[15]"}},
      {"transpose", {"%f order=[0, 0]"}},
      {"concat", {"[] axis=0", "[%f] axis=2", "[%f, %i] axis=0"}},
      {"reduce", {"%f, 4 by=sum axis=-1", "%b, 4 by=sum axis=0"}},
      {"arg_reduce", {"%f, 4 by=max axis=2", "%b, 4 by=max axis=0"}},
      {"scan", {"%f by=sum axis=2", "%b by=sum axis=0"}},
      {"contract", {"%f, %f_row, 4 to=f32", "%long, %i, 4 to=i64", "%f, %f, 4, %f to=f16"}},
      {"extract", {"%f, [0], [1, 1] shape=[1, 1]", "%f, [0, 0], [1, 1] shape=[1]"}},
      {"insert", {"%f, %f, [0, 0], [1]", "%f, %f_row, [0, 0], [1, 1]"}},
      {"element", {"%f, [0]"}},
      {"gather", {"%f, %i axis=2", "%f, %i_row axis=0"}},
      {"scatter",
       {"%f, %i, %f, [4, 4] axis=2", "%f, %i_row, %f_row, [4, 4] axis=0",
        "%f, %i, %i, [4, 4] axis=0", "%f, %i, %f, [4] axis=0",
        "%b, %i, %b, [4, 4] axis=0 update=add"}},
      {"sort", {"%f, %f"}},
      {"merge", {"%f, %i_row lengths=[4]", "%f, %i lengths=[5, -1]"}},
      {"random",
       {"[u32(0)], [] shape=[4]",
        "[u32(0), u32(0)], [u32(0), u32(0), u32(0), u32(0)] shape=[4] rounds=8"}},
      {"alloc", {"[4], i32(0) dtype=f32"}},
      {"dim", {"%view axis=2"}},
      {"view.slice", {"%view, [0, 0], [1]"}},
      {"view.transpose", {"%view order=[0]"}},
      {"load", {"%view, [0], [1, 1] shape=[1, 1]", "%view, [0, 0], [1, 1] shape=[1]"}},
      {"store",
       {"%view, %f, [0], [4, 4]", "%view, %i, [0, 0], [4, 4]", "%view, %f_row, [0, 0], [1, 4]",
        "%flags, %b, [0, 0], [4, 4] update=max"}},
      {"load.scalar", {"%view, [0]"}},
      {"store.scalar", {"%view, f32(0), [0]", "%view, i32(0), [0, 0]"}},
      {"store.signal", {"%view, f32(0), [0]", "%view, i32(0), [0, 0]", "%view, f32(0), [0, 0]"}},
      {"wait", {"%view, f32(0), [0]", "%view, i32(0), [0, 0]", "%view, f32(0), [0, 0]"}},
      {"dispatch", {"0 ranks=2 { yield 0 }", "0 ranks=2 { dispatch 1 ranks=2 {} }"}},
      {"host.call", {R"([%f] name="f" directions="r")"}},
      {"load.gather", {"%view, [%i, %i_row], [4, 4]", "%view, [%i, %i], [4, 4], %i"}},
      {"atomic",
       {"%view, %i, [%i, %i] update=add", "%view, %f, [%i] update=add",
        "%view, %f, [%i, %i], %i update=replace", "%view, %f, [%i, %i] update=xor"}},
      {"domain", {"0, 4 source=-1"}},
      {"indices", {"%rows source=1"}},
      {"histogram", {"%f shape=[4] to=i32", "%i, %i shape=[4] to=i32"}},
      {"quantize", {"%f"}},
      {"quantized_dot", {"%f, %f"}},
      {"random.bits", {"%long, %long"}},
      {"require", {R"(%i code=out-of-bounds message="")"}},
      {"parallel", {"1 {}", "1 { (%n: index) barrier }"}},
      {"store.scatter",
       {"%view, %f, [%i], [4, 4]", "%view, %i, [%i, %i], [4, 4]", "%view, %f_row, [%i, %i], [4, 4]",
        "%flags, %b, [%i, %i], [4, 4] update=min"}},
      {"for", {"0, 1, 1 {}", "0, 1, 1, [0] { (%n: index, %x: index) yield %f }"}},
      {"while", {"[0] { yield bool(0) } { yield 0 }", "{ yield 0 } {}"}},
      {"if", {"1 {} {}", "bool(1) { yield %f } { yield %i }"}},
      {"launch",
       {"1, [%f] { (%n: index) }", "1 {}",
        "1 { (%n: index) if bool(1) { dispatch 0 ranks=1 {} } {} }"}},
  };
  for (const char* op : {"add", "sub", "mul", "rem.floor", "rem.trunc", "max", "min", "pow"}) {
    uses[op] = {"%b, %b", "%f, %f_row"};
  }
  for (const char* op : {"div", "max.num", "min.num"}) uses[op] = {"%i, %i", "%f, f32(1)"};
  for (const char* op : {"fold", "fold.scan"}) {
    uses[op] = {"[%f], [%f_row] axis=2 {}", "[%f], [%f_row] axis=0 { load.scalar %view, [0, 0] }",
                "[%f], [%f] axis=0 {}", "[%f], [%f_row] axis=0 {}"};
  }
  uses["region.fold"] = {"[], [] axis=0 {} {}", "[%f], [%rows] axis=0 {} {}",
                         "[%f], [] axis=0 { (%p: f32[4, 4]) } {}",
                         "[%f], [] axis=0 { (%p: f32[?, 4]) } { yield 0 }"};
  uses["region.scan"] = {
      "[], [] axis=0 axes=[] {} {} {} {}",
      "[%f], [], [%view] axis=0 axes=[] {} {} {} {}",
      "[%f], [] axis=0 axes=[] {} {} {} {}",
      "[%f], [] axis=0 axes=[] { (%p: f32[?, 4]) } { yield 0 } {} {}",
      "[%f], [] axis=0 axes=[] { (%p: f32[?, 4]) } {} { yield 0 } {}",
      "[%f], [] axis=0 axes=[1] { (%p: f32[?, 4]) } {} {} { (%q: f32[?, 4]) yield %q }"};
  for (const char* op : {"div.floor", "div.trunc", "and", "or", "xor", "shl", "shr"}) {
    uses[op] = {"%f, %f", "%i, %long"};
  }
  for (const char* op : {"neg", "abs"}) uses[op] = {"%b"};
  for (const char* op : {"sqrt", "rsqrt", "exp", "log", "sin", "cos", "tanh", "erf", "exp2",
                         "log1p", "lgamma", "asin", "erfc", "i0", "sigmoid", "floor"}) {
    uses[op] = {"%i"};
  }
  return uses;
}

void ExpectRefusal(const std::string& op, ErrorKind kind, const std::string& phrase) {
  const Error error = Refusal(InKernel(op)).value_or(Error(ErrorKind::kInternal, "it is accepted"));
  const std::string message = error.what();
  EXPECT_EQ(error.kind(), kind) << op << ": " << message;
  EXPECT_TRUE(message.starts_with("test.kir:10:")) << op << ": " << message;
  EXPECT_NE(message.find(phrase), std::string::npos) << op << ": " << message;
}

using RuleName = std::pair<std::string, size_t>;

// From the op table, so that a new rule fails here until it has a violation.
std::vector<RuleName> AllRules() {
  std::vector<RuleName> rules;
  for (const OpGroup& group : OpTable()) {
    for (const OpDef& def : group.ops) {
      for (size_t i = 1; i <= def.rules.size(); ++i) rules.emplace_back(def.name, i);
    }
  }
  return rules;
}

class EachRule : public testing::TestWithParam<RuleName> {};

TEST_P(EachRule, RefusesItsViolation) {
  const auto& [op, number] = GetParam();
  const std::vector<std::string_view> uses = Violations()[op];
  ASSERT_LE(number, uses.size()) << "this rule needs a violation";
  ExpectRefusal(StrCat(op, ' ', uses[number - 1]), ErrorKind::kInvalidIr,
                StrCat("(C", number, ')'));
}

INSTANTIATE_TEST_SUITE_P(Verifier, EachRule, testing::ValuesIn(AllRules()), [](const auto& rule) {
  std::string name = StrCat(rule.param.first, "_C", rule.param.second);
  std::ranges::replace(name, '.', '_');
  return name;
});

TEST(Verifier, RefusesMalformedOps) {
  for (const auto& [op, phrase] : std::map<std::string, std::string>{
           {"frobnicate %f", "no op named 'frobnicate'"},
           {"add %f", "takes 2 operands"},
           {"add [%f, %f], %f", "must be one value"},
           {"neg %view", "a scalar or a tile"},
           {"gather %f, %f axis=0", "a tile of integers"},
           {"element %f, [0, i32(0)]", "an index"},
           {"dim 0 axis=0", "a tile or a view"},
           {"neg %rows", "a scalar or a tile"},
           {"subregion %i_row, 0, 1", "a domain"},
           {"%x: domain(1) = subregion %rows, 0, 1", "gives domain(0)"},
           {"for 0, 1, 1, [%rows] { (%n: index, %d: domain(1)) yield %d }", "(C1)"},
           {"undef dtype=f32 shape=[?]", "needs one index"},
           {"parallel 1 { (%n: index) }", "outside any launch"},
           {"neg %f {}", "takes 0 regions"},
           {"neg %f axis=0", "no attribute 'axis'"},
           {"cast %f", "needs the attribute to"},
           {"cast %f to=f16 to=f16", "given twice"},
           {"cast %f to=f16 round=nearest", "one of even"},
           {"undef dtype=f32 shape=[-1]", "cannot be negative"},
           {"%f = neg %f", "defined twice"},
           {"neg %missing", "not defined"},
           {"%x, %y = neg %f", "gives 1 results"},
           {"%x: f32[4] = neg %f", "gives f32[4, 4]"},
           {"if bool(1) { %x = neg %f } { neg %x }", "outside the region"},
           {"neg i8(128)", "a value of i8"},
           {"neg u8(256)", "a value of u8"},
           {"barrier", "outside any launch"},
           {"yield %f", "a kernel yields nothing"},
       }) {
    ExpectRefusal(op, ErrorKind::kInvalidIr, phrase);
  }
}

std::string Repeat(std::string_view text, int64_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

// `op_of(size)` must be accepted at the limit, and refused past it.
template <class OpOf>
void ExpectLimit(int64_t limit, OpOf op_of) {
  EXPECT_FALSE(Refusal(InKernel(op_of(limit))));
  ExpectRefusal(op_of(limit + 1), ErrorKind::kUnsupported, StrCat(limit));
}

TEST(Limits, Rank) {
  ExpectLimit(kMaxRank, [](int64_t n) { return "undef dtype=u8 shape=[" + Repeat("1,", n) + "]"; });
  ExpectLimit(kMaxRank, [](int64_t n) { return "alloc [" + Repeat("1,", n) + "] dtype=u8"; });
}

TEST(Limits, Nesting) {
  ExpectLimit(kMaxNesting, [](int64_t n) { return Repeat("if bool(1) {", n) + Repeat("} {}", n); });
}

TEST(Limits, TileElements) {
  ExpectLimit(kMaxTileElements, [](int64_t n) { return StrCat("undef dtype=u8 shape=[", n, ']'); });
  ExpectRefusal(StrCat("undef dtype=u8 shape=", Dims{0, INT64_MAX, INT64_MAX}),
                ErrorKind::kUnsupported, "past the limit");
}

}  // namespace
}  // namespace truetile::test
