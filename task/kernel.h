/*
 * The fields of the kernel's structures that probe.bpf.c reads. Their places come from the running
 * kernel's BTF when the programs are loaded, so only the names and kinds have to be right.
 */
#ifndef RIGGING_KERNEL_H
#define RIGGING_KERNEL_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
    int nr;
    void *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct signal_struct {
    struct {
        int counter;
    } live;
    int group_exit_code;
    struct mm_struct *oom_mm;
};

struct task_struct {
    int pid;
    int tgid;
    char comm[16];
    __u64 start_time;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct mm_struct *mm;
    struct task_io_accounting {
        __u64 rchar;
        __u64 wchar;
        __u64 syscr;
        __u64 syscw;
    } ioac;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    struct cgroup_root *root;
};

struct mm_struct {
    struct percpu_counter {
        __s64 count;
    } rss_stat[4];
};

/* Before Linux 6.2. */
struct mm_struct___atomic {
    struct mm_rss_stat {
        struct {
            __s64 counter;
        } count[4];
    } rss_stat;
};

#pragma clang attribute pop

/* Indexes of rss_stat. */
enum {
    MM_FILEPAGES,
    MM_ANONPAGES,
    MM_SWAPENTS,
    MM_SHMEMPAGES
};

enum {
    SIGKILL = 9
};

#endif
