# shellcheck shell=bash
# A Slurm cluster in one directory, with fake GPUs. Both nodes run on this machine.
# It changes the hostname and the network, so use it only inside run.sh's namespaces.

daemons=()

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# wait_until COMMAND...: polls COMMAND until it succeeds, with a timeout of 120 seconds.
wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*"
        sleep 0.2
    done
}

cluster_configure() {
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$cluster/munge.socket
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/spool-%n
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=30
GresTypes=gpu
NodeName=DEFAULT CPUs=32 RealMemory=200000 Gres=gpu:4
NodeName=first NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001
NodeName=second NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002
PartitionName=all Nodes=ALL Default=YES
END
    touch "$cluster"/gpu{0,1,2,3}
    echo "Name=gpu File=$cluster/gpu[0-3]" >"$cluster/gres.conf"
}

start_daemon() {
    "${@:2}" >"$cluster/$1.log" 2>&1 &
    daemons+=($!)
}

nodes_are_idle() {
    [[ $(sinfo --noheader --format='%D %t' 2>/dev/null) == "2 idle" ]]
}

cluster_start() {
    (($$ == 1)) || fail "not in a namespace; use run.sh"
    cluster=$1
    export SLURM_CONF=$cluster/slurm.conf
    mkdir -p "$cluster"/{state,spool-first,spool-second}
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # otherwise getaddrinfo assumes no IPv4
    cluster_configure

    mungekey --keyfile="$cluster/munge.key"
    start_daemon munged munged --foreground --force --key-file="$cluster/munge.key" \
        --socket="$cluster/munge.socket" --pid-file="$cluster/munged.pid" \
        --seed-file="$cluster/munged.seed"
    wait_until test -S "$cluster/munge.socket"
    start_daemon slurmctld slurmctld -D
    start_daemon first slurmd -D -N first
    start_daemon second slurmd -D -N second
    wait_until nodes_are_idle

    local addresses
    addresses=$(ss --no-header --listening --tcp --udp --numeric | awk '{print $5}' | sort | xargs)
    [[ $addresses == "127.0.0.1:6817 127.0.0.1:7001 127.0.0.1:7002" ]] ||
        fail "the daemons listen on $addresses"
}

cluster_stop() {
    if ((${#daemons[@]} > 0)); then
        kill -KILL "${daemons[@]}" 2>/dev/null || true
        wait "${daemons[@]}" 2>/dev/null || true
    fi
}

# get_job_field JOB NAME: prints the field NAME of `scontrol show job`.
get_job_field() {
    scontrol --oneliner show job "$1" | tr ' ' '\n' | sed -n "s/^$2=//p"
}

job_has_state() {
    local state
    state=$(get_job_field "$1" JobState)
    [[ $state == "$2" || $state != FAILED ]] || fail "job $1 has failed"
    [[ $state == "$2" ]]
}

job_is_requeued() {
    [[ $(get_job_field "$1" Restarts) != 0 ]] && job_has_state "$1" PENDING
}

# Skips the two-minute delay of a requeued job. A node rejects a job within the same second in which
# it terminated it.
restart_job() {
    sleep 2
    scontrol update JobId="$1" StartTime=now
}
