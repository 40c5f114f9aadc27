// The stated limits. Input past one of them is refused before any work is done.
#pragma once

#include <cstdint>

namespace truetile {

inline constexpr int kMaxRank = 8;
inline constexpr int kMaxNesting = 64;
inline constexpr int64_t kMaxTileElements = int64_t{1} << 26;
inline constexpr int64_t kMaxBufferBytes = int64_t{1} << 36;
inline constexpr int64_t kMaxBlocks = int64_t{1} << 24;
inline constexpr int64_t kMaxWaitingBlocks = 4096;
inline constexpr int kMaxThreads = 1024;

}  // namespace truetile
