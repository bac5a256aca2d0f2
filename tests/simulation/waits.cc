// The ways in which the product's threads block. The linker sends their calls here (see cmake/simulation.cmake), so
// that a simulated thread hands over to another instead. Other threads get the real thing.
#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "simulation/scheduler.h"

namespace calve::simulation {

int RealLock(pthread_mutex_t*) asm("__real_pthread_mutex_lock");
int Lock(pthread_mutex_t* mutex) asm("__wrap_pthread_mutex_lock");
int RealReadLock(pthread_rwlock_t*) asm("__real_pthread_rwlock_rdlock");
int ReadLock(pthread_rwlock_t* mutex) asm("__wrap_pthread_rwlock_rdlock");
int RealWriteLock(pthread_rwlock_t*) asm("__real_pthread_rwlock_wrlock");
int WriteLock(pthread_rwlock_t* mutex) asm("__wrap_pthread_rwlock_wrlock");

using Guard = std::unique_lock<std::mutex>;
void RealAwait(void*, Guard&) asm("__real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void Await(void* condition, Guard& lock) asm("__wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
int RealAwaitUntil(void*, pthread_mutex_t*, const timespec*) asm("__real_pthread_cond_timedwait");
int AwaitUntil(void* condition, pthread_mutex_t* mutex, const timespec* time) asm("__wrap_pthread_cond_timedwait");
void RealNotifyAll(void*) asm("__real__ZNSt18condition_variable10notify_allEv");
void NotifyAll(void* condition) asm("__wrap__ZNSt18condition_variable10notify_allEv");
void NotifyOne(void* condition) asm("__wrap__ZNSt18condition_variable10notify_oneEv");

// The standard library measures a timed wait by both of its clocks.
using SteadyTime = std::chrono::steady_clock::time_point;
SteadyTime RealSteadyNow() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");
SteadyTime SteadyNow() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
using SystemTime = std::chrono::system_clock::time_point;
SystemTime RealSystemNow() asm("__real__ZNSt6chrono3_V212system_clock3nowEv");
SystemTime SystemNow() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");

namespace {

template <typename Mutex>
int Acquire(Mutex* mutex, int (*real)(Mutex*), int (*attempt)(Mutex*), int (*release)(Mutex*)) {
  Scheduler* scheduler = Scheduler::Current();
  if (scheduler == nullptr) return real(mutex);
  while (attempt(mutex) != 0) scheduler->Wait([=] { return attempt(mutex) == 0 && release(mutex) == 0; });
  return 0;
}

}  // namespace

int Lock(pthread_mutex_t* mutex) { return Acquire(mutex, RealLock, pthread_mutex_trylock, pthread_mutex_unlock); }

int ReadLock(pthread_rwlock_t* mutex) {
  return Acquire(mutex, RealReadLock, pthread_rwlock_tryrdlock, pthread_rwlock_unlock);
}

int WriteLock(pthread_rwlock_t* mutex) {
  return Acquire(mutex, RealWriteLock, pthread_rwlock_trywrlock, pthread_rwlock_unlock);
}

void Await(void* condition, Guard& lock) {
  if (Scheduler::Current() == nullptr) {
    RealAwait(condition, lock);
    return;
  }
  lock.unlock();
  Scheduler::Current()->AwaitSignal(condition, Scheduler::kNever);
  lock.lock();
}

int AwaitUntil(void* condition, pthread_mutex_t* mutex, const timespec* time) {
  if (Scheduler::Current() == nullptr) return RealAwaitUntil(condition, mutex, time);
  const auto deadline = std::chrono::seconds(time->tv_sec) + std::chrono::nanoseconds(time->tv_nsec);
  pthread_mutex_unlock(mutex);
  const bool was_signalled = Scheduler::Current()->AwaitSignal(condition, std::chrono::ceil<Milliseconds>(deadline));
  Lock(mutex);
  return was_signalled ? 0 : ETIMEDOUT;
}

void NotifyAll(void* condition) {
  if (Scheduler::Current() != nullptr) Scheduler::Current()->Signal(condition);
  RealNotifyAll(condition);
}

// A waiter may always wake for no reason.
void NotifyOne(void* condition) { NotifyAll(condition); }

SteadyTime SteadyNow() {
  return Scheduler::Current() != nullptr ? SteadyTime(Scheduler::Current()->now()) : RealSteadyNow();
}

SystemTime SystemNow() {
  return Scheduler::Current() != nullptr ? SystemTime(Scheduler::Current()->now()) : RealSystemNow();
}

}  // namespace calve::simulation
