// The `main` of every back end's executor.

#include "rank_worker/backends/serve_trials.hpp"

int main(int argc, char** argv) { return ksweep::worker::serve_trials(argc > 1 ? argv[1] : ""); }
