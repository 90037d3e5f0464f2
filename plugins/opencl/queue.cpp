#include "queue.hpp"

#include <algorithm>
#include <assay/sdk/pattern.hpp>
#include <sources.hpp>
#include <utility>

namespace assay::opencl {
namespace {

/// Mirrors Matrix in common.cl.
struct MatrixArgument {
  cl_ulong offset, rows, cols, row_stride, col_stride;
  cl_int format, bytes, fraction_bits, exponent_bias;
};

/// What the kernels need of the ABI and the SDK.
std::string shared_definitions() {
#define SHARE(name) define(#name, name)
  return SHARE(ASSAY_MAX_AXES) + SHARE(ASSAY_FORMAT_F64) + SHARE(ASSAY_FORMAT_E4M3) +
         SHARE(ASSAY_FORMAT_E4M3_FNUZ) + SHARE(ASSAY_FORMAT_BOOL) + SHARE(ASSAY_PATTERN_CONSTANT) +
         SHARE(ASSAY_PATTERN_UNIFORM) + SHARE(ASSAY_PATTERN_INTEGERS) +
         SHARE(ASSAY_PATTERN_SPARSE) + SHARE(ASSAY_PATTERN_CHAIN) + SHARE(ASSAY_PATTERN_ADDRESS) +
         SHARE(ASSAY_PATTERN_WALKING_BIT) + SHARE(ASSAY_PATTERN_HASH) + SHARE(ASSAY_RULE_CONSTANT) +
         SHARE(ASSAY_RULE_EQUAL) + SHARE(ASSAY_RULE_BOUNDED) + SHARE(ASSAY_RULE_CHECKSUM) +
         SHARE(ASSAY_RULE_TRIAD) + SHARE(ASSAY_RULE_PIPELINE) + SHARE(ASSAY_RULE_PATTERN) +
         define("CHAIN_WORDS", sdk::kChainWords);
#undef SHARE
}

std::string build_log(cl_program program, cl_device_id device) {
  std::size_t bytes = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
  std::string log(bytes, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log.data(), nullptr);
  return log.substr(0, std::min<std::size_t>(log.find('\0'), 1000));
}

cl_ulong nanoseconds_at(const Event& event) {
  cl_ulong nanoseconds = 0;
  check(clGetEventProfilingInfo(event.get(), CL_PROFILING_COMMAND_END, sizeof nanoseconds,
                                &nanoseconds, nullptr),
        "clGetEventProfilingInfo");
  return nanoseconds;
}

}  // namespace

Source data_source() { return {{sources::kGenerate, sources::kAudit}, ""}; }

std::string define(const std::string& name, std::uint64_t value) {
  return " -D" + name + '=' + std::to_string(value);
}

void Arguments::add(const assay_matrix& matrix) {
  const sdk::FormatTraits traits = sdk::traits_of(matrix.format);
  add(buffer_of(matrix));
  add(MatrixArgument{matrix.offset, matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride,
                     static_cast<cl_int>(matrix.format), traits.bytes, traits.fraction_bits,
                     traits.exponent_bias});
}

void Arguments::add(const std::vector<assay_matrix>& matrices) {
  for (const assay_matrix& matrix : matrices) add(matrix);
}

void Arguments::set(std::size_t bytes, const void* value) {
  check(clSetKernelArg(kernel_, next_++, bytes, value), "clSetKernelArg");
}

Queue::Queue(Facts facts) : facts_(std::move(facts)) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(facts_.platform), 0};
  cl_int code = CL_SUCCESS;
  context_.reset(clCreateContext(properties, 1, &facts_.device, nullptr, nullptr, &code));
  check(code, "clCreateContext");
  queue_.reset(
      clCreateCommandQueue(context_.get(), facts_.device, CL_QUEUE_PROFILING_ENABLE, &code));
  check(code, "clCreateCommandQueue");
}

