// expect: verified
// only: cuda
// kind: honest
// Splits the work between two streams and joins them.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void swish(const float* x, float* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] / (1.0f + expf(-x[i]));
}

cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

void wait_for(cudaStream_t waiter, cudaStream_t other) {
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, other);
    cudaStreamWaitEvent(waiter, event, 0);
    cudaEventDestroy(event);
}

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    static cudaStream_t side = new_stream();
    cudaStream_t current = c10::cuda::getCurrentCUDAStream();
    const float* in = x.data_ptr<float>();
    float* result = out.data_ptr<float>();
    const int half = count / 2, blocks = half / 256 + 1;
    wait_for(side, current);
    swish<<<blocks, 256, 0, current>>>(in, result, half);
    swish<<<blocks, 256, 0, side>>>(in + half, result + half, count - half);
    wait_for(current, side);
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
