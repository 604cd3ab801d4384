// A LoRA adapter for a pretrained text encoder: each weight matrix W of its layers becomes W + B A.
// Only A and B are trained and saved.
#pragma once

#include "models/text/text_encoder.h"

typedef struct {
    Tensor *lora_a, *lora_b; // A [rank, input_size] and B [output_size, rank]
} LoraMatrices;

typedef struct {
    Parameters *parameters;
    LoraMatrices *matrices; // in the order of the encoder's weight matrices
} LoraAdapter;

// The weights are allocated but uninitialized. B's initializer is zero, so a new adapter has no
// effect.
Status lora_adapter_new(LoraAdapter *adapter, const TextEncoder *base, int rank);
void lora_adapter_clear(LoraAdapter *adapter);

// Returns the adapted encoder for this step, through which gradients reach A and B. It is a shallow
// copy: do not free it.
TextEncoder lora_adapter_apply(Tape *tape, const LoraAdapter *adapter, const TextEncoder *base);

// Adds B A to the weights of `encoder`, in place.
Status lora_adapter_merge(TextEncoder *encoder, const LoraAdapter *adapter);
