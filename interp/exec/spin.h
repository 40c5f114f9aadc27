// Taking a lock that is held so briefly that a thread which slept would take longer to wake.
#pragma once

#include <mutex>
#include <thread>

namespace truetile::interp {

template <template <class> class Lock, class Mutex>
Lock<Mutex> Spin(Mutex& mutex) {
  Lock<Mutex> lock(mutex, std::defer_lock);
  while (!lock.try_lock()) std::this_thread::yield();
  return lock;
}

}  // namespace truetile::interp
