// Writing a plug-in in C++: implement these classes, throw Failure, and return
// `plugin_table<YourBackend>()` from assay_plugin_entry. plugin.h documents each call.
#pragma once

#include <assay/plugin.h>

#include <assay/sdk/dtype.hpp>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

namespace assay::sdk {

/// A status other than ASSAY_OK, with its reason.
class Failure : public std::runtime_error {
 public:
  Failure(assay_status status, const std::string& reason)
      : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] assay_status status() const { return status_; }

 private:
  assay_status status_;
};

/// The base of polymorphic classes that cannot be copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

class Job : public Interface {
 public:
  [[nodiscard]] virtual std::string kernel() const = 0;
  virtual void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t turn) = 0;
  virtual assay_ceiling ceiling(double /*seconds*/) { return {}; }
  [[nodiscard]] virtual std::int32_t locate(std::uint64_t /*row*/, std::uint64_t /*col*/) const {
    return -1;
  }
};

struct Capacity {
  std::uint64_t free_bytes = UINT64_MAX;
  std::uint64_t buffer_bytes = UINT64_MAX;
};

class Device : public Interface {
 public:
  virtual void sensors(const assay_readings& /*readings*/) {}
  virtual Capacity capacity() { return {}; }
  virtual void* allocate(assay_place place, std::uint64_t bytes) = 0;
  virtual void deallocate(assay_place place, void* buffer) noexcept = 0;
  virtual void read(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
                    void* to) = 0;
  virtual void write(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
                     const void* from) = 0;
  virtual void generate(const assay_matrix& matrix, const assay_pattern& pattern) = 0;
  /// Returns how many scalars are not whole numbers.
  virtual std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                                std::uint64_t* sums) = 0;
  virtual void project_real(const assay_matrix& /*matrix*/, const double* /*weights*/,
                            double* /*sums*/) {
    throw Failure(ASSAY_UNSUPPORTED, "this plug-in leaves sums in fp64 to the host");
  }
  virtual void audit(const assay_audit& audit) = 0;
  virtual assay_layout layout(const assay_work& work) = 0;
  virtual std::unique_ptr<Job> prepare(const assay_work& work, const assay_matrix* operands) = 0;
  virtual assay_outcome collect() = 0;
  [[nodiscard]] virtual std::int32_t numa_node(const assay_matrix& /*matrix*/,
                                               std::uint64_t /*offset*/) const {
    return -1;
  }
};

/// The usual unpadded layout of a type.
inline assay_layout plain_layout(assay_dtype dtype) {
  const DtypeTraits& type = traits_of(dtype);
  return {type.input, type.output, type.accumulator, type.accumulator_bits, 1, 1, 1};
}

