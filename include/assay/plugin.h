/* The C interface between assay and a back end.
 *
 * A plug-in is a shared library that exports `assay_plugin_entry`. It owns memory, does work and
 * times it. The core decides what to run, when to stop and whether an answer is right.
 *
 * A plug-in is loaded only in a worker process, is called from one thread, and has at most one
 * device open. Strings that it returns must stay valid until its next call. Structures that it is
 * given are valid only during the call.
 *
 * Growth within one ASSAY_ABI_VERSION. A plug-in reports the sizes that it was compiled with
 * (`assay_plugin.sizes`), and the core converts every structure to those sizes, also inside arrays
 * and inside other structures. So a plug-in may be older or newer than the core.
 *
 * - Fields, calls and enumerators are added only at the end. New fields leave no padding, and keep
 *   the structure's size a multiple of 8. A new structure gets a field in `assay_sizes`.
 * - Zero in a new field means "as before this field existed". A field that the other side does not
 *   have reads as zero, and a call or callback that it does not have is null.
 * - The core never drops part of a request. If it sets a field that the plug-in does not have, the
 *   work is unsupported. Only options and callbacks are left out silently.
 * - A plug-in answers ASSAY_UNSUPPORTED to an enumerator that it does not know.
 */
#ifndef ASSAY_PLUGIN_H
#define ASSAY_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASSAY_ABI_VERSION 2
#define ASSAY_MAX_AXES 8
/* The most runs and audits that the core leaves uncollected. */
#define ASSAY_MAX_QUEUED 256
/* The weights for each column in `project_real`. */
#define ASSAY_REAL_WEIGHTS 16
/* Outputs are filled with this byte before a run: a NaN in every output format. */
#define ASSAY_POISON_BYTE 0xFF

typedef enum assay_status {
  ASSAY_OK,
  ASSAY_UNSUPPORTED,  /* this device or engine cannot do that, and is healthy */
  ASSAY_NO_MEMORY,    /* an allocation failed */
  ASSAY_UNAVAILABLE,  /* a driver, library or device is missing; the message says what to do */
  ASSAY_DEVICE_FAULT, /* the hardware failed or disappeared under load */
  ASSAY_ERROR,        /* any other error; it says nothing about the hardware */
  ASSAY_DEVICE_ERROR  /* work on the device went wrong in a way that a bug could also cause */
} assay_status;

/* ---- Data ---- */

/* The number type of a GEMM. sdk/dtype.hpp has a row for each. */
typedef enum assay_dtype {
  ASSAY_FP64,
  ASSAY_FP32,
  ASSAY_TF32,
  ASSAY_FP16,
  ASSAY_BF16,
  ASSAY_FP8,
  ASSAY_INT8,  /* accumulates and returns int32 */
  ASSAY_INT16, /* wraps */
  ASSAY_INT32, /* wraps */
  ASSAY_BOOL,  /* OR of ANDs with no early exit; operands hold one byte, 0 or 1, per element */
  ASSAY_C64,
  ASSAY_C128,
  ASSAY_DTYPE_COUNT /* not a type */
} assay_dtype;

/* How one scalar is stored. */
typedef enum assay_format {
  ASSAY_FORMAT_F64,
  ASSAY_FORMAT_F32,
  ASSAY_FORMAT_F16,
  ASSAY_FORMAT_BF16,
  ASSAY_FORMAT_E4M3,
  ASSAY_FORMAT_E4M3_FNUZ,
  ASSAY_FORMAT_I8,
  ASSAY_FORMAT_I16,
  ASSAY_FORMAT_I32,
  ASSAY_FORMAT_BOOL
} assay_format;

typedef enum assay_place {
  ASSAY_PLACE_DEVICE,
  ASSAY_PLACE_PINNED,  /* host memory, only asked of a device with ASSAY_DEVICE_TRANSFERS */
  ASSAY_PLACE_PAGEABLE /* likewise */
} assay_place;

/* Scalars inside a buffer. Scalar (row, col) lies `row * row_stride + col * col_stride` scalars
 * past `offset`; one of the strides is 1. A vector is one row. A complex matrix has two columns
 * per element, real part first. */
