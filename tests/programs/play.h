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

/*
 * Besides the verbs given, there are exit=STATUS, signal=NUMBER, alarm=SECONDS, sleep=MS, and
 * stop=N, which says "at stop N" and waits for the file goN.
 */
void play_step(const char *text, int rank, const struct verb *verbs);

/* Every step of a list that ends in nullptr, as Slurm's rank. Returns the exit status. */
int play_all(char *const steps[], const struct verb *verbs);

int play_rank(void);
void play_sleep_ms(int ms);

/* Otherwise say WRONG RESULT, and exit. */
void play_require(bool holds, const char *what);

void play_say(int rank, int ranks, int application);

/* What a rank publishes in an exchange. */
struct play_entry {
    char key[32];
    char value[64];
};

struct play_entry play_entry_of(int rank, int round);

#endif
