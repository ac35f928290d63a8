libextras_la_SOURCES += \
	src/backend/cuda/gemm/cgemm.cu \
	src/backend/cuda/gemm/dgemm.cu \
	src/backend/cuda/gemm/sgemm.cu \
	src/backend/cuda/gemm/sm90/wgmma/convert.cu \
	src/backend/cuda/gemm/sm90/wgmma/main_loop.cu \
	src/backend/cuda/gemm/zgemm.cu
EXTRA_libextras_la_SOURCES += \
	src/backend/cuda/gemm/common/architecture.hpp \
	src/backend/cuda/gemm/common/cost_model.cpp \
	src/backend/cuda/gemm/common/cost_model.hpp \
	src/backend/cuda/gemm/common/epilogue.cuh \
	src/backend/cuda/gemm/common/fallback.hpp \
	src/backend/cuda/gemm/common/fma_math.cuh \
	src/backend/cuda/gemm/common/kernels.hpp \
	src/backend/cuda/gemm/common/make_params.cpp \
	src/backend/cuda/gemm/common/make_params.hpp \
	src/backend/cuda/gemm/common/panel.cuh \
	src/backend/cuda/gemm/common/params.hpp \
	src/backend/cuda/gemm/common/ptx.cuh \
	src/backend/cuda/gemm/common/reduce.cuh \
	src/backend/cuda/gemm/kernel_table.cuh \
	src/backend/cuda/gemm/launch.cpp \
	src/backend/cuda/gemm/launch.hpp \
	src/backend/cuda/gemm/multiplier.cpp \
	src/backend/cuda/gemm/portable/architecture.hpp \
	src/backend/cuda/gemm/portable/kernel.cuh \
	src/backend/cuda/gemm/portable/sliced_k.cuh \
	src/backend/cuda/gemm/sm90/architecture.hpp \
	src/backend/cuda/gemm/sm90/pipeline.cuh \
	src/backend/cuda/gemm/sm90/ring.cuh \
	src/backend/cuda/gemm/sm90/tensor_math.cuh \
	src/backend/cuda/gemm/sm90/wgmma/epilogue.cuh \
	src/backend/cuda/gemm/sm90/wgmma/launch.cpp \
	src/backend/cuda/gemm/sm90/wgmma/launch.hpp \
	src/backend/cuda/gemm/sm90/wgmma/mma.cuh \
	src/backend/cuda/gemm/sm90/wgmma/operands.cpp \
	src/backend/cuda/gemm/sm90/wgmma/operands.hpp \
	src/backend/cuda/gemm/sm90/wgmma/params.hpp \
	src/backend/cuda/gemm/sm90/wgmma/plan.cpp \
	src/backend/cuda/gemm/sm90/wgmma/plan.hpp \
	src/backend/cuda/gemm/sm90/wgmma/split.hpp \
	src/backend/cuda/gemm/sm90/wgmma/sums.cuh \
	src/backend/cuda/gemm/sm90/wgmma/tiles.hpp \
	src/backend/cuda/gemm/sm90/wgmma/tma.cuh
