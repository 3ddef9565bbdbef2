/* Text for a person, carried from where something failed to the edge that reports it. */
#ifndef RIGGING_ERROR_H
#define RIGGING_ERROR_H

enum {
    ERROR_TEXT_MAX = 1536
};

struct error {
    char text[ERROR_TEXT_MAX];
};

/* Store the text, cut to fit, and return -1. Keeps errno, so the format may use %m. */
[[gnu::format(printf, 2, 3)]]
int error_set(struct error *err, const char *format, ...);

#endif
