/* For srig doctor: does this kernel give the warden its events? */
#ifndef RIGGING_TRIAL_H
#define RIGGING_TRIAL_H

/* Returns an exit status, and prints why if it is not 0. It changes no cgroup. */
int trial_run(void);

#endif
