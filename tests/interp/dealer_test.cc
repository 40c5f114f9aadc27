// The order in which blocks go to threads, which no kernel's result shows.
#include "interp/exec/dealer.h"

#include <gtest/gtest.h>

#include "tests/interp/support/draft.h"

namespace truetile::test {
namespace {

using interp::Course;
using interp::Dealer;
using interp::Share;

// Launches that each read one buffer and write another.
class Pipeline {
 public:
  Pipeline() {
    const interp::Slot view{.kind = TypeKind::kView};
    body_.captures = {{.outer = view}, {.outer = view, .is_written = true, .is_read = false}};
  }

  void Add(int64_t blocks, int64_t from, int64_t to) {
    launches_.push_back({.body = &body_,
                         .blocks = blocks,
                         .views = {ViewOf(from), ViewOf(to)},
                         .written = {ViewOf(to).buffer.get()}});
  }
  Course MakeCourse() { return {launches_, dependences_}; }

 private:
  interp::View ViewOf(int64_t number) {
    std::shared_ptr<interp::Buffer>& buffer = buffers_[number];
    if (!buffer) {
      buffer =
          std::make_shared<interp::Buffer>("", DType::kU8, Dims{1}, interp::kDefined, false, 0);
    }
    return {buffer, buffer->elements()};
  }

  interp::Routine body_;
  std::unordered_map<int64_t, std::shared_ptr<interp::Buffer>> buffers_;
  std::vector<interp::Launch> launches_;
  interp::Dependences dependences_;
};

TEST(Dealer, AnIdleThreadGoesPastALaunchThatMustWait) {
  Pipeline pipeline;
  pipeline.Add(1, 0, 1);
  pipeline.Add(3, 1, 2);
  pipeline.Add(2, 0, 3);
  const Course course = pipeline.MakeCourse();
  Dealer dealer(course, 2);
  EXPECT_EQ(dealer.DealFirst(0, {}).end, 2);  // with the block that can only follow it
  EXPECT_TRUE(dealer.DealFirst(0, {}).empty());
  EXPECT_EQ(dealer.DealFurther(0, {}).next, 4);
  EXPECT_EQ(dealer.DealFurther(0, {}).next, 5);
  EXPECT_TRUE(dealer.DealFurther(1, {}).empty());
  EXPECT_EQ(dealer.DealFirst(1, {}).next, 2);
}

TEST(Dealer, EachBlockIsDealtOnceAndInTime) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Pipeline pipeline;
    for (int64_t left = random.Between(1, 30); left > 0; --left) {
      pipeline.Add(random.Pick({1, 1, 2, 40}), random.Below(9), random.Below(9));
    }
    const Course course = pipeline.MakeCourse();
    Dealer dealer(course, 2);
    std::vector<int> deals(course.length());
    std::array<int64_t, 2> ends{};
    for (int64_t turn = 0; turn < course.length();) {
      const interp::Pace pace{course.LegOf(0).launch.body, random.Pick({16, 1 << 20})};
      const bool is_first = random.OneIn(2);
      const Share share = is_first ? dealer.DealFirst(turn, pace) : dealer.DealFurther(turn, pace);
      ASSERT_FALSE(is_first && share.empty() && deals[turn] == 0);
      if (!share.empty()) {
        ASSERT_LE(course.LegOf(share.next).EarliestTurn(share.next), turn);
        ASSERT_GE(share.next, std::exchange(ends[is_first ? 0 : 1], share.end));
      }
      for (int64_t number = share.next; number < share.end; ++number) ASSERT_EQ(deals[number]++, 0);
      if (deals[turn] > 0 && random.OneIn(2)) ++turn;
    }
    EXPECT_EQ(dealer.first(), course.length());
  }
}

}  // namespace
}  // namespace truetile::test
