/* srig's subcommands. Each is given its own name as argv[0], and returns the exit status. */
#ifndef RIGGING_SRIG_H
#define RIGGING_SRIG_H

enum {
    SRIG_EXIT_USAGE = 2,
    SRIG_EXIT_TIMEOUT = 124
};

/* A list of these ends with one that has no name. */
struct srig_command {
    const char *name;
    int (*run)(int argc, char *argv[]);
    const char *summary; /* nullptr if it is not for users */
};

/* Run the one that argv[1] names. */
int srig_dispatch(const char *title, const struct srig_command *commands, int argc, char *argv[]);

int srig_ps(int argc, char *argv[]);
int srig_stat(int argc, char *argv[]);
int srig_events(int argc, char *argv[]);
int srig_suspend(int argc, char *argv[]);
int srig_resume(int argc, char *argv[]);
int srig_kill(int argc, char *argv[]);
int srig_wait(int argc, char *argv[]);
int srig_limit(int argc, char *argv[]);
int srig_spawn(int argc, char *argv[]);
int srig_impi(int argc, char *argv[]);
int srig_fabric(int argc, char *argv[]);
int srig_doctor(int argc, char *argv[]);
int srig_steps(int argc, char *argv[]);

#endif
