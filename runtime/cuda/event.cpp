#include "event.hpp"

#include "context.hpp"

namespace heddle::cuda {
namespace {

class GpuEvent final : public Event {
 public:
  GpuEvent(CUcontext context, bool is_timed) : context_(context) {
    const ContextScope scope(context_);
    driver().create_event(&event_, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  }

  ~GpuEvent() override {
    const ContextScope scope(context_, std::nothrow);
    driver().destroy_event.attempt(event_);
  }

  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;

  void record(Stream stream) override {
    const ContextScope scope(context_);
    driver().record_event(event_, as_stream(stream));
  }

  void wait() override {
    const ContextScope scope(context_);
    driver().wait_for_event(event_);
  }

  double milliseconds_since(const Event& start) override {
    const ContextScope scope(context_);
    wait();
    float milliseconds = 0;
    driver().elapsed_time(&milliseconds, static_cast<const GpuEvent&>(start).event_, event_);
    return milliseconds;
  }

 private:
  CUcontext context_;
  CUevent event_ = nullptr;
};

}  // namespace

std::unique_ptr<Event> make_event(CUcontext context, bool is_timed) {
  return std::make_unique<GpuEvent>(context, is_timed);
}

}  // namespace heddle::cuda
