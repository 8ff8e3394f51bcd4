// `load-module MODULE STEP...` runs an application's steps from a module whose symbols, and whose
// libraries' symbols, stay out of the global scope.

#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  void* const module = argc < 2 ? nullptr : dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return std::puts(dlerror());
  return reinterpret_cast<int (*)(int, char**)>(dlsym(module, "run_steps"))(argc - 2, argv + 2);
}
