#include "interp/exec/worker.h"

namespace truetile::interp {

void Pulse::Beat() {
  if (!poll_ || interrupted() || Clock::now() < next_poll_) return;
  interrupted_ = !poll_(progress_);
  next_poll_ = Clock::now() + kInterval;
}

void Worker::CheckPulse() {
  next_check_ = work_ + kWorkBetweenChecks;
  if (is_caller_) pulse_.Beat();
  if (pulse_.interrupted()) Fail(ErrorKind::kInterrupted, "the run was interrupted");
}

}  // namespace truetile::interp
