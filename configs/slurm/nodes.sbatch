#!/bin/bash
# Trains on several nodes, one rank per GPU. Keep --ntasks-per-node = --gpus-per-node.
#   sbatch --nodes=N configs/slurm/nodes.sbatch CONFIG [KEY=VALUE...]
#SBATCH --job-name=rtlens
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --mem=128G
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -e
# shellcheck disable=SC2086 # a list of words
[ -z "$RTLENS_MODULES" ] || module load $RTLENS_MODULES
set -u

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
export HF_HUB_OFFLINE=${HF_HUB_OFFLINE:-1}
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
rtlens=("${RTLENS:-$SLURM_SUBMIT_DIR/build/rtlens}")
[ -z "${RTLENS_IMAGE:-}" ] || rtlens=(apptainer run --nv "$RTLENS_IMAGE")

# Slurm sends the USR1 before the time limit only to processes that srun starts.
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit "${rtlens[@]}" train "$@"
