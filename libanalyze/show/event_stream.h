#pragma once

#include "model/event_stream.h"
