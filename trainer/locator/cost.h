// Inference cost, as in the paper's Table 3: the parameter count and the latency of a warm request.
#pragma once

#include "trainer/locator/rankers.h"

// Times a sample of `requests` (non-empty), from query text to ranked blocks, with each snapshot
// indexed beforehand. Sets *out to the content of cost.json.
Status cost_measure(json_t **out, Experiment *experiment, const RequestSet *requests,
                    RankerSet rankers);
