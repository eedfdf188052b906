#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace core {

// Runs a function over a range of indices, on the calling thread and `threads - 1` others.
class ThreadPool {
 public:
  // The indices that a thread takes at once, unless each is long work.
  static constexpr int kChunk = 16;

  explicit ThreadPool(int threads, int chunk = kChunk);
  ~ThreadPool();

  // Calls `work(index)` once for each index below `count`, and rethrows what one of them throws.
  template <class Work>
  void for_each(int count, const Work& work) {
    const auto over_range = [](const void* erased, int begin, int end) {
      for (int index = begin; index < end; ++index) (*static_cast<const Work*>(erased))(index);
    };
    run({over_range, &work}, count);
  }

 private:
  struct Job {
    void (*call)(const void* work, int begin, int end) = nullptr;
    const void* work = nullptr;
  };

  // A thread starts on its own share, which its cache still holds, then helps with the others.
  struct alignas(64) Share {
    std::atomic<int> next = 0;
    int end = 0;
  };

  void run(Job job, int count);
  void serve(std::size_t thread);
  void drain(std::size_t thread);
  void stop();

  int chunk_;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Job job_;
  std::exception_ptr error_;
  std::atomic<std::uint64_t> jobs_posted_ = 0;
  std::atomic<int> helping_ = 0;
  bool stopping_ = false;
};

}  // namespace core
