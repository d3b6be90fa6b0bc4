// One-dimensional textures of normalised 16-bit numbers, filtered as the CUDA programming guide describes.
#pragma once

struct cudaArray {
  size_t width;
  short *texels;
};
using cudaArray_t = cudaArray *;
using cudaTextureObject_t = cudaArray *;

struct cudaChannelFormatDesc {};
enum cudaResourceType { cudaResourceTypeArray = 1 };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };

struct cudaResourceDesc {
  cudaResourceType resType;
  struct {
    struct {
      cudaArray_t array;
    } array;
  } res;
};

struct cudaTextureDesc {
  cudaTextureAddressMode addressMode[3];
  cudaTextureFilterMode filterMode;
  cudaTextureReadMode readMode;
  int normalizedCoords;
};

template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() { return {}; }

inline cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *, size_t width) {
  *array = new cudaArray{width, nullptr};
  return cudaMalloc(&(*array)->texels, width * sizeof(short));
}

inline cudaError_t cudaMemcpy2DToArray(cudaArray_t array, size_t, size_t, const void *from, size_t,
                                       size_t bytes, size_t, cudaMemcpyKind kind) {
  return cudaMemcpy(array->texels, from, bytes, kind);
}

inline cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const cudaResourceDesc *resource,
                                           const cudaTextureDesc *reading, const void *) {
  if (reading->addressMode[0] != cudaAddressModeClamp || reading->filterMode != cudaFilterModeLinear ||
      !reading->normalizedCoords || reading->readMode != cudaReadModeNormalizedFloat ||
      resource->resType != cudaResourceTypeArray)
    abort();
  *object = resource->res.array.array;
  return cudaSuccess;
}

template <class T> cudaError_t cudaMemcpyToSymbol(T &symbol, const void *from, size_t bytes) {
  memcpy(&symbol, from, bytes);
  return cudaSuccess;
}

// The weight of a texel has eight bits.
template <class T> T tex1D(cudaTextureObject_t array, float x) {
  const double last = array->width - 1.0;
  const double place = rint(fmin(fmax((double)x * array->width - 0.5, 0), last) * 256) / 256;
  const size_t at = place;
  return ((1 - (place - at)) * array->texels[at] + (place - at) * array->texels[at + (at < last)]) / 32767;
}
