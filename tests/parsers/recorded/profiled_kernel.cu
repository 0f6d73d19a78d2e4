#include <cuda_runtime.h>
__global__ void scale_rows(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 2.0f * x[(i * 33) % n];
}
template <typename T> __global__ void tiny_sum(const T* x, T* y, int n) {
    __shared__ T tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    y[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void past_the_end(const float* x, float* y, int n) {
    y[threadIdx.x] = x[n + threadIdx.x];
}
extern "C" void scale(float* x, float* y, int n) { scale_rows<<<(n + 255) / 256, 256>>>(x, y, n); }
extern "C" void racy(float* x, float* y, int n) { tiny_sum<float><<<1, 64>>>(x, y, n); }
extern "C" void outside(float* x, float* y, int n) { past_the_end<<<1, 4>>>(x, y, n); }
extern "C" void badlaunch(float* x, float* y, int n) { past_the_end<<<1, 4096>>>(x, y, n); }
