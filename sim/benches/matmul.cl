// The OpenCL twin of `matmul` in oclgrind.rs.
kernel void matmul(global const float *a, global const float *b, global float *c, uint n) {
    local float left[256];
    local float right[256];
    uint x = get_local_id(0);
    uint y = get_local_id(1);
    uint column = get_global_id(0);
    uint row = get_global_id(1);
    float sum = 0.0f;
    for (uint tile = 0; tile < n / 16; tile++) {
        left[y * 16 + x] = a[row * n + tile * 16 + x];
        right[y * 16 + x] = b[(tile * 16 + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint term = 0; term < 16; term++) {
            sum += left[y * 16 + term] * right[term * 16 + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
