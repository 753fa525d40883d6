// GAIN comes from outside.
__device__ inline float amplify(float x) { return GAIN * x; }
