#include "interp/checks/directions.h"

namespace truetile::interp {
namespace {

Note Declaration(const Buffer& buffer) {
  return {buffer.name() + " is declared", buffer.parameter()->location};
}

// Sets the bits of the elements between two bytes.
void Mark(const Buffer& buffer, int64_t begin, int64_t end, Mask& mask) {
  const int64_t size = ByteSize(buffer.elements().dtype);
  mask.resize(((buffer.size() / size) + 7) / 8);
  int64_t first = begin / size;
  int64_t stop = end / size;
  const auto set = [&](int64_t i) { mask[i / 8] |= 1U << (i % 8); };
  while (first < stop && first % 8 != 0) set(first++);
  while (first < stop && stop % 8 != 0) set(--stop);
  std::fill(mask.begin() + (first / 8), mask.begin() + (stop / 8), 0xFF);
}

}  // namespace

void DirectionCheck::OnAccess(const Access& access, const Actor& actor) {
  const Parameter* const parameter = access.buffer->parameter();
  if (parameter == nullptr) return;
  if (parameter->direction == Direction::kIn && Modifies(access.kind)) {
    CheckInputWrite(access, actor);
  }
  if (parameter->direction == Direction::kOut && access.kind != AccessKind::kWrite) {
    CheckOutputRead(access, actor);
  }
}

void DirectionCheck::CheckInputWrite(const Access& write, const Actor& actor) {
  // A device copies back only a parameter that a task names directly. A store through a view still
  // serves the rest of the kernel; if nothing there reads it, it was meant for the caller.
  const bool is_used = program_.IsLoadedAfter(*write.buffer->parameter(), write.op);
  const Severity severity =
      write.names_parameter || is_used ? Severity::kWarning : Severity::kError;
  const LocationId location = program_.op(write.op).location;
  if (findings_.Has(codes::kWriteToInput, severity, location)) return;
  // Storing back what is there is an idiom for ordering tasks, and loses nothing.
  bool changes = false;
  write.ForEachOffset(
      [&](int64_t offset, const Dims& at) { changes = changes || write.Changes(offset, at); });
  if (!changes) return;
  const std::string& name = write.buffer->name();
  findings_.Add(
      {.code = codes::kWriteToInput,
       .severity = severity,
       .message = StrCat(name, write.names_parameter
                                   ? " is an input, but the kernel writes it; the store is kept"
                                   : " is an input, but the kernel writes it through a view; a "
                                     "device would not copy the store back"),
       .label = "writes " + write.Describe(),
       .notes = {Declaration(*write.buffer)},
       .help = StrCat("declare ", name, " as InOut, or as Out if the kernel never reads it"),
       .location = location},
      actor);
}

void DirectionCheck::CheckOutputRead(const Access& read, const Actor& actor) {
  const Buffer& buffer = *read.buffer;
  const LocationId location = program_.op(read.op).location;
  if (findings_.Has(codes::kOutShouldBeInOut, Severity::kWarning, location) ||
      !read.AnyStrip([&](const Strip& strip) { return !buffer.written().ContainsAll(strip); })) {
    return;
  }
  findings_.Add({.code = codes::kOutShouldBeInOut,
                 .severity = Severity::kWarning,
                 .message = StrCat(buffer.name(), " is declared Out, but the kernel uses what the ",
                                   "caller put in it; it acts as InOut"),
                 .label = (Modifies(read.kind) ? "updates " : "reads ") + read.Describe(),
                 .notes = {Declaration(buffer)},
                 .help = StrCat("declare ", buffer.name(), " as InOut, or write it first"),
                 .location = location},
                actor);
}

Mask DirectionCheck::CheckDefined(const Buffer& buffer) {
  Mask undefined;
  std::map<Origin, std::pair<Extent, Origin>> by_store;
  for (const auto& [begin, run] : buffer.taint().runs()) {
    Mark(buffer, begin, run.end, undefined);
    auto& entry = by_store.try_emplace(run.store, Extent(), run.origin).first->second;
    entry.first.Add({begin, run.end - begin}, ByteSize(buffer.elements().dtype));
  }
  for (const auto& [store, entry] : by_store) {
    findings_.Add({.code = codes::kUndefinedValue,
                   .message = StrCat("an undefined value reaches the output ", buffer.name()),
                   .label = "leaves undefined values in " + entry.first.Describe(buffer),
                   .notes = {DescribeOrigin(program_, entry.second)},
                   .help = "write or pad those elements before they are used, or do not store them",
                   .location = program_.op(store).location});
  }
  return undefined;
}

Mask DirectionCheck::CheckWritten(const Buffer& buffer) {
  const ByteSet& written = buffer.written();
  if (!buffer.is_output() || written.full()) return {};
  Mask unwritten;
  const Extent extent = Complement(
      written, buffer, [&](int64_t begin, int64_t end) { Mark(buffer, begin, end, unwritten); });
  findings_.Add(
      {.code = codes::kUnwrittenOutput,
       .severity = written.empty() ? Severity::kError : Severity::kWarning,
       .message = written.empty() ? "nothing writes the output " + buffer.name()
                                  : "nothing writes " + extent.Describe(buffer),
       .label = "declared Out here",
       .help = written.empty()
                   ? "store into it; binding its name to a new value writes nothing"
                   : "those elements keep the caller's bytes; if that is meant, declare " +
                         buffer.name() + " as InOut",
       .location = buffer.parameter()->location});
  return unwritten;
}

}  // namespace truetile::interp
