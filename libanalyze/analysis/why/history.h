#pragma once

#include "analysis/delay/delay.h"
