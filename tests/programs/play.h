/*
 * For programs that do what their arguments say. A step is VERB or VERB=A[,B]. "2:" before it
 * confines it to rank 2, and "^2:" to the others.
 */
#ifndef RIGGING_PLAY_H
#define RIGGING_PLAY_H

struct step {
    const char *text;
    int a;
    int b;
};

/* A list of these ends with one that has no name. */
struct verb {
    const char *name;
    void (*run)(const struct step *step);
};

/* Besides the verbs given, there are exit=STATUS, signal=NUMBER, alarm=SECONDS and sleep=MS. */
void play_step(const char *text, int rank, const struct verb *verbs);

void play_sleep_ms(int ms);

#endif