typedef struct assay_matrix {
  void* buffer;    /* from `allocate`; null for an operand that is absent */
  uint64_t offset; /* bytes, a multiple of 256 */
  uint64_t rows, cols;
  uint64_t row_stride, col_stride;
  assay_format format;
  assay_place place;
} assay_matrix;

typedef enum assay_pattern_kind {
  ASSAY_PATTERN_CONSTANT, /* every scalar has the bits `parameter` */
  ASSAY_PATTERN_UNIFORM,  /* floats in (-1, 1) times 2^-parameter; integers of any value */
  ASSAY_PATTERN_INTEGERS, /* whole numbers of magnitude 1 to `parameter` (a power of 2 past 2^31) */
  ASSAY_PATTERN_SPARSE,   /* 1 with probability parameter / 2^32, else 0 */
  ASSAY_PATTERN_CHAIN,    /* one cycle through `parameter` cache lines */
  /* For memory tests: a 32-bit word that follows from its position, XOR `parameter`. */
  ASSAY_PATTERN_ADDRESS,     /* each pair of words holds its own position in bytes */
  ASSAY_PATTERN_WALKING_BIT, /* one bit is set, and it moves from word to word */
  ASSAY_PATTERN_HASH,        /* random words that cost only a few operations each */
  ASSAY_PATTERN_COUNT        /* not a pattern */
} assay_pattern_kind;

/* Contents that anyone can recompute, scalar by scalar: sdk/pattern.hpp is the definition. */
typedef struct assay_pattern {
  assay_pattern_kind kind;
  uint32_t stream; /* gives operands with the same seed different data */
  uint64_t seed;
  uint64_t parameter;
  uint64_t spacing; /* above 1, all but every spacing-th scalar of a row is 0 */
  uint64_t origin;  /* for memory tests: scalar (row, col) has position origin + row * cols + col */
} assay_pattern;

/* ---- Work ---- */

/* Operands are listed in the order that `prepare` and `run` get them. Vectors hold `n` fp32. */
typedef enum assay_op {
  ASSAY_OP_GEMM,    /* A, B, C:     C = A B, with A m x k and B k x n */
  ASSAY_OP_PERMUTE, /* X, Y:        a strided copy of X to Y over `axes` */
  ASSAY_OP_FILL,    /* Y:           every scalar of Y becomes `scalar` */
  ASSAY_OP_COPY,    /* X, Y:        Y = X; a transfer where one of them is in host memory */
  ASSAY_OP_READ,    /* X:           outcome.checksum = X's 32-bit words summed modulo 2^32 */
  ASSAY_OP_TRIAD,   /* X, Z, Y:     Y = X + scalar * Z */
  ASSAY_OP_CHASE,   /* X (int32):   from line 0, `k` times line = X[16 * line], on one thread;
                                    each iteration goes on from where the run's last one ended,
                                    and outcome.checksum is the line reached */
  ASSAY_OP_FUSED,   /* A, B, C, D, E: D = A + B; E = D * C + B; outcome.sum = sum(E); one pass */
  ASSAY_OP_REDUCE,  /* A, B, C:       the same sum, with nothing stored */
  ASSAY_OP_STAGED   /* A, B, C, D, E: the same in three passes */
} assay_op;

typedef struct assay_axis {
  uint64_t extent;
  uint64_t from_stride, to_stride; /* in scalars, from each operand's offset */
} assay_axis;

typedef struct assay_work {
  assay_op op;
  assay_dtype dtype;
  const char* engine; /* one of the device's engines */
  uint64_t m, n, k;
  float scalar;
  /* Non-zero in a burn: every run must give the same bits. If the plug-in can choose cores,
   * `turn` 1 must compute every part of the output on a different core than turn 0. Later turns
   * keep rotating the parts, but a fast core may take over work from a slow one. */
  uint32_t repeatable;
  uint32_t axis_count; /* outermost first */
  assay_axis axes[ASSAY_MAX_AXES];
  /* The rest is for a GEMM. A transposed operand is stored with row_stride 1. */
  uint32_t transposed_a, transposed_b;
  /* Above 1, an iteration is so many products. The operands are those of the first product, and
   * each of the others lies `batch_strides` bytes past the one before, for A, B and C. The strides
   * are multiples of 256, and `layout` does not get them. */
  uint64_t batch;
  uint64_t batch_strides[3];
} assay_work;

/* How an engine wants its operands. Only `scratch_bytes` counts for work other than a GEMM. */
typedef struct assay_layout {
  assay_format input, output;
  const char* accumulator; /* such as "fp32" */
  /* The significand bits that a floating-point sum really keeps. With 12 to 22, the engine must add
   * its sum to one in fp32 after at most 256 products. */
  uint32_t accumulator_bits;
  /* Storage is padded with zeros to these multiples of m, n and k; 0 means 1. An engine may
   * compute the padded product. The matrices keep their unpadded rows and columns. */
  uint32_t pad_m, pad_n, pad_k;
  uint32_t transposed_b;  /* B is stored with row_stride 1; real types only */
  uint64_t scratch_bytes; /* at most this much is allocated by `prepare` */
  uint64_t deterministic; /* every run of a job gives the same bits, so any difference is a fault */
} assay_layout;

typedef enum assay_ceiling_source {
  ASSAY_CEILING_NONE,
  ASSAY_CEILING_MEASURED,
  ASSAY_CEILING_COMPUTED,
  ASSAY_CEILING_TABLE
} assay_ceiling_source;

/* In the work's own unit per second. A figure that is not known is 0. */
typedef struct assay_ceiling {
  assay_ceiling_source source;
  double value;
  double data_sheet;    /* the maker's figure for exactly this product */
  double healthy_share; /* of `value`, what a healthy device of this kind sustains on this work */
  /* A CPU's cores under this type's load: how many were used, their mean clock by a chain of
   * dependent instructions, and what each did in a cycle. */
  uint64_t cores;
  double clock_hertz, operations_per_cycle;
} assay_ceiling;

/* ---- Checking, done where the data is ---- */

/* sdk/audit.hpp is the definition of each rule. */
typedef enum assay_rule {
  ASSAY_RULE_CONSTANT, /* the subject's scalars have the bits `bits` */
  ASSAY_RULE_EQUAL,    /* they have the bits of inputs[0], which has the same strides */
  ASSAY_RULE_BOUNDED,  /* they are numbers of magnitude at most `scalar` */
  ASSAY_RULE_CHECKSUM, /* nothing is wrong; outcome.checksum is as for ASSAY_OP_READ */
  ASSAY_RULE_TRIAD,    /* they are inputs[0] + scalar * inputs[1] */
  ASSAY_RULE_PIPELINE, /* they are E of the inputs A, B, C; outcome.sum and .magnitude sum E and
                          |E| as they should be, and the subject may be absent */
  ASSAY_RULE_PATTERN   /* they have the bits that `generate` gives them for `pattern` */
} assay_rule;

typedef struct assay_audit {
  assay_rule rule;
  uint32_t poison; /* ASSAY_RULE_EQUAL: poison the subject once it is compared */
  uint64_t bits;
  double scalar;
  assay_matrix subject;
  assay_matrix inputs[3];
  /* The rest is for ASSAY_RULE_PATTERN. */
  assay_pattern pattern;
  /* Invert every bit of each scalar once it is compared. A wrong scalar is left as it was found, so
   * that it can be read again, and its neighbours may be left too. */
  uint32_t invert;
  uint32_t descending; /* a hint: go through memory from the end to the start */
} assay_audit;

/* What one queued run or audit gave. */
typedef struct assay_outcome {
  double seconds; /* of a run: all its iterations, by the device's own timer */
  double sum;     /* of a run: over all its iterations */
  double magnitude;
  uint64_t checksum;                   /* of a run: from its last iteration */
  uint64_t wrong;                      /* of an audit: how many scalars break the rule */
  uint64_t first_wrong;                /* the least row * cols + col among them */
  uint64_t actual_bits, expected_bits; /* of that scalar */
  /* How the wrong scalars of ASSAY_RULE_EQUAL are spread. */
  uint64_t wrong_bits; /* set where any of them differs */
  uint32_t last_row, least_col, greatest_col;
  uint32_t col_changes; /* the bits in which their columns' numbers are not all the same */
} assay_outcome;

/* ---- Devices ---- */

typedef enum assay_device_flag {
  ASSAY_DEVICE_GPU = 1,         /* else it runs on the host's CPUs */
  ASSAY_DEVICE_HOST_MEMORY = 2, /* its memory is the host's */
  ASSAY_DEVICE_TRANSFERS = 4,   /* it copies to and from pinned and pageable host memory */
  ASSAY_DEVICE_ASYNCHRONOUS = 8 /* `run` and `audit` return before their work is done */
} assay_device_flag;

