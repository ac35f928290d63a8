/* The version, what this build can do, its GPUs and its settings. */
#ifndef SHEAF_INFO_H
#define SHEAF_INFO_H

#include <sheaf/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SHEAF_VERSION_MAJOR 0
#define SHEAF_VERSION_MINOR 4
#define SHEAF_VERSION_PATCH 0

/* The version of the library that is loaded, which may be newer than this header. */
sheaf_status sheaf_version(int *major, int *minor, int *patch);

typedef enum sheaf_feature {
    SHEAF_FEATURE_CUDA = 0, /* built with CUDA, whether or not a GPU is present */
    SHEAF_FEATURE_AVX2 = 1, /* built with the AVX2 host path, and this CPU supports it */
    SHEAF_FEATURE_MPI = 2,  /* sheaf_mpi.h and its functions exist */
    SHEAF_FEATURE_HWLOC = 3,
    SHEAF_FEATURE_BLAS = 4,  /* GEMM on the CPU calls the system's BLAS */
    SHEAF_FEATURE_NCCL = 5,  /* built for NCCL, whether or not this node has it */
    SHEAF_FEATURE_OPENCL = 6 /* likewise */
} sheaf_feature;

/* A feature that this release does not know is reported as absent. */
sheaf_status sheaf_has_feature(sheaf_feature feature, int *present);

typedef enum sheaf_build_fact {
    SHEAF_BUILD_HOST_COMPILER = 0,
    SHEAF_BUILD_CUDA_COMPILER = 1, /* this and the next two are empty without CUDA */
    SHEAF_BUILD_CUDA_VERSION = 2,
    SHEAF_BUILD_CUDA_ARCHITECTURES = 3,
    SHEAF_BUILD_MPI = 4 /* empty without MPI */
} sheaf_build_fact;

/* Strings returned by this header's calls stay valid as long as the library is loaded. */
sheaf_status sheaf_build_info(sheaf_build_fact fact, const char **text);

/* Initialises CUDA, but creates no context. If there is no GPU, it succeeds with a count of 0, and
 * *why_none says what is missing: CUDA in the build, the driver or the GPU. why_none may be
 * null. With SHEAF_BACKEND=opencl it counts OpenCL's devices instead. */
sheaf_status sheaf_device_count(int *count, const char **why_none);

typedef struct sheaf_device_info {
    size_t struct_size;
    char name[256];
    int64_t memory_bytes;
    int architecture; /* 90 for sm_90; 0 for an OpenCL device */
    int has_code;     /* whether the library holds machine code or PTX that this GPU runs */
    unsigned char uuid[16];
    char pci_address[16];    /* such as 0000:3B:00.0 */
    const char *why_no_code; /* null if has_code is 1 */
} sheaf_device_info;

sheaf_status sheaf_device_query(int device, sheaf_device_info *info);

/* The distance from a GPU to the CPUs that this process may run on, averaged over those CPUs. A CPU
 * that is local to the GPU counts 0, and each level of the machine (package, node) between the two
 * adds 100. The distance is 0 without hwloc, or if hwloc does not see the GPU. */
sheaf_status sheaf_device_distance(int device, int *distance);

/* Settings are environment variables, which are read once, at the first move. If one has a bad
 * value, every move fails with SHEAF_ERR_ARGUMENT, and the message names the variable. */
typedef struct sheaf_setting_info {
    size_t struct_size;
    const char *name;
    const char *accepts;
    const char *default_value;
    const char *help;
    const char *value;   /* as it was given, or the default */
    const char *problem; /* null, or what is wrong with the value */
    /* The value in lower case, with on/off synonyms spelt as in `accepts`. The sizes of
     * libsheaf_pmpi are a plain number of bytes. */
    const char *normalized;
} sheaf_setting_info;

sheaf_status sheaf_setting_count(int *count);
sheaf_status sheaf_setting_query(int index, sheaf_setting_info *info);

/* Gives one line for each unknown variable that begins with SHEAF_, with the name that was probably
 * meant. The text is empty if there is none. Such variables are ignored. */
sheaf_status sheaf_setting_warnings(const char **text);

#ifdef __cplusplus
}
#endif
#endif
