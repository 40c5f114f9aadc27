#include "interp/exec/worker.h"

namespace truetile::interp {

void Pulse::Beat() {
  if (!options_.poll || interrupted() || Clock::now() < next_poll_) return;
  interrupted_ = !options_.poll(progress_);
  next_poll_ = Clock::now() + kInterval;
}

void Worker::CallHost(const std::string& name, std::span<const Argument> arguments) const {
  if (!pulse_.host()) Fail(ErrorKind::kUnsupported, "no function is given for ", name);
  if (!pulse_.host()(name, arguments)) Fail(ErrorKind::kInterrupted, name, " failed");
}

void Worker::CheckPulse() {
  next_check_ = work_ + kWorkBetweenChecks;
  if (is_caller_) pulse_.Beat();
  if (pulse_.interrupted()) Fail(ErrorKind::kInterrupted, "the run was interrupted");
}

}  // namespace truetile::interp