/* Text that is not known is null, and a number 0. */
typedef struct assay_device_info {
  const char* backend; /* "cuda"; the device is then called "cuda:INDEX" */
  uint32_t index;
  uint32_t flags;
  const char* name;
  const char* uuid;
  const char* pci_address; /* "0000:3b:00.0", or "3b:00.0" if the domain is not known */
  const char* architecture;
  const char* engines;          /* comma-separated; the first also runs all work but GEMM */
  const char* instruction_sets; /* comma-separated values for `isa`, the default first */
  const char* problem;          /* why it cannot be used, and what to do */
  uint64_t memory_bytes;
  uint64_t cache_bytes; /* the last level */
  uint32_t compute_units;
  double clock_hertz, memory_clock_hertz;
} assay_device_info;

/* Receives what discovery finds. Arguments are copied. */
typedef struct assay_inventory {
  void* context;
  void (*device)(void* context, const assay_device_info* info);
  void (*library)(void* context, const char* name, const char* version);
  /* A back end or an engine that is not there, with the reason and what to do. */
  void (*absent)(void* context, const char* name, const char* reason);
  /* A GPU that the driver lets this process open, whether or not the runtime lists it. */
  void (*card)(void* context, const char* pci_address, const char* uuid, const char* name);
} assay_inventory;

typedef struct assay_options {
  uint32_t threads; /* on the CPUs that the process may use; at least 1 */
  const char* isa;  /* null for the best */
  const char* blas; /* null for the system's */
} assay_options;

typedef enum assay_throttle {
  ASSAY_THROTTLE_POWER_CAP = 1, /* normal under load */
  ASSAY_THROTTLE_SOFTWARE_THERMAL = 2,
  ASSAY_THROTTLE_HARDWARE_SLOWDOWN = 4,
  ASSAY_THROTTLE_HARDWARE_THERMAL = 8,
  ASSAY_THROTTLE_POWER_BRAKE = 16
} assay_throttle;

typedef enum assay_sensor {
  ASSAY_SENSOR_TEMPERATURE_CELSIUS,
  ASSAY_SENSOR_POWER_WATTS,
  ASSAY_SENSOR_POWER_LIMIT_WATTS,
  ASSAY_SENSOR_DEFAULT_POWER_LIMIT_WATTS,
  ASSAY_SENSOR_CLOCK_HERTZ,
  ASSAY_SENSOR_MEMORY_CLOCK_HERTZ,
  ASSAY_SENSOR_THROTTLE, /* assay_throttle bits */
  ASSAY_SENSOR_ECC_CORRECTED,
  ASSAY_SENSOR_ECC_UNCORRECTED,
  ASSAY_SENSOR_PCIE_WIDTH,
  ASSAY_SENSOR_PCIE_MAX_WIDTH,
  ASSAY_SENSOR_PCIE_GENERATION,
  ASSAY_SENSOR_PCIE_MAX_GENERATION,
  ASSAY_SENSOR_OTHER_PROCESSES,           /* that compute on the device too */
  ASSAY_SENSOR_TEMPERATURE_LIMIT_CELSIUS, /* where the device starts to protect itself */
  ASSAY_SENSOR_THROTTLED_SECONDS          /* a running total of the time that heat has slowed it */
} assay_sensor;

/* Receives each sensor that answers. */
typedef struct assay_readings {
  void* context;
  void (*reading)(void* context, assay_sensor sensor, double value);
} assay_readings;

/* The size in bytes of each structure, as the plug-in was compiled. */
typedef struct assay_sizes {
  uint64_t sizes, matrix, pattern, axis, work, layout, ceiling, audit, outcome, device_info,
      inventory, options, readings;
} assay_sizes;

/* The initialiser of a plug-in's assay_sizes. */
#define ASSAY_SIZES                                                                           \
  {                                                                                           \
    sizeof(assay_sizes), sizeof(assay_matrix), sizeof(assay_pattern), sizeof(assay_axis),     \
        sizeof(assay_work), sizeof(assay_layout), sizeof(assay_ceiling), sizeof(assay_audit), \
        sizeof(assay_outcome), sizeof(assay_device_info), sizeof(assay_inventory),            \
        sizeof(assay_options), sizeof(assay_readings)                                         \
  }

