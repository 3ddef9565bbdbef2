#ifndef RIGGING_ARRAY_H
#define RIGGING_ARRAY_H

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif
