// Writes mined changes to both parts of a dataset.
#pragma once

#include "datasets/mining/mined_commit.h"
#include "datasets/shards/writer.h"

typedef struct ChangeWriter ChangeWriter;

// Borrows `writer`, and `repository`, from which it reads each file version once.
ChangeWriter *change_writer_new(DatasetWriter *writer, Repository *repository);
void change_writer_free(ChangeWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChangeWriter, change_writer_free)

// Adds a request to each part that keeps `change`: `request`, with the IP and the labels of
// `change`.
Status change_writer_add_change(ChangeWriter *writer, Request request, const IpChange *change);
