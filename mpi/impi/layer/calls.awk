# From preprocessed mpi.h files: a line for each call that takes or gives a communicator, group,
# request or message, or that starts or ends MPI. See gate.c.
BEGIN { RS = ";" }
{
    gsub(/[\n\t]/, " ")
    if (!match($0, /int +MPIX?_[A-Z][a-z0-9_]+ *\([^()]*\)/) || $0 ~ /typedef/)
        next
    name = list = substr($0, RSTART, RLENGTH)
    sub(/^int +/, "", name)
    sub(/ *\(.*/, "", name)
    gsub(/^[^(]*\(|\)$/, "", list)
    if (name in seen || (list !~ /MPI_(Comm|Group|Request|Message)[ *]/ &&
                         name !~ /^MPI_(Init|Init_thread|Finalize|Query_thread|Session_init)$/))
        next
    seen[name] = 1
    count = split(list, parameter, ",")
    declared = passed = ""
    comms = groups = 0
    for (i = 1; i <= count; i++) {
        declared = declared (i > 1 ? ", " : "") "intptr_t a" i
        passed = passed (i > 1 ? ", " : "") "a" i
        comms += parameter[i] ~ /MPI_Comm +[^* ]/ ? 2 ^ (i - 1) : 0
        groups += parameter[i] ~ /MPI_Group +[^* ]/ ? 2 ^ (i - 1) : 0
    }
    has_requests = count > 1 && parameter[1] ~ /int +[a-z]/ && parameter[2] ~ /MPI_Request .*\[/
    printf "CALL(%s, %d, %d, %d, (%s), %s)\n", name, comms, groups, has_requests, declared, passed
}