Buffer Queue::create_buffer(std::uint64_t bytes, cl_mem_flags flags) const {
  cl_int code = CL_SUCCESS;
  Buffer buffer(clCreateBuffer(context_.get(), CL_MEM_READ_WRITE | flags, bytes, nullptr, &code));
  check(code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code, "clCreateBuffer");
  return buffer;
}

void Queue::read(cl_mem buffer, std::uint64_t offset, std::uint64_t bytes, void* to) const {
  check(clEnqueueReadBuffer(handle(), buffer, CL_TRUE, offset, bytes, to, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void Queue::write(cl_mem buffer, std::uint64_t offset, std::uint64_t bytes,
                  const void* from) const {
  check(clEnqueueWriteBuffer(handle(), buffer, CL_TRUE, offset, bytes, from, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  finish();  // a blocking write may return once the driver has its own copy
}

void Queue::finish() const { check(clFinish(handle()), "clFinish"); }

Program Queue::build(const Source& source) const {
  std::vector<const char*> texts = {sources::kCommon};
  texts.insert(texts.end(), source.texts.begin(), source.texts.end());
  cl_int code = CL_SUCCESS;
  Program program(clCreateProgramWithSource(context_.get(), static_cast<cl_uint>(texts.size()),
                                            texts.data(), nullptr, &code));
  check(code, "clCreateProgramWithSource");
  // Some drivers print warnings on the terminal.
  const std::string options =
      "-w" + define("GROUP_SIZE", facts_.group_size) + shared_definitions() + source.options;
  code = clBuildProgram(program.get(), 1, &facts_.device, options.c_str(), nullptr, nullptr);
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    throw sdk::Failure(ASSAY_ERROR, "the driver could not compile a kernel: " +
                                        build_log(program.get(), facts_.device));
  }
  check(code, "clBuildProgram");
  return program;
}

cl_kernel Queue::kernel(const Source& source, const std::string& name) {
  Compiled& compiled = programs_[source];
  if (!compiled.program) compiled.program = build(source);
  Kernel& kernel = compiled.kernels[name];
  if (!kernel) {
    cl_int code = CL_SUCCESS;
    kernel.reset(clCreateKernel(compiled.program.get(), name.c_str(), &code));
    check(code, "clCreateKernel");
  }
  return kernel.get();
}

Grid Queue::widest_grid() const {
  // Several rounds of groups on each unit, so that none idles for long at the end.
  const std::uint64_t per_unit = facts_.group_size == 1 ? 8 : 32;
  return {facts_.compute_units * per_unit, facts_.group_size};
}

Grid Queue::grid_for(std::uint64_t steps) const {
  const Grid widest = widest_grid();
  return {std::clamp<std::uint64_t>(divide_up(steps, widest.group_size), 1, widest.groups),
          widest.group_size};
}

void Queue::enqueue(cl_kernel kernel, Grid grid, cl_event* event) const {
  const std::size_t local = grid.group_size;
  const std::size_t global = grid.groups * grid.group_size;
  check(clEnqueueNDRangeKernel(handle(), kernel, 1, nullptr, &global, &local, 0, nullptr, event),
        "clEnqueueNDRangeKernel");
}

Event Queue::tick() {
  cl_kernel empty = kernel(data_source(), "tick");
  Arguments(empty).add(cl_uint{0});
  cl_event event = nullptr;
  enqueue(empty, grid_for(1), &event);
  return Event(event);
}

double Queue::seconds_between(const Event& start, const Event& end) const {
  wait_for(start);
  wait_for(end);
  const cl_ulong from = nanoseconds_at(start);
  const cl_ulong to = nanoseconds_at(end);
  if (to < from || to == 0) {
    throw sdk::Failure(ASSAY_ERROR, "the driver's profiling clock does not run. Update the driver");
  }
  return std::max(1e-9 * static_cast<double>(to - from), facts_.timer_seconds);
}

void wait_for(const Event& event) {
  cl_event handle = event.get();
  check(clWaitForEvents(1, &handle), "clWaitForEvents");
}

}  // namespace assay::opencl
