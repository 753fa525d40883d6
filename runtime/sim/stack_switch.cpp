#include "stack_switch.hpp"

namespace heddle::sim {

#ifdef HEDDLE_HAS_BOOST_CONTEXT

namespace context = boost::context::detail;

void ResumePoint::prepare(std::byte* stack, std::size_t bytes, void (*start)(void*),
                          void* argument) {
  start_ = start;
  argument_ = argument;
  context_ = context::make_fcontext(stack + bytes, bytes, [](context::transfer_t from) {
    auto* self = static_cast<ResumePoint*>(from.data);
    self->came_from_->context_ = from.fctx;
    self->start_(self->argument_);
  });
}

void ResumePoint::switch_to(ResumePoint& next) {
  next.came_from_ = this;
  const context::transfer_t from = context::jump_fcontext(next.context_, &next);
  came_from_->context_ = from.fctx;
}

#else

namespace {

/// makecontext cannot pass a pointer.
thread_local ResumePoint* arriving = nullptr;

}  // namespace

void ResumePoint::prepare(std::byte* stack, std::size_t bytes, void (*start)(void*),
                          void* argument) {
  start_ = start;
  argument_ = argument;
  getcontext(&context_);
  context_.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = bytes};
  makecontext(&context_, [] { arriving->start_(arriving->argument_); }, 0);
}

void ResumePoint::switch_to(ResumePoint& next) {
  arriving = &next;
  swapcontext(&context_, &next.context_);
}

#endif

}  // namespace heddle::sim
