#pragma once

#include "model/event_stream.h"
#include "print/fields_text.h"
