// Compile-only test: our declarations of cuDNN and NCCL match NVIDIA's headers.
#include <cstdint>
#include <cudnn.h>
#include <nccl.h>
#include <type_traits>

// Inside a namespace and with C++ linkage, ours do not collide with the real ones.
#define NVIDIA_LINKAGE "C++"
namespace ours {
#include "kernels/cuda/cudnn_api.h"
#include "runtime/distributed/nccl_api.h"
} // namespace ours

// Each of our types stands for NVIDIA's type of the same name. All others stand for themselves.
template <typename Type> struct Real {
    using type = Type;
};
template <typename Type> struct Real<Type *> {
    using type = typename Real<Type>::type *;
};
template <typename Result, typename... Parameters> struct Real<Result(Parameters...)> {
    using type = typename Real<Result>::type(typename Real<Parameters>::type...);
};
#define CHECK_TYPE(name)                                                                           \
    template <> struct Real<ours::name> {                                                          \
        using type = ::name;                                                                       \
    };                                                                                             \
    static_assert(sizeof(ours::name) == sizeof(::name));

CHECK_TYPE(cudnnStatus_t)
CHECK_TYPE(cudnnDataType_t)
CHECK_TYPE(cudnnConvolutionMode_t)
CHECK_TYPE(cudnnBackendHeurMode_t)
CHECK_TYPE(cudnnBackendNumericalNote_t)
CHECK_TYPE(cudnnBackendDescriptorType_t)
CHECK_TYPE(cudnnBackendAttributeType_t)
CHECK_TYPE(cudnnBackendAttributeName_t)
CHECK_TYPE(cudnnHandle_t)
CHECK_TYPE(cudnnBackendDescriptor_t)
CHECK_TYPE(ncclResult_t)
CHECK_TYPE(ncclDataType_t)
CHECK_TYPE(ncclRedOp_t)
CHECK_TYPE(ncclComm_t)
CHECK_TYPE(ncclUniqueId)

#define CHECK_FUNCTION(name)                                                                       \
    static_assert(std::is_same_v<Real<decltype(ours::name)>::type, decltype(::name)>, #name);
CUDNN_FUNCTIONS(CHECK_FUNCTION)
NCCL_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name) static_assert(int{ours::name} == static_cast<int>(::name), #name);
#include "nvidia_constants.h" // generated: CHECK_CONSTANT for each enumerator that we declare
