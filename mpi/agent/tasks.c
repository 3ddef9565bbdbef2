#include "mpi/agent/tasks.h"

#include "common/process.h"

#include <signal.h>
#include <unistd.h>

static bool is_live(const struct task *task)
{
    return task->pid > 0 && !task->exited && !task->collected;
}

/* Under --pty, tasks other than the first are left in slurmstepd's own group. */
static bool is_task_group(const struct tasks *tasks, pid_t group)
{
    for (uint32_t i = 0; group > 1 && i < tasks->count; i++) {
        if (tasks->all[i].pid == group)
            return true;
    }
    return false;
}

void tasks_kill(const struct tasks *tasks)
{
    pid_t last_group = 0;

    for (uint32_t i = 0; i < tasks->count; i++) {
        if (!is_live(&tasks->all[i]))
            continue;

        pid_t group = getpgid(tasks->all[i].pid);

        if (group != last_group && is_task_group(tasks, group))
            kill(-group, SIGKILL);
        last_group = group;
        kill(tasks->all[i].pid, SIGKILL);
    }
}

bool tasks_are_collected(const struct tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->count; i++) {
        if (!tasks->all[i].collected)
            return false;
    }
    return true;
}

bool tasks_are_suspended(const struct tasks *tasks)
{
    for (uint32_t i = 0; i < tasks->count; i++) {
        if (is_live(&tasks->all[i]) && !process_is_suspended(tasks->all[i].pid))
            return false;
    }
    return tasks->exited_count < tasks->count;
}
