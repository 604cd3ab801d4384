# The paper's model, with batches small enough to give the example's short history some steps.
include: paper/rtlocating.yaml
text: {batch: 8}
local: {batch: 16}
glide: {batch: 4}
router: {batch: 4}
