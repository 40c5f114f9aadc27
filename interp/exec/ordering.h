// Which of two launches, or of two dispatches, must end before the other starts.
#pragma once

#include "interp/exec/task.h"

namespace truetile::interp {

bool DispatchFollows(const Launch& later, const Launch& earlier);
bool TaskFollows(const Launch& later, const Launch& earlier);

}  // namespace truetile::interp
