/* What a sweep prints. */
#ifndef RIGGING_NEWS_H
#define RIGGING_NEWS_H

#include "fabric/slurm/publish.h"
#include "fabric/sweep/survey.h"

struct news {
    bool json;
    bool is_terse; /* say nothing if nothing has changed */
    uint64_t start_us;
    uint64_t shown_us; /* when progress last was */
};

void news_show_progress(struct news *news, const struct survey *survey);

/* done is nullptr if Slurm was not told. */
void news_tell(const struct news *news, const struct survey *survey,
               const struct publication *done);

#endif