namespace detail {

/// Owns the string that the plug-in returned last.
inline std::string& last_text() {
  static std::string text;
  return text;
}

/// No exception crosses the C interface.
template <class Body>
assay_status guarded(const Body& body) noexcept {
  try {
    body();
    return ASSAY_OK;
  } catch (const Failure& failure) {
    last_text() = failure.what();
    return failure.status();
  } catch (const std::bad_alloc&) {
    last_text() = "no memory";
    return ASSAY_NO_MEMORY;
  } catch (const std::exception& error) {
    last_text() = error.what();
    return ASSAY_ERROR;
  }
}

/// A newer core may know more types than this plug-in.
inline const assay_work& checked(const assay_work* work) {
  if (work->dtype < ASSAY_DTYPE_COUNT) return *work;
  throw Failure(ASSAY_UNSUPPORTED, "this plug-in does not know the type");
}

inline Device* self(assay_device* device) { return reinterpret_cast<Device*>(device); }
inline Job* self(assay_job* job) { return reinterpret_cast<Job*>(job); }

inline void add_memory_calls(assay_plugin& table) {
  table.capacity = [](assay_device* device, std::uint64_t* free, std::uint64_t* buffer) {
    return guarded([&] {
      const Capacity capacity = self(device)->capacity();
      *free = capacity.free_bytes;
      *buffer = capacity.buffer_bytes;
    });
  };
  table.allocate = [](assay_device* device, assay_place place, std::uint64_t bytes, void** buffer) {
    return guarded([&] { *buffer = self(device)->allocate(place, bytes); });
  };
  table.deallocate = [](assay_device* device, assay_place place, void* buffer) {
    self(device)->deallocate(place, buffer);
  };
  table.read = [](assay_device* device, const assay_matrix* matrix, std::uint64_t offset,
                  std::uint64_t bytes, void* to) {
    return guarded([&] { self(device)->read(*matrix, offset, bytes, to); });
  };
  table.write = [](assay_device* device, const assay_matrix* matrix, std::uint64_t offset,
                   std::uint64_t bytes, const void* from) {
    return guarded([&] { self(device)->write(*matrix, offset, bytes, from); });
  };
  table.generate = [](assay_device* device, const assay_matrix* matrix,
                      const assay_pattern* pattern) {
    return guarded([&] { self(device)->generate(*matrix, *pattern); });
  };
  table.project = [](assay_device* device, const assay_matrix* matrix, const std::uint64_t* weights,
                     std::uint64_t* sums, std::uint64_t* inexact) {
    return guarded([&] { *inexact = self(device)->project(*matrix, weights, sums); });
  };
  table.project_real = [](assay_device* device, const assay_matrix* matrix, const double* weights,
                          double* sums) {
    return guarded([&] { self(device)->project_real(*matrix, weights, sums); });
  };
  table.audit = [](assay_device* device, const assay_audit* audit) {
    return guarded([&] { self(device)->audit(*audit); });
  };
  table.numa_node = [](assay_device* device, const assay_matrix* matrix, std::uint64_t offset) {
    return self(device)->numa_node(*matrix, offset);
  };
}

inline void add_work_calls(assay_plugin& table) {
  table.layout = [](assay_device* device, const assay_work* work, assay_layout* layout) {
    return guarded([&] { *layout = self(device)->layout(checked(work)); });
  };
  table.prepare = [](assay_device* device, const assay_work* work, const assay_matrix* operands,
                     assay_job** job, const char** kernel) {
    return guarded([&] {
      std::unique_ptr<Job> prepared = self(device)->prepare(checked(work), operands);
      last_text() = prepared->kernel();
      *kernel = last_text().c_str();
      *job = reinterpret_cast<assay_job*>(prepared.release());
    });
  };
  table.run = [](assay_job* job, const assay_matrix* operands, std::uint64_t iterations,
                 std::uint64_t turn) {
    return guarded([&] { self(job)->run(operands, iterations, turn); });
  };
  table.collect = [](assay_device* device, assay_outcome* outcome) {
    return guarded([&] { *outcome = self(device)->collect(); });
  };
  table.ceiling = [](assay_job* job, double seconds, assay_ceiling* ceiling) {
    return guarded([&] { *ceiling = self(job)->ceiling(seconds); });
  };
  table.locate = [](assay_job* job, std::uint64_t row, std::uint64_t col) {
    return self(job)->locate(row, col);
  };
  table.release = [](assay_job* job) { delete self(job); };
}

}  // namespace detail

/// The C table of a Backend, which has two static functions:
///   void devices(const assay_options&, const assay_inventory&);
///   std::unique_ptr<Device> open(const char* backend, std::uint32_t index, const assay_options&);
template <class Backend>
const assay_plugin* plugin_table() {
  static constexpr assay_sizes kSizes = ASSAY_SIZES;
  static const assay_plugin table = [] {
    assay_plugin calls{};
    calls.abi_version = ASSAY_ABI_VERSION;
    calls.size = sizeof calls;
    calls.sizes = &kSizes;
    calls.message = [] { return detail::last_text().c_str(); };
    calls.devices = [](const assay_options* options, const assay_inventory* inventory) {
      return detail::guarded([&] { Backend::devices(*options, *inventory); });
    };
    calls.open = [](const char* backend, std::uint32_t index, const assay_options* options,
                    assay_device** device) {
      return detail::guarded([&] {
        std::unique_ptr<Device> opened = Backend::open(backend, index, *options);
        *device = reinterpret_cast<assay_device*>(opened.release());
      });
    };
    calls.close = [](assay_device* device) { delete detail::self(device); };
    calls.sensors = [](assay_device* device, const assay_readings* readings) {
      return detail::guarded([&] { detail::self(device)->sensors(*readings); });
    };
    detail::add_memory_calls(calls);
    detail::add_work_calls(calls);
    return calls;
  }();
  return &table;
}

}  // namespace assay::sdk
