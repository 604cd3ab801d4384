#!/bin/bash
# Trains on one GPU.
#   sbatch configs/slurm/gpu.sbatch CONFIG [KEY=VALUE...]
#SBATCH --job-name=rtlens
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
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
rtlens=("${RTLENS:-$SLURM_SUBMIT_DIR/build/rtlens}")
[ -z "${RTLENS_IMAGE:-}" ] || rtlens=(apptainer run --nv "$RTLENS_IMAGE")

# Slurm sends the USR1 before the time limit only to processes that srun starts.
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${rtlens[@]}" train "$@"
