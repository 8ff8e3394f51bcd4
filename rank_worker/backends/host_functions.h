// Comes after a source whose entries are host functions, and lets the executor call them. Every
// name has ksweep's prefix, since the user's macros are in force.

template <class ksweep_type>
struct ksweep_stored {
  using type = ksweep_type;
};
template <class ksweep_type>
struct ksweep_stored<ksweep_type&> : ksweep_stored<ksweep_type> {};

template <int... ksweep_index>
struct ksweep_indices {};
template <int ksweep_count, int... ksweep_index>
struct ksweep_counting : ksweep_counting<ksweep_count - 1, ksweep_count - 1, ksweep_index...> {};
template <int... ksweep_index>
struct ksweep_counting<0, ksweep_index...> : ksweep_indices<ksweep_index...> {};

// A status of 0 means success, as in CUDA, HIP and CUTLASS. So does `true`.
inline long ksweep_status(bool ksweep_done) { return ksweep_done ? 0 : 1; }
template <class ksweep_type>
long ksweep_status(ksweep_type ksweep_value) {
  return static_cast<long>(ksweep_value);
}

template <class... ksweep_parameter, int... ksweep_index>
long ksweep_call(void (*ksweep_function)(ksweep_parameter...), void** ksweep_arguments,
                 ksweep_indices<ksweep_index...>, int) {
  ksweep_function(*static_cast<typename ksweep_stored<ksweep_parameter>::type*>(
      ksweep_arguments[ksweep_index])...);
  return 0;
}
template <class ksweep_result, class... ksweep_parameter, int... ksweep_index>
long ksweep_call(ksweep_result (*ksweep_function)(ksweep_parameter...), void** ksweep_arguments,
                 ksweep_indices<ksweep_index...>, long) {
  return ksweep_status(
      ksweep_function(*static_cast<typename ksweep_stored<ksweep_parameter>::type*>(
          ksweep_arguments[ksweep_index])...));
}

// This must match `HostFunction` in common/launch/function_module.hpp.
struct ksweep_host_function {
  long (*ksweep_invoke)(void**);
  const char* (*ksweep_last_error)();
  int ksweep_parameters;
  const long* ksweep_parameter_bytes;
};

template <class... ksweep_parameter>
constexpr long ksweep_sizes[] = {sizeof(ksweep_parameter)..., 0};

template <auto ksweep_function, class ksweep_result, class... ksweep_parameter>
ksweep_host_function ksweep_describe(ksweep_result (*)(ksweep_parameter...),
                                     const char* (*ksweep_last_error)()) {
  return {[](void** ksweep_arguments) {
            return ksweep_call(ksweep_function, ksweep_arguments,
                               ksweep_counting<sizeof...(ksweep_parameter)>{}, 0);
          },
          ksweep_last_error, sizeof...(ksweep_parameter), ksweep_sizes<ksweep_parameter...>};
}
