#pragma once

#include "rank_worker/implementations/command/supervisor/instance_lister.hpp"
