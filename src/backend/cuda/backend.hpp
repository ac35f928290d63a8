// The CUDA backend, and the services of its devices. It includes no CUDA header.
#pragma once

#include "backend/interface/backend.hpp"

namespace sheaf::cuda {

// Called once, by the registry. `gemm` is null in a library without products.
Backend &make_backend(const Multiplier *gemm);

Device &device_at(int ordinal);

std::unique_ptr<Device> make_device(Backend &backend, int ordinal, const Multiplier *gemm);
std::unique_ptr<Mover> make_mover(int ordinal);
std::unique_ptr<Ipc> make_ipc(int ordinal);
// Null in a build without NCCL.
std::unique_ptr<Nccl> make_nccl(int ordinal);
const Multiplier &multiplier();

// Into the current context.
void load_move_kernels();

} // namespace sheaf::cuda
