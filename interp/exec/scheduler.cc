#include "interp/exec/scheduler.h"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "semantics/numbers/arithmetic.h"

namespace truetile::interp {
namespace {

constexpr size_t kMaxWaitingLaunches = 256;
constexpr int64_t kWaveBlocksPerThread = 64;
// A wave takes no more blocks once its journals hold this much, which about fills the caches.
constexpr int64_t kWaveBytesPerThread = int64_t{1} << 20;

// OpenMP's threads do not survive a fork, and a child that waited for them would hang.
const pid_t kFirstProcess = getpid();

std::deque<Worker> MakeWorkers(const RunOptions& options, Pulse& pulse) {
  const simd::Kernels* const kernels = simd::FindKernels(options.simd);
  int threads = options.threads > 0 ? options.threads : omp_get_max_threads();
  if (getpid() != kFirstProcess) threads = 1;
  std::deque<Worker> workers;
  for (int i = 0; i < threads; ++i) workers.emplace_back(kernels, pulse, i == 0);
  return workers;
}

}  // namespace

void Scheduler::InTurn::Announce(const Access& access) {
  for (Observer* const observer : scheduler_.observers_) observer->OnAccess(access, actor);
}

bool Scheduler::InTurn::Read(Access read) {
  if (actor.block < 0) Drain();
  Announce(read);
  return true;
}

void Scheduler::InTurn::Write(Access write) {
  if (actor.block < 0) Drain();
  Announce(write);
  write.Apply();
  if (!scheduler_.tracks_wave_writes_) return;
  ByteSet& set =
      scheduler_.wave_writes_.try_emplace(write.buffer, write.buffer->NewSet()).first->second;
  write.ForEachStrip([&](const Strip& strip) { set.Add(strip); });
}

void Scheduler::InTurn::Report(Finding finding) {
  if (actor.block < 0) Drain();
  scheduler_.findings_.Add(std::move(finding), actor);
}

int64_t Scheduler::InTurn::Submit(Launch launch) {
  std::vector<Launch>& waiting = scheduler_.waiting_;
  if (launch.blocks > 0) {
    const bool runs_alone = launch.blocks > 1 || launch.body->has_barrier;
    if (runs_alone || (!waiting.empty() && waiting.back().body != launch.body)) Drain();
    waiting.push_back(std::move(launch));
    if (runs_alone || waiting.size() == kMaxWaitingLaunches) Drain();
  }
  return scheduler_.next_task_id_++;
}

void Scheduler::InTurn::Drain() {
  if (scheduler_.waiting_.empty()) return;
  scheduler_.RunWaiting();
  actor = {};
}

Scheduler::Scheduler(const Program& program, const RunOptions& options, Findings& findings,
                     std::vector<Observer*> observers)
    : program_(program),
      findings_(findings),
      observers_(std::move(observers)),
      pulse_(options.poll),
      workers_(MakeWorkers(options, pulse_)),
      top_level_(program, workers_[0]) {
  top_level_.Start(program.entry());
  for (Worker& worker : workers_) idle_tasks_.push_back(std::make_unique<Task>(program, worker));
}

bool Scheduler::Run() {
  try {
    try {
      top_level_.Resume(in_turn_);
    } catch (const KernelFault& fault) {
      if (fault.actor.block < 0) in_turn_.Drain();  // the tasks that wait come first
      throw;
    }
    in_turn_.Drain();
    return true;
  } catch (const KernelFault& fault) {
    findings_.Add(fault.finding, fault.actor);
    return false;
  }
}

int64_t Scheduler::WaitingBlocks() const { return std::ssize(waiting_) * waiting_[0].blocks; }

void Scheduler::StartBlock(Task& task, int64_t number) const {
  task.Start(waiting_[number / waiting_[0].blocks], number % waiting_[0].blocks);
}

void Scheduler::SetChanging(bool changing) {
  for (const Launch& launch : waiting_) {
    auto view = launch.views.begin();
    for (const Capture& capture : launch.body->captures) {
      if (capture.outer.kind != TypeKind::kView) continue;
      if (capture.is_written) view->buffer->set_changing(changing);
      ++view;
    }
  }
}

void Scheduler::BeginPhase(int64_t blocks) {
  for (Observer* const observer : observers_) observer->OnPhase(blocks);
}

void Scheduler::RunWaiting() {
  const Routine* const body = waiting_[0].body;
  pulse_.progress().task = body->name;
  SetChanging(true);
  if (body->has_barrier) {
    RunWithBarriers();
  } else {
    BeginPhase(waiting_[0].blocks);
    for (int64_t next = 0; next < WaitingBlocks();) {
      if (workers_.size() > 1 && next + 1 < WaitingBlocks() && !serial_routines_.contains(body)) {
        next += RunWave(next);
      } else {
        StartBlock(*idle_tasks_[0], next++);
        RunInTurn(*idle_tasks_[0]);
      }
    }
  }
  BeginPhase(1);
  SetChanging(false);
  waiting_.clear();
}

void Scheduler::RunInTurn(Task& task) {
  in_turn_.actor = task.actor();
  if (task.Resume(in_turn_) == TaskState::kFinished) ++pulse_.progress().blocks_done;
}

void Scheduler::RunWithBarriers() {
  std::deque<Task> blocks;
  for (int64_t i = 0; i < WaitingBlocks(); ++i)
    StartBlock(blocks.emplace_back(program_, workers_[0]), i);
  for (;;) {
    BeginPhase(WaitingBlocks());
    for (Task& block : blocks) RunInTurn(block);
    const auto waits = std::ranges::find(blocks, TaskState::kAtBarrier, &Task::state);
    const auto ended = std::ranges::find(blocks, TaskState::kFinished, &Task::state);
    if (waits == blocks.end()) return;
    if (ended != blocks.end()) {
      waits->Fail(*(&waits->resume_point() - 1),
                  {.code = codes::kDeadlock,
                   .message = StrCat("this barrier waits for block ", ended->actor().block,
                                     ", which has ended"),
                   .help = "make every block pass the same number of barriers"});
    }
  }
}

int64_t Scheduler::AttemptBlocks(int64_t first) {
  const int threads = static_cast<int>(workers_.size());
  const int64_t limit = std::min(WaitingBlocks() - first, kWaveBlocksPerThread * threads);
  if (std::ssize(attempts_) < limit) attempts_.resize(limit);
  std::atomic<int64_t> taken = 0;
  std::atomic<int64_t> bytes = 0;
  std::atomic<int> busy = 0;

#pragma omp parallel num_threads(threads)
  {
    const DefaultFloatEnvironment environment;
    const int thread = omp_get_thread_num();
    ++busy;
    while (bytes < kWaveBytesPerThread * threads) {
      const int64_t number = taken++;
      if (number >= limit) break;
      Attempt& attempt = attempts_[number];
      std::unique_ptr<Task>& task = idle_tasks_[thread];
      StartBlock(*task, first + number);
      attempt.journal.Record(*task);
      bytes += attempt.journal.bytes();
      if (task->state() != TaskState::kFinished) {
        bytes += kWaveBytesPerThread / 4;  // its registers
        attempt.unfinished =
            std::exchange(task, std::make_unique<Task>(program_, workers_[thread]));
      }
    }
    --busy;
    // Waiting at OpenMP's barrier instead would leave nobody to notice an interrupt.
    while (thread == 0 && busy > 0) {
      pulse_.Beat();
      std::this_thread::yield();
    }
  }
  return std::min<int64_t>(taken, limit);
}

bool Scheduler::IsStale(const Journal& journal) const {
  return journal.has_exposed_reads() && journal.AnyRead([&](const Access& read) {
    const auto written = wave_writes_.find(read.buffer);
    return written != wave_writes_.end() &&
           read.AnyStrip([&](const Strip& strip) { return written->second.ContainsAny(strip); });
  });
}

int64_t Scheduler::RunWave(int64_t first) {
  const int64_t count = AttemptBlocks(first);
  tracks_wave_writes_ = std::any_of(attempts_.begin(), attempts_.begin() + count,
                                    [](const Attempt& a) { return a.journal.has_exposed_reads(); });
  Task& rerun = *idle_tasks_[0];
  for (int64_t i = 0; i < count; ++i) {
    Attempt& attempt = attempts_[i];
    if (IsStale(attempt.journal)) {
      serial_routines_.insert(waiting_[0].body);
      StartBlock(rerun, first + i);
      RunInTurn(rerun);
    } else {
      in_turn_.actor = {waiting_[0].body->name, (first + i) % waiting_[0].blocks};
      attempt.journal.Replay(in_turn_);
      if (attempt.unfinished) {
        attempt.unfinished->Adopt(workers_[0]);
        RunInTurn(*attempt.unfinished);
      } else {
        ++pulse_.progress().blocks_done;
      }
    }
    attempt.journal.Clear();
    attempt.unfinished.reset();
  }
  tracks_wave_writes_ = false;
  wave_writes_.clear();
  return count;
}

}  // namespace truetile::interp
