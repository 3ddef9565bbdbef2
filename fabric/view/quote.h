#ifndef RIGGING_QUOTE_H
#define RIGGING_QUOTE_H

#include <stdio.h>

/* Printable text between quotes, as both Prometheus and Graphviz read it. */
static inline void quote(FILE *out, const char *before, const char *text)
{
    fprintf(out, "%s\"", before);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc_unlocked('\\', out);
        fputc_unlocked(*text, out);
    }
    fputc_unlocked('"', out);
}

#endif
