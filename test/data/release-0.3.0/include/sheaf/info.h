/* The version, what this build can do, its GPUs and its settings. */
#ifndef SHEAF_INFO_H
#define SHEAF_INFO_H

#include <sheaf/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SHEAF_VERSION_MAJOR 0
#define SHEAF_VERSION_MINOR 3
#define SHEAF_VERSION_PATCH 0

/* Of the library that is loaded, which may be newer than the header. */
sheaf_status sheaf_version(int *major, int *minor, int *patch);

typedef enum sheaf_feature {
    SHEAF_FEATURE_CUDA = 0, /* built with CUDA, whether or not a GPU is present */
    SHEAF_FEATURE_AVX2 = 1, /* built with the AVX2 host path, and this processor runs it */
    SHEAF_FEATURE_MPI = 2,  /* sheaf_mpi.h and its functions exist */
    SHEAF_FEATURE_HWLOC = 3,
    SHEAF_FEATURE_BLAS = 4 /* GEMM on the processor calls the system's BLAS */
} sheaf_feature;

/* A feature that this release does not know is absent. */
sheaf_status sheaf_has_feature(sheaf_feature feature, int *present);

typedef enum sheaf_build_fact {
    SHEAF_BUILD_HOST_COMPILER = 0,
    SHEAF_BUILD_CUDA_COMPILER = 1, /* this and the next two are empty without CUDA */
    SHEAF_BUILD_CUDA_VERSION = 2,
    SHEAF_BUILD_CUDA_ARCHITECTURES = 3,
    SHEAF_BUILD_MPI = 4 /* empty without one */
} sheaf_build_fact;

/* Texts from this header's calls live as long as the library. */
sheaf_status sheaf_build_info(sheaf_build_fact fact, const char **text);

/* Initialises CUDA, but creates no context. With no GPU it succeeds with a count of 0, and
 * *why_none, if asked for, says whether the build, the driver or the GPU is missing. */
sheaf_status sheaf_device_count(int *count, const char **why_none);

typedef struct sheaf_device_info {
    size_t struct_size;
    char name[256];
    int64_t memory_bytes;
    int architecture; /* 90 for sm_90 */
    int has_code;     /* whether the library holds machine code or PTX that this GPU runs */
    unsigned char uuid[16];
    char pci_address[16]; /* such as 0000:3B:00.0 */
} sheaf_device_info;

sheaf_status sheaf_device_query(int device, sheaf_device_info *info);

/* How far a GPU is from the CPUs that this process may run on: 0 if they are all beside it, and 100
 * more for each level of the machine (package, node) between, averaged over the CPUs. It is 0
 * without hwloc, or where hwloc does not see the GPU. */
sheaf_status sheaf_device_distance(int device, int *distance);

/* Settings are environment variables, read once, at the first move. While one holds a bad value,
 * every move is SHEAF_ERR_ARGUMENT, and the message names the variable. */
typedef struct sheaf_setting_info {
    size_t struct_size;
    const char *name;
    const char *accepts;
    const char *default_value;
    const char *help;
    const char *value;   /* as it was given, or the default */
    const char *problem; /* null, or what is wrong with the value */
} sheaf_setting_info;

sheaf_status sheaf_setting_count(int *count);
sheaf_status sheaf_setting_query(int index, sheaf_setting_info *info);

#ifdef __cplusplus
}
#endif
#endif
