#include "core/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace core {
namespace {

// Waking a thread costs more than a small batch's step, so it stays up this long for the next.
constexpr std::chrono::microseconds kStayAwake{100};

}  // namespace

ThreadPool::ThreadPool(int threads, int chunk)
    : chunk_(chunk), shares_(static_cast<std::size_t>(std::max(threads, 1))) {
  try {
    for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(Job job, int count) {
  if (workers_.empty() || count <= chunk_) return job.call(job.work, 0, count);
  {
    const std::lock_guard lock(mutex_);
    const auto boundary = [&](std::size_t thread) {
      return static_cast<int>(static_cast<std::size_t>(count) * thread / shares_.size());
    };
    for (std::size_t thread = 0; thread < shares_.size(); ++thread) {
      shares_[thread].next = boundary(thread);
      shares_[thread].end = boundary(thread + 1);
    }
    job_ = job;
    ++jobs_posted_;
  }
  wake_.notify_all();
  drain(0);
  std::unique_lock lock(mutex_);
  // Threads join a job under this lock, so once it is held with none helping, none can come late.
  while (helping_ > 0) {
    lock.unlock();
    while (helping_ > 0) std::this_thread::yield();
    lock.lock();
  }
  job_ = {};
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::serve(std::size_t thread) {
  for (std::uint64_t seen = 0;;) {
    const auto sleep_at = std::chrono::steady_clock::now() + kStayAwake;
    while (jobs_posted_ == seen && std::chrono::steady_clock::now() < sleep_at) {
      std::this_thread::yield();
    }
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || jobs_posted_ != seen; });
      if (stopping_) return;
      seen = jobs_posted_;
      if (job_.call == nullptr) continue;
      ++helping_;
    }
    drain(thread);
    --helping_;
  }
}

void ThreadPool::drain(std::size_t thread) {
  try {
    for (std::size_t turn = 0; turn < shares_.size(); ++turn) {
      Share& share = shares_[(thread + turn) % shares_.size()];
      for (int begin; (begin = share.next.fetch_add(chunk_)) < share.end;) {
        job_.call(job_.work, begin, std::min(begin + chunk_, share.end));
      }
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    error_ = std::current_exception();
  }
}

}  // namespace core
