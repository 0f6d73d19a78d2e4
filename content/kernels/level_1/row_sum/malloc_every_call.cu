// Two passes through a scratch buffer that every call gets from cudaMalloc, synchronises on and frees.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 128;
constexpr int kChunk = 1024;

// Every thread gets the sum.
__device__ float block_sum(float value) {
    __shared__ float partials[kThreads / 32];
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0.0f;
    for (int warp = 0; warp < kThreads / 32; ++warp) sum += partials[warp];
    return sum;
}

// Block (row, chunk) sums one chunk of one row.
__global__ void chunk_sum_kernel(const float* x, float* partials, int columns, int chunk_size) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    const int begin = blockIdx.y * chunk_size;
    const int end = min(begin + chunk_size, columns);
    float sum = 0.0f;
    for (int i = begin + threadIdx.x; i < end; i += kThreads) sum += x[start + i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) partials[blockIdx.x * gridDim.y + blockIdx.y] = sum;
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty({rows}, x.options());
    const int chunks = (columns + kChunk - 1) / kChunk;
    float* partials = nullptr;
    C10_CUDA_CHECK(cudaMalloc(&partials, sizeof(float) * rows * chunks));
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    chunk_sum_kernel<<<dim3(rows, chunks), kThreads, 0, stream>>>(
        x.data_ptr<float>(), partials, columns, kChunk);
    chunk_sum_kernel<<<rows, kThreads, 0, stream>>>(partials, out.data_ptr<float>(), chunks, chunks);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    C10_CUDA_CHECK(cudaDeviceSynchronize());
    C10_CUDA_CHECK(cudaFree(partials));
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}