typedef struct assay_device assay_device;
typedef struct assay_job assay_job;

/* Everything on a device happens in the order of the calls. `run` and `audit` only queue their
 * work; `collect` waits for the oldest of them; `read`, `write` and projections wait for all. */
typedef struct assay_plugin {
  uint32_t abi_version;
  uint32_t size; /* sizeof(assay_plugin) */
  const assay_sizes* sizes;

  /* The reason for the last status other than ASSAY_OK. */
  const char* (*message)(void);

  assay_status (*devices)(const assay_options* options, const assay_inventory* inventory);
  assay_status (*open)(const char* backend, uint32_t index, const assay_options* options,
                       assay_device** device);
  void (*close)(assay_device* device);
  /* Never waits for queued work. */
  assay_status (*sensors)(assay_device* device, const assay_readings* readings);

  /* Free device memory, and the most that one buffer holds; UINT64_MAX for the host's limits. */
  assay_status (*capacity)(assay_device* device, uint64_t* free_bytes, uint64_t* buffer_bytes);
  /* Returns once the memory is zeroed and its pages exist. Aligned to 256 bytes. */
  assay_status (*allocate)(assay_device* device, assay_place place, uint64_t bytes, void** buffer);
  void (*deallocate)(assay_device* device, assay_place place, void* buffer);
  /* Raw bytes at `offset` from the start of the matrix's buffer. */
  assay_status (*read)(assay_device* device, const assay_matrix* matrix, uint64_t offset,
                       uint64_t bytes, void* to);
  assay_status (*write)(assay_device* device, const assay_matrix* matrix, uint64_t offset,
                        uint64_t bytes, const void* from);

  /* Sets the matrix's scalars, and leaves its padding alone. */
  assay_status (*generate)(assay_device* device, const assay_matrix* matrix,
                           const assay_pattern* pattern);
  /* sums[row] = the row's scalars times weights[col], modulo 2^64. `inexact` counts the scalars
   * that are not whole numbers; they add nothing. Both arrays are in host memory. */
  assay_status (*project)(assay_device* device, const assay_matrix* matrix, const uint64_t* weights,
                          uint64_t* sums, uint64_t* inexact);
  assay_status (*audit)(assay_device* device, const assay_audit* audit);

  /* Allocates nothing. ASSAY_UNSUPPORTED is the usual way to decline work. */
  assay_status (*layout)(assay_device* device, const assay_work* work, assay_layout* layout);
  /* Chooses and tunes a kernel, and may overwrite the outputs; the inputs hold random data.
   * `kernel` names the instruction path or the library's algorithm. */
  assay_status (*prepare)(assay_device* device, const assay_work* work,
                          const assay_matrix* operands, assay_job** job, const char** kernel);
  /* A GEMM may get other operands of the same layout; other work gets those of `prepare`. */
  assay_status (*run)(assay_job* job, const assay_matrix* operands, uint64_t iterations,
                      uint64_t turn);
  assay_status (*collect)(assay_device* device, assay_outcome* outcome);
  void (*release)(assay_job* job);

  /* Every call from here on is optional, and may be null. */

  /* A measured ceiling takes about `seconds`, and may overwrite the outputs. */
  assay_status (*ceiling)(assay_job* job, double seconds, assay_ceiling* ceiling);
  /* The CPU that computed element (row, col) in the last run of a repeatable GEMM, or -1. */
  int32_t (*locate)(assay_job* job, uint64_t row, uint64_t col);
  /* The host's NUMA node that holds the byte at `offset` in the matrix's buffer, or -1. */
  int32_t (*numa_node)(assay_device* device, const assay_matrix* matrix, uint64_t offset);
  /* With W = ASSAY_REAL_WEIGHTS, sums[row * W + j] = the row's scalars times weights[col * W + j],
   * in fp64. Both arrays are in host memory. If this is unsupported, the core reads the matrix and
   * computes the sums on the host. */
  assay_status (*project_real)(assay_device* device, const assay_matrix* matrix,
                               const double* weights, double* sums);
} assay_plugin;

__attribute__((visibility("default"))) const assay_plugin* assay_plugin_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
