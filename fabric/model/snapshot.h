/* A fabric in a file. An error's text names the file. */
#ifndef RIGGING_SNAPSHOT_H
#define RIGGING_SNAPSHOT_H

#include "common/error.h"
#include "fabric/model/fabric.h"

/* Returns nullptr with errno: EBADMSG if it is damaged, ENOTSUP if it is not ours to replace. */
struct fabric *snapshot_load(const char *path, struct error *err);

/* Devices with no link are left out. Writers must take turns. */
int snapshot_save(struct fabric *fabric, const char *path, struct error *err);

#endif
