# shellcheck shell=bash
# A site's settings for all scripts in this directory. Copy it, fill it in, and source the copy in
# the shell from which you submit. sbatch's variables override a script's #SBATCH lines.

# export SBATCH_PARTITION=gpu
# export SBATCH_ACCOUNT=my-project
# export SBATCH_QOS=normal
# export SBATCH_TIMELIMIT=12:00:00
# export SLURM_MPI_TYPE=pmix              # for Open MPI; the scripts default to pmi2

# export RTLENS_MODULES="cuda/13.0 nccl"  # each job loads these on its node
# export RTLENS_IMAGE=$HOME/rtlens.sif    # jobs run this image of rtlens.def instead of the build
# export HF_HOME=/shared/huggingface      # a model cache that the nodes can read
