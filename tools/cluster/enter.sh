#!/bin/bash
# enter.sh NAME BASES COMMAND...: run a host's first process at the top of cgroups of its own. Its
# parent stays outside, as a version 2 cgroup with a process in it hands no controller down.
set -euo pipefail
# shellcheck source=tools/cluster/isolate.sh
source "$(dirname "${BASH_SOURCE[0]}")/isolate.sh"

read -ra bases <<<"$2"
enter_cgroups "$1" "${bases[@]}"
exec unshare --cgroup "${@:3}"
